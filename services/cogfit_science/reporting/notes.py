"""Notes at the foot of a figure, which say what it leaves out."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cogfit_science.reporting.labels import shortened
from cogfit_science.reporting.phrases import some

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from matplotlib.transforms import Bbox

    from cogfit_science.reporting.drawing import Lookup

_TAG = "note"
_MOST_NAMES = 12
_POINTS, _LINE, _LETTER, _MARGIN = 9, 0.17, 0.072, 0.08
"""The notes' type size, and in inches the height of a line, the width of a letter and the margin."""


def note(figure: Figure, sentence: str) -> None:
    """Adds a sentence below the figure, unless it is there already."""
    if not any(text.get_gid() == _TAG and text.get_text() == sentence for text in figure.texts):
        figure.text(0, 0, sentence, gid=_TAG)


def note_shown(figure: Figure, shown: int, total: int, plural: str) -> None:
    """Says how many are shown, if that is not all of them."""
    if shown < total:
        note(figure, f"Shows {shown:,} of {total:,} {plural}.")


def note_fits(figure: Figure, table: Lookup, shown: int | None = None) -> None:
    """Says how many of a job's fits are shown, if that is not all of them. By default they are those that were made."""
    made = table("fits")["fitted"].to_pylist()
    is_one_each = table.spec["task"] == "fit" and not table.spec["by"]
    note_shown(figure, sum(made) if shown is None else shown, len(made), "participants" if is_one_each else "fits")


def note_names(figure: Figure, reason: str, names: Sequence[str]) -> None:
    """Names what is left out for a reason, such as "Fixed, and so not drawn", if anything is."""
    if names:
        note(figure, f"{reason}: {some(shortened(names, 40), _MOST_NAMES)}.")


def show_first[Item](figure: Figure, items: Sequence[Item], most: int, plural: str) -> list[Item]:
    """Returns the first `most` items, and says on the figure if there are more."""
    if len(items) > most:
        note(figure, f"Shows the first {most:,} of {len(items):,} {plural}.")
    return list(items[:most])


def set_below(figure: Figure) -> Bbox | None:
    """Sets the notes under the figure's edge, where they disturb no layout. Returns the box, in inches, to save."""
    from matplotlib.transforms import Bbox

    if not (notes := [text for text in figure.texts if text.get_gid() == _TAG]):
        return None
    width, height = figure.get_size_inches()
    lines = textwrap.wrap(" ".join(text.get_text() for text in notes), int((width - 2 * _MARGIN) / _LETTER))
    for text in notes:
        text.remove()
    for k, line in enumerate(lines, start=1):
        figure.text(_MARGIN / width, -k * _LINE / height, line, fontsize=_POINTS, color="#444444", in_layout=False)
    return Bbox.from_extents(0, -len(lines) * _LINE - _MARGIN, width, height)
