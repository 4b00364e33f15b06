"""The site build, on a book of one small chapter."""

import json
import shutil
from types import SimpleNamespace

import nbformat
import pytest

from robal_lite._tooling import PACKAGE, ROOT, notebook_paths
from robal_lite._tooling.cli import main
from robal_lite._tooling.site import repository
from robal_lite._tooling.site.build import build_site
from robal_lite._tooling.site.frames import package_checksum
from robal_lite._tooling.site.pdf import build_pdf

CODE = """
# Imports. To get robal_lite, run `pip install .` in the course's repository
from robal_lite.teaching import Slider, explore
explore(lambda fig, k: fig.subplots().plot([0, k, 1], color="{}"), k=Slider("ν", [1, 2]))
"""


def write_chapter(root, colour="red", text="# Één"):
    cells = [nbformat.v4.new_markdown_cell(text), nbformat.v4.new_code_cell(CODE.format(colour))]
    notebook = nbformat.v4.new_notebook(cells=cells)
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    notebook.metadata.language_info = {"name": "python"}
    nbformat.write(notebook, root / "notebooks/one.ipynb")


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "a cache"))
    monkeypatch.setenv("PATH", str(tmp_path))  # no npm, so nothing is downloaded
    root = tmp_path / "a course"
    shutil.copytree(ROOT / "book/images", root / "book/images")
    shutil.copy(ROOT / "_config.yml", root)
    (root / "_toc.yml").write_text("format: jb-book\nroot: notebooks/one\n")
    (root / "notebooks").mkdir()
    write_chapter(root)
    return root


def frames(out):
    return {path.relative_to(out): path.read_bytes() for path in out.rglob("*.webp")}


def test_a_rebuild_drops_stale_frames_and_nothing_else(root, tmp_path, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}.items():
        monkeypatch.setenv(name, value)
    (out := tmp_path / "my site").mkdir()
    (out / "CNAME").write_text("mine")
    build_site(out, root=root)
    before = frames(out)
    (out / "notebooks/notes.txt").write_text("mine")
    write_chapter(root, "blue")
    build_site(out, root=root)
    after = frames(out)
    assert len(before) == len(after) == 2
    assert not before.keys() & after.keys() and not set(before.values()) & set(after.values())
    assert (out / "CNAME").read_text() == (out / "notebooks/notes.txt").read_text() == "mine"


def test_a_change_to_the_package_changes_the_cache_key(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "copy")
    before = package_checksum(copy)
    (copy / "_tooling/site/pdf.py").write_text("# no chapter runs this")
    assert package_checksum(copy) == before
    with (copy / "robust/_wls.py").open("a") as source:
        source.write("\n")
    assert package_checksum(copy) != before


def test_a_warning_is_fatal_and_leaves_the_folder_alone(root, tmp_path, capfd):
    write_chapter(root, text="# One\n\n[A dead link](missing.ipynb)")
    with pytest.raises(ValueError, match="build failed"):
        build_site(tmp_path / "out", root=root)
    assert "missing.ipynb" in capfd.readouterr().err
    assert not list((tmp_path / "out").iterdir())


def test_someone_else_s_files_are_not_overwritten(root, tmp_path, monkeypatch):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(ValueError, match=r"index\.html is not as this command left it"):
        build_site(tmp_path, root=root)
    monkeypatch.setattr("robal_lite._tooling.site.pdf.find_chromium", lambda: "chromium")
    with pytest.raises(ValueError, match="exists already"):
        build_pdf(tmp_path / "index.html")
    assert (tmp_path / "index.html").read_text() == "mine"


def test_the_pdf_says_when_chromium_is_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("ROBAL_CHROMIUM", str(tmp_path / "nothing"))
    with pytest.raises(ValueError, match="Chromium was not found"):
        build_pdf(tmp_path / "book.pdf")


def test_the_command_publishes_the_checkout_with_its_address(root, tmp_path, monkeypatch, capfd):
    config = (root / "_config.yml").read_text(encoding="utf-8")
    address = "https://github.com/example/course"
    (root / "_config.yml").write_text(config.replace('url: ""', f"url: {address}.git"), "utf-8")
    monkeypatch.chdir(root / "notebooks")
    out = tmp_path / "out"
    assert main(["site", "--out", str(out)]) == 0
    page = (out / "notebooks/one.html").read_text(encoding="utf-8")
    assert f"{address}/blob/main/notebooks/one.ipynb" in page
    assert "mybinder.org/v2/gh/example/course/main?urlpath=lab/tree/notebooks/one.ipynb" in page
    notebook = nbformat.read(out / "_sources/notebooks/one.ipynb", as_version=4)
    assert f"run `pip install git+{address}@main`\n" in notebook.cells[1].source

    assert "Code exercises will not run" in capfd.readouterr().err
    assert not json.loads((out / "_python/contents.json").read_bytes())["runtime"]


@pytest.mark.parametrize(
    ("given", "for_the_theme", "plain_links"),
    [
        ("git@gitlab.com:a/b.git", "https://gitlab.com/a/b", []),
        ("https://git.example.org/a/b.git/", "", ["https://git.example.org/a/b"]),
        (None, "", []),
    ],
)
def test_any_address_of_a_repository_is_accepted(given, for_the_theme, plain_links):
    theme = {"repository_url": given}
    repository.configure_links(None, SimpleNamespace(html_theme_options=theme, html_context={}))
    assert theme["repository_url"] == for_the_theme
    assert [link["url"] for link in theme.get("icon_links", [])] == plain_links


def test_every_notebook_has_a_place_for_the_install_command():
    config = SimpleNamespace(
        html_context={"repository": "URL"}, html_theme_options={"repository_branch": "main"}
    )
    for path in notebook_paths():
        assert "git+URL@main" in repository.with_install_command(path.read_text("utf-8"), config)
