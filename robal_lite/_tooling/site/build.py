"""Builds the site in a scratch folder, then delivers it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from robal_lite._tooling import ROOT
from robal_lite._tooling.delivery import Record

RECORD = ".robal-site.json"


def build_site(out: Path, *, root: Path = ROOT) -> None:
    """Build the website into `out`, with warnings fatal. Other files in `out` are left alone."""
    out.mkdir(parents=True, exist_ok=True)
    record = Record.read(out / RECORD)
    _refuse_to_overwrite({"index.html": b""}, record)  # the likely clash, before the long wait
    with TemporaryDirectory() as scratch:
        # A copy keeps Sphinx out of .venv, and lets the course sit in a read-only place.
        source = Path(scratch)
        for folder in ("book", "notebooks"):
            shutil.copytree(root / folder, source / folder)
        for name in ("_config.yml", "_toc.yml"):
            shutil.copy(root / name, source)
        jupyter_book = "from jupyter_book.cli.main import main; main()"
        command = [sys.executable, "-c", jupyter_book, "build", ".", "-W", "--keep-going"]
        # Warnings and our progress go to stderr. The rest points the reader to the scratch folder.
        environment = os.environ | {"PYTHONUTF8": "1"}
        if subprocess.call(command, cwd=source, env=environment, stdout=subprocess.DEVNULL):
            raise ValueError(f"the build failed (see above), so {out} was not changed")
        html = source / "_build" / "html"
        paths = [path for path in html.rglob("*") if path.is_file()]
        files = {path.relative_to(html).as_posix(): path.read_bytes() for path in paths}
    _refuse_to_overwrite(files, record)
    record.deliver(files, keep=[])


def _refuse_to_overwrite(files: dict[str, bytes], record: Record) -> None:
    if foreign := record.foreign(files):
        raise ValueError(
            f"{record.path.parent / foreign[0]} is not as this command left it, and the site "
            "needs that name. Move the file, or choose another folder"
        )
