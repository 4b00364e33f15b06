"""The Sphinx extension that `_config.yml` loads. It makes the notebooks' plain Markdown a book."""

import json
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import SphinxError

from robal_lite._tooling import notebook_paths
from robal_lite._tooling.running import WORKERS
from robal_lite._tooling.site import repository, runtime, search
from robal_lite._tooling.site.frames import OUTPUTS, Chapter, package_checksum, run_chapter
from robal_lite.teaching.explorer._stored import FRAMES_FOLDER

# On the site, <div data-explorer="01-why-choose#draw-name">…</div> becomes that explorer.
BORROWED = re.compile(r'<div data-explorer="([\w-]+)#([\w-]+)">.*?</div>')
# It starts open, for readers without JavaScript.
EXPLANATION = '<details class="explanation" open><summary>Explanation</summary>\n\n{}\n\n</details>'
# Each may use those before it. They are not modules, which browsers refuse to load from a disk.
SCRIPTS = ["elements", "page", "work", "downloads", "equations", "explorer", "predictions"]
SCRIPTS += ["progress", "numbers", "editor", "python", "answers"]

chapters: dict[str, Chapter] = {}


def jupyter_slug(heading: str) -> str:
    """JupyterLab's anchor for a heading, so that one link to a section works in both places."""
    return heading.replace(" ", "-")


def _configure(_app: Sphinx, config: Config) -> None:
    config.html_static_path.append(str(Path(__file__).with_name("static")))
    config.templates_path.append(str(Path(__file__).with_name("templates")))


def _run_chapters(app: Sphinx) -> None:
    paths, checksum = notebook_paths(Path(app.srcdir)), package_checksum()
    print(f"Running {len(paths)} chapters and drawing their frames", file=sys.stderr)
    pool = ThreadPoolExecutor(WORKERS)
    try:
        results = pool.map(run_chapter, paths, [checksum] * len(paths))
        for done, (path, chapter) in enumerate(zip(paths, results, strict=True), 1):
            chapters[path.stem] = chapter
            print(f"[{done}/{len(paths)}] {path.stem}", file=sys.stderr)
    except ValueError as error:
        raise SphinxError(str(error)) from None
    finally:
        pool.shutdown(cancel_futures=True)
    print("Writing the pages", file=sys.stderr)


def _borrowed_explorer(match: re.Match[str]) -> str:
    stem, name = match.groups()
    for cell in chapters[stem].notebook.cells:
        for output in cell.get("outputs", []):
            if f' id="{name}" ' in (html := output.get("data", {}).get("text/html", "")):
                return str(html)
    raise SphinxError(f"{stem} has no explorer called {name}")


def _insert_outputs(app: Sphinx, docname: str, source: list[str]) -> None:
    if not docname.startswith("notebooks/"):
        source[0] = BORROWED.sub(_borrowed_explorer, source[0])
        return
    notebook = chapters[Path(docname).name].notebook
    for cell in notebook.cells:
        tags = cell.metadata.setdefault("tags", [])
        if "live-only" in tags:
            tags.append("remove-cell")
        elif "check" in tags:
            form = app.builder.templates.render("answer.html", json.loads(cell.outputs[0].text))
            cell.outputs = [nbformat.v4.new_output("display_data", {"text/html": form})]
            tags.append("remove-input")
        elif "explanation" in tags:
            cell.source = EXPLANATION.format(cell.source)
        elif cell.metadata.get("jupyter", {}).get("source_hidden"):
            tags.append("hide-input")
    source[0] = repository.with_install_command(nbformat.writes(notebook), app.config)


def _style_boxes(_app: Sphinx, doctree: nodes.document) -> None:
    """A quotation becomes a box, which course.css colours by its first word."""
    for quote in doctree.findall(nodes.block_quote):
        quote["classes"] += ["box", *re.findall(r"^\w+", quote.astext().lower())]


def _leave_equations_as_written(_app: Sphinx, doctree: nodes.document) -> None:
    """Sphinx would wrap a multi-line equation in an environment where a tag is an error."""
    for equation in doctree.findall(nodes.math_block):
        equation["nowrap"] = True
        equation[:] = [nodes.Text(rf"\[{equation.astext()}\]")]


def _drop_thebe(_app: Sphinx, _page: str, _template: str, context: dict[str, Any], _: Any) -> None:
    """Jupyter Book adds Thebe's scripts twice, even with Thebe off, and the second one throws."""
    context["script_files"][:] = [
        script
        for script in context["script_files"]
        if "thebe" not in f"{script.filename}{script.attributes.get('body')}".lower()
    ]


def _copy_frames(app: Sphinx, _error: Exception | None) -> None:
    for chapter in chapters.values():
        target = Path(app.outdir) / FRAMES_FOLDER / chapter.frames.name
        skip = shutil.ignore_patterns(OUTPUTS)
        shutil.copytree(chapter.frames, target, ignore=skip, dirs_exist_ok=True)


def _lighten(app: Sphinx, _error: Exception | None) -> None:
    """The theme loads its icons twice: as a font, and as a script of 1.5 MB that we can spare."""
    for script in Path(app.outdir).glob("_static/vendor/fontawesome/*/js/all.min.js"):
        script.write_bytes(b"")


def setup(app: Sphinx) -> dict[str, Any]:
    """Register the hooks with Sphinx."""
    app.connect("config-inited", _configure)
    app.connect("config-inited", repository.configure_links)
    app.connect("builder-inited", _run_chapters)
    # Sphinx cannot see a change to the package, so every page counts as out of date.
    app.connect("env-get-outdated", lambda _app, env, *_: sorted(env.found_docs))
    app.connect("source-read", _insert_outputs)
    app.connect("doctree-read", _style_boxes)
    app.connect("doctree-read", _leave_equations_as_written)
    app.connect("doctree-read", search.index_page)
    app.connect("html-page-context", _drop_thebe, priority=900)
    app.connect("build-finished", _copy_frames)
    app.connect("build-finished", _lighten)
    app.connect("build-finished", repository.write_downloads)
    app.connect("build-finished", runtime.install)
    app.connect("build-finished", search.write_index)
    for name in ("course", "equations", "explorer", "answers", "predictions", "progress"):
        app.add_css_file(f"{name}.css", priority=900)
    for name in SCRIPTS:
        app.add_js_file(f"{name}.js", loading_method="defer")
    return {"parallel_read_safe": False}
