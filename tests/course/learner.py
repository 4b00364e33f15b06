"""A chapter as a learner meets it: right and wrong answers, and scratch work in between.

This runs in the chapter's kernel. Call `watch` before Run All, and `work_through` after it.
"""

import json
import re
from contextlib import redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from IPython import get_ipython

from robal_lite import teaching
from robal_lite.teaching import check, exercises, explorer

PYTHON_BLOCK = re.compile(r"```python\n(.*?)```", re.S)
# Answers that people give, with a part of the verdict that they deserve. "" means no advice.
WRONG = {
    "2.5": {"my_design = three_points(0.5)": "too little at the ends"},
    "3.2": {
        "def certify(F, p):\n s = F @ np.linalg.inv(F.T * p @ F)\n"
        " g = np.sum(s @ F.T @ F * s, axis=1)\n return p @ g / g[p > 0].max()": "does not use"
    },
    "4.2": {
        "right = gains\ndef gains(F, chosen): return right(F, sorted(set(chosen)))": "counts twice"
    },
    "5.3": {
        "right = normal_loss\nnormal_loss = lambda s: right(s) if s*s > 2/3 else np.inf": "decay",
        "normal_loss = lambda s: 1": "",
    },
    "7.3": {
        "def max_mse(F, q, p, nu):\n"
        " a = (F[[0, -1]] @ np.linalg.solve(F.T * q @ F, F.T))**2 * q / p"
        "\n return np.max((1 - nu) * a @ q + nu * a.max(axis=1))": "need not be at an end"
    },
    "10.3": {"lower_dose = lambda theta_0, theta_1, top: top - 1": ""},
    "13.3": {"estimated_error = 42 / (40 + 1100)": "sum of the weights"},
}
ALSO_RIGHT = {"1.4": "my_lakes = np.arange(12, 500, 25)", "12.3": "critical_b = 1.4"}

chapter = SimpleNamespace(after={}, exercises=[], explorers=[], frames=[])


def run(source, names):
    """Run a cell, and return what it passed to `check` with the verdict, if it is a check."""
    calls = []

    def recording_check(answer, expected, **options):
        verdict = check(answer, expected, **options)
        calls.append(SimpleNamespace(answer=answer, expected=expected, options=options))
        calls[-1].status, calls[-1].message = verdict.status, verdict.message
        return verdict

    with patch.object(exercises, "check", recording_check):
        exec(source, names)
    return calls[0] if calls else None


def spoil(names, keep=()):
    """Rebind every name and a few built-in ones."""
    for name in [*names, "len", "max", "min", "range", "sum"]:
        if name not in keep and not name.startswith("__"):
            names[name] = "scratch"


def spoiled(answer):
    """A wrong answer of the right shape."""
    if callable(answer):
        return lambda *inputs: spoiled(answer(*inputs))
    values = np.asarray(answer)
    if values.dtype == bool:
        return ~values
    if values.dtype.kind in "iu":
        return np.where(values == 0, 1, values // 2)
    ramp = np.arange(1, values.size + 1).reshape(values.shape) / values.size
    return 1.3 * values + 0.2 * ramp


def watch():
    """Keep the names as each cell leaves them, and each explorer's frame at its last setting."""
    shell = get_ipython()

    class Watched(explorer.LiveExplorer):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            chapter.explorers.append(self)

    def explore(draw, /, *, alt, caption, height=3.6, **controls):
        last = {name: list(control.options.values())[-1] for name, control in controls.items()}
        with redirect_stdout(None):
            chapter.frames.append(explorer.Painter(draw, height).png(last))
        explorer.explore(draw, alt=alt, caption=caption, height=height, **controls)

    def after_cell(result):
        chapter.after[result.info.raw_cell] = dict(shell.user_ns), result.result

    teaching.explore, explorer.LiveExplorer = explore, Watched
    shell.events.register("post_run_cell", after_cell)


def solutions_run(path):
    """Solutions are Markdown, so the chapter has run without them."""
    checking = names = None
    for cell in json.loads(Path(path).read_bytes())["cells"]:
        source, tags = "".join(cell["source"]), cell["metadata"].get("tags", [])
        if cell["cell_type"] == "code":
            names, shown = chapter.after[source]
            assert ("check" in tags) == isinstance(shown, exercises.Verdict), source
            assert "check" in tags or "grade(" not in source, source
            if "check" in tags:
                assert shown.status == "unattempted" and checking is None, source
                checking = source
        if "solution" in tags:
            solved = dict(names)
            exec(compile("\n".join(PYTHON_BLOCK.findall(source)), source[:200], "exec"), solved)
            if checking:
                number, name = re.search(r"def \w+?_(\d\w+)\((\w+)\)", checking).groups()
                chapter.exercises.append((number.replace("_", "."), name, checking, solved))
            checking = None
    assert checking is None and chapter.exercises


def checks_tell_right_from_wrong():
    for number, _, checking, solved in chapter.exercises:
        call = run(checking, solved)
        assert call.status == "correct", (number, call.message)
        mistakes = call.options.get("mistakes", {})
        if "measure" in call.options:  # many answers are right, so the author supplies a wrong one
            assert mistakes, number
        else:
            verdict = check(spoiled(call.answer), call.expected, **call.options)
            assert verdict.status == "wrong", number
        for advice, mistake in mistakes.items():
            assert advice in check(mistake, call.expected, **call.options).message, (number, advice)
        for answer, advice in WRONG.get(number, {}).items():
            call = run(f"{answer}\n{checking}", dict(solved))
            assert call.status == "wrong" and advice in call.message, (number, call.message)
            assert advice or not any(text in call.message for text in mistakes), call.message
        if number in ALSO_RIGHT:
            assert run(f"{ALSO_RIGHT[number]}\n{checking}", dict(solved)).status == "correct"


def scratch_work_changes_no_verdict():
    for number, name, checking, solved in chapter.exercises:
        spoil(names := dict(solved), keep=[name])
        assert run(checking, names).status == "correct", number


def a_check_that_is_run_first_of_all_gives_nothing_away():
    for _, name, checking, _ in chapter.exercises:
        *setting_up, last = checking.splitlines()
        exec("\n".join(setting_up), names := {})
        assert repr(eval(last, names)).endswith(f"Run the cell above first: it defines {name}.")


def scratch_work_changes_no_frame():
    names = get_ipython().user_ns
    for value in names.values():
        if isinstance(value, np.ndarray) and value.flags.writeable:
            value[...] = 0
    spoil(names)
    assert len(chapter.explorers) >= 4
    for live, frame in zip(chapter.explorers, chapter.frames, strict=True):
        for each in live.inputs.values():
            each.index = len(each.options) - 1
        assert not live.error.value, live.error.value
        assert live.image.value == frame, f"scratch work changed {live.painter.draw.__name__}"


def work_through(path):
    solutions_run(path)
    checks_tell_right_from_wrong()
    scratch_work_changes_no_verdict()
    a_check_that_is_run_first_of_all_gives_nothing_away()
    scratch_work_changes_no_frame()
