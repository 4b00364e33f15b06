"""nbval really guards the reference numbers."""

import re
import shutil

import nbformat
import pytest

from robal_lite._tooling import PACKAGE, ROOT, notebook_paths, running
from robal_lite.teaching.reference import thesis_entries

CHAPTER = ROOT / "notebooks/06-minimax-imse.ipynb"


@pytest.fixture
def slightly_wrong_solver(tmp_path, monkeypatch):
    """Kernels import a copy of the package whose threshold is half a percent too high."""
    copy = shutil.copytree(PACKAGE, tmp_path / "wrong/robal_lite")
    with (copy / "robust/_wls.py").open("a", encoding="utf-8") as source:
        source.write("\nexact = threshold\nthreshold = lambda *inputs: 1.005 * exact(*inputs)\n")
    monkeypatch.setenv("PYTHONPATH", str(copy.parent))


def test_a_slightly_wrong_solver_fails_nbval(slightly_wrong_solver, capfd):
    assert running.check([CHAPTER]) == 1
    assert "the recomputed value is 2.201801" in capfd.readouterr().out


def test_refreshing_the_outputs_cannot_hide_a_wrong_solver(slightly_wrong_solver, tmp_path):
    copy = tmp_path / CHAPTER.name
    shutil.copy(CHAPTER, copy)
    with pytest.raises(ValueError, match="AssertionError"):
        running.refresh(copy)
    assert copy.read_bytes() == CHAPTER.read_bytes()


def test_a_changed_printed_number_fails_nbval(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("print(1.9668)")])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, path := tmp_path / "one.ipynb")
    running.refresh(path)
    assert running.check([path, twin := shutil.copy(path, tmp_path / "two.ipynb")]) == 0
    path.write_text(path.read_text().replace("print(1.9668)", "print(1.9669)"))
    assert running.check([twin, path]) == 1


def test_no_row_of_the_thesis_s_tables_is_left_out():
    """`compare_with_thesis` writes this caption only after checking, and nbval compares it."""
    stored = "".join(
        str(cell.outputs)
        for path in notebook_paths()
        for cell in nbformat.read(path, as_version=4).cells
        if cell.cell_type == "code"
    )
    whole = dict(re.findall(r"Table ([\d.]+): (\d+) of \2 values checked", stored))
    assert sum(map(int, whole.values())) == len(thesis_entries())
