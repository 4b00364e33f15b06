"""`robal check` on every notebook. A chapter is slow to run, so learner.py uses the same run."""

import os
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from robal_lite._tooling import notebook_paths, running

# These bind no name in the chapter. nbval fails a cell that raises, even if it ignores its output.
BEFORE = "__import__('learner').watch()"
AFTER = "# NBVAL_IGNORE_OUTPUT\n__import__('learner').work_through({!r})"


@pytest.mark.parametrize("path", notebook_paths(), ids=lambda path: path.stem)
def test_nbval_reproduces_every_output_and_a_learner_can_work_through_it(
    path, tmp_path, monkeypatch
):
    notebook = nbformat.read(path, as_version=4)
    if path.name[0].isdigit():
        notebook.cells.insert(0, new_code_cell(BEFORE, execution_count=1))
        notebook.cells.append(new_code_cell(AFTER.format(str(path)), execution_count=1))
    nbformat.write(notebook, copy := tmp_path / path.name)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
    assert running.check([copy]) == 0
