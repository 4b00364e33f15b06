"""An explorer on the website: a stored frame for each setting, switched by native inputs."""

from html import escape
from itertools import count, product
from math import prod
from pathlib import Path

from robal_lite.teaching.explorer._painter import Painter
from robal_lite.teaching.explorer.controls import Control, Slider

FRAMES_VARIABLE = "ROBAL_FRAMES"  # the site build sets it to the folder that receives the frames
FRAMES_FOLDER = "_frames"
MAX_FRAMES = 150


def stored_html(
    painter: Painter, controls: dict[str, Control], folder: Path, *, alt: str, caption: str
) -> str:
    """Write every frame below `folder`, and return the HTML that shows them."""
    frames = prod(len(control.site_options) for control in controls.values())
    if frames > MAX_FRAMES:
        raise ValueError(
            f"this explorer needs {frames:,} frames on the site, and the limit is {MAX_FRAMES}: "
            "give its sliders fewer positions with site=, or split it in two"
        )
    stem = getattr(painter.draw, "__name__", "figure").strip("<>").replace("_", "-")
    names = (stem if i == 1 else f"{stem}-{i}" for i in count(1))
    name = next(name for name in names if not (folder / name).exists())
    (folder / name).mkdir(parents=True)

    settings = list(product(*(control.site_options for control in controls.values())))
    for number, texts in enumerate(settings):
        values = {k: c.site_options[t] for (k, c), t in zip(controls.items(), texts, strict=True)}
        image = painter.image(values)
        image.save(folder / name / f"{number}.webp", lossless=True, method=1, quality=0)

    url = f"../{FRAMES_FOLDER}/{folder.name}/{name}/"
    first = settings.index(tuple(control.default for control in controls.values()))
    rows = "".join(_row(f"{name}-{key}", control) for key, control in controls.items())
    width, height = painter.size
    return (
        f'<figure class="{"explorer" if controls else "still"}" id="{name}" data-frames="{url}">'
        + (f'<div class="controls">{rows}</div>' if controls else "")
        + f'<img src="{url}{first}.webp" alt="{escape(alt)}" width="{width}" height="{height}">'
        + f"<figcaption>{escape(caption)}</figcaption></figure>"
    )


def _row(identifier: str, control: Control) -> str:
    # Inputs start disabled: without JavaScript they would move and do nothing.
    label, texts = escape(control.label), list(control.site_options)
    if isinstance(control, Slider):
        return (
            f'<div class="control"><label for="{identifier}">{label}</label>'
            f'<input type="range" id="{identifier}" min="0" max="{len(texts) - 1}" step="1" '
            f'value="{texts.index(control.default)}" data-texts="{escape("|".join(texts))}" '
            f'autocomplete="off" disabled><output for="{identifier}">{control.default}</output>'
            "</div>"
        )
    buttons = "".join(
        f'<label><input type="radio" name="{identifier}" value="{position}" autocomplete="off" '
        f"disabled{' checked' * (text == control.default)}>{escape(text)}</label>"
        for position, text in enumerate(texts)
    )
    return (
        f'<div class="control" role="radiogroup" aria-labelledby="{identifier}">'
        f'<span id="{identifier}">{label}</span><div class="choices">{buttons}</div></div>'
    )
