# Every target sets up .venv first. Pass JupyterLab options as in: make lab ARGS=--port=8890
PYTHON ?= python3
BIN := .venv/bin

.PHONY: lab test lint site pdf bench

lab: .venv/course
	$(BIN)/robal lab $(ARGS)

test: .venv/tests
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: .venv/tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

site: .venv/course
	$(BIN)/robal site --out site

pdf: .venv/course
	$(BIN)/robal pdf --out robust-active-learning.pdf

bench: .venv/tests
	$(BIN)/pip install -q -e ".[test,bench]" -c requirements.txt
	$(BIN)/python tests/benchmarks $(ARGS)

.venv/course: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -e . -c requirements.txt
	touch $@

.venv/tests: .venv/course
	$(BIN)/pip install -q -e ".[test]" -c requirements.txt
	touch $@
