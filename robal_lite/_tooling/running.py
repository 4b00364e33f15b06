"""Runs notebooks: to check their stored outputs, to refresh them, or for the website."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from traitlets.config import Config

from robal_lite._files import write_whole

WORKERS = min(os.cpu_count() or 1, 4)
# Notebooks run side by side, and their matrices are too small to gain from threads.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
TEXT_OUTPUTS = ("text/plain", "text/html", "text/markdown", "text/latex")


def execute(path: Path, environment: Mapping[str, str] | None = None) -> nbformat.NotebookNode:
    """Run a notebook in an empty folder, and return it with its text outputs only."""
    notebook = nbformat.read(path, as_version=4)
    try:
        with TemporaryDirectory() as folder:
            # Sockets in a private folder: kernels that start together cannot race for a port.
            sockets = {"transport": "ipc", "ip": f"{folder}/.k"} if os.name == "posix" else {}
            client = NotebookClient(
                notebook,
                config=Config(KernelManager=sockets),
                timeout=1800,
                record_timing=False,
                store_widget_state=False,
                coalesce_streams=True,
            )
            client.execute(cwd=folder, env={**os.environ, **ONE_THREAD, **(environment or {})})
    except CellExecutionError as error:
        raise ValueError(f"{path.name} failed:\n{error}") from None
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec}
    notebook.metadata["language_info"] = {"name": "python", "pygments_lexer": "ipython3"}
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if "data" in output:
                output.data = {k: v for k, v in output.data.items() if k in TEXT_OUTPUTS}
                output.metadata = {}
    return notebook


def refresh(path: Path) -> None:
    """Store a notebook's fresh text outputs in it, and strip images and widget state."""
    write_whole(path, f"{nbformat.writes(execute(path))}\n".encode())


def check(paths: Sequence[Path]) -> int:
    """Run nbval strictly on copies of the notebooks, and return pytest's exit code."""
    with TemporaryDirectory() as folder:
        for path in paths:
            shutil.copy(path, folder)
        command = [sys.executable, "-m", "pytest", "-q", "--nbval", "--nbval-current-env"]
        command += ["--assert=plain", "-p", "nbval.plugin"]
        if len(paths) > 1:
            command += ["-p", "xdist.plugin", f"-n{min(WORKERS, len(paths))}", "--dist=loadfile"]
        # Other plugins of the reader's would only slow the start, or change what is checked.
        environment = os.environ | ONE_THREAD | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return subprocess.run(command, cwd=folder, env=environment).returncode
