"""Gives the site a Python that runs in the reader's browser: Pyodide, NumPy and our checks."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path
from sphinx.application import Sphinx

from robal_lite._tooling import PACKAGE

# The wheel's platform and Python must be those of this Pyodide.
PYODIDE, NUMPY = "314.0.7", "2.6.0"
WHEEL = ["--platform=pyemscripten_2026_0_wasm32", "--python-version=3.14", "--only-binary=:all:"]
NPM_OPTIONS = ["--prefix=.", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
MODULES = ["_checks", "_linalg", "features", "regression", "_tooling/site/in_browser"]
MODULES += ["teaching/_blame", "teaching/exercises", "teaching/lakes"]


def install(app: Sphinx, _error: Exception | None) -> None:
    """Write the folder that worker.js reads. Without the runtime, say so and carry on."""
    cached = user_cache_path("robal-lite") / f"pyodide-{PYODIDE}-numpy-{NUMPY}"
    (folder := Path(app.outdir, "_python")).mkdir(exist_ok=True)
    try:
        if not cached.exists():
            _download(cached)
        unused = shutil.ignore_patterns("*.html", "*.map", "*.ts")
        shutil.copytree(cached, folder / cached.name, ignore=unused, dirs_exist_ok=True)
    except (OSError, subprocess.SubprocessError) as error:
        notice = "Code exercises will not run: Pyodide and NumPy come by npm and pip."
        print(notice, error, file=sys.stderr)
    modules = {f"{name}.py": (PACKAGE / f"{name}.py").read_text("utf-8") for name in MODULES}
    contents = {"runtime": cached.exists() and cached.name, "modules": modules}
    (folder / "contents.json").write_text(json.dumps(contents), encoding="utf-8")


def _download(cached: Path) -> None:
    npm = [shutil.which("npm") or "npm", "install", *NPM_OPTIONS, f"pyodide@{PYODIDE}"]
    pip = [sys.executable, "-m", "pip", "download", "--quiet", *WHEEL, f"numpy=={NUMPY}"]
    with TemporaryDirectory(dir=cached.parent) as scratch:
        for command in (npm, pip):
            subprocess.run(command, cwd=scratch, check=True, timeout=600)
        draft = Path(scratch, "node_modules", "pyodide")
        next(Path(scratch).glob("*.whl")).rename(draft / "numpy.zip")
        for module in list(draft.glob("*.mjs")):  # some servers do not know this suffix
            module.replace(module.with_suffix(".js"))
        if not cached.exists():  # another build may have got there first
            draft.rename(cached)
