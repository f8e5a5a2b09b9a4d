"""Figures, drawn from a job's tables. Matplotlib loads only when one is rendered."""

import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import pyarrow as pa

from cogfit_science.reporting import fonts, notes
from cogfit_science.reporting.labels import shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Format = Literal["svg", "png"]


@dataclass(frozen=True)
class Lookup:
    """A job's tables and files, by name, and its resolved spec."""

    spec: dict[str, Any]
    read: Callable[[str], pa.Table]
    file: Callable[[str], bytes]

    def __call__(self, name: str) -> pa.Table:
        return self.read(name)


class Drawing(NamedTuple):
    draw: Callable[[Figure, Lookup], None]
    caption: str


def captioned(caption: str) -> Callable[[Callable[[Figure, Lookup], None]], Drawing]:
    """Makes a `Drawing` of a function that draws on an empty figure."""
    return lambda draw: Drawing(draw, caption)


COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000", "#f0e442"]
"""The palette is Okabe and Ito's, whose colours can be told apart by colour-blind readers."""
BLUE, ORANGE, GREY = *COLOURS[:2], "#666666"
MOST_PANELS, MOST_LEVELS = 48, 60
"""A figure grows to hold this many panels, and this many levels on an axis."""
MANY_POINTS = 1000
"""More points than this are drawn as one bitmap, which keeps an SVG small."""

_SPACE, _LEVEL, _Y_AXIS = 0.08, 0.16, 0.6
"""The inches that the space between labels, an upright label and a panel's y axis take."""
_LEVEL_POINTS = 9
_NOT_XML = bytes(set(range(32)) - set(b"\t\n\r"))  # One of these in a label would make an SVG unreadable.
_STYLE: Any = {
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.figsize": (8, 3.6),
    "font.sans-serif": [fonts.FAMILY, "Verdana"],  # A viewer that lacks the first has one that is as wide.
    "legend.frameon": False,
    "savefig.dpi": 200,
    "svg.fonttype": "none",  # Labels stay text, which a viewer can show in any script, and an author can edit.
    "svg.hashsalt": "cogfit",  # The same tables then give the same bytes.
    "text.parse_math": False,  # A user's label is never a formula.
}


def panels(figure: Figure, count: int, across: int, width: float, height: float) -> list[Axes]:
    """Lays out `count` panels in rows of at most `across`, each of about that width and height in inches."""
    across = min(count, across) or 1
    down = -(-count // across) or 1
    figure.set_size_inches(0.6 + width * across, 0.5 + height * down)
    return [figure.add_subplot(down, across, place + 1) for place in range(count)]


class LevelRoom(NamedTuple):
    """What a panel needs for the levels on its x axis, in inches."""

    width: float
    label_height: float
    """What the labels take beyond one line. It is 0 where they fit side by side."""


def level_room(levels: Sequence[str], least_width: float = 2.5, longest: int = 30) -> LevelRoom:
    """Measures a panel for `label_levels`."""
    panel = max(least_width, _Y_AXIS + _LEVEL * len(levels))
    widths = [fonts.inches([label], _LEVEL_POINTS) for label in shortened(levels, longest)]
    needed = max(((left + right) / 2 + _SPACE for left, right in pairwise([0, *widths, 0])), default=0)
    return LevelRoom(panel, 0 if needed * len(levels) <= panel - _Y_AXIS else max(widths))


def label_levels(axes: Axes, levels: Sequence[str], longest: int = 30, panel_width: float = 2.5) -> None:
    """Puts a factor's levels at 0, 1, 2 … on the x axis, shortened to `longest` letters, and upright if need be."""
    upright: dict[str, Any] = {"rotation": 90, "rotation_mode": "anchor", "ha": "right", "va": "center"}
    turned = upright if level_room(levels, panel_width, longest).label_height else {}
    axes.set_xticks(range(len(levels)), shortened(levels, longest), size=_LEVEL_POINTS, **turned)
    axes.set_xlim(-0.5, max(len(levels), 1) - 0.5)


def look(number: int) -> tuple[str, str]:
    """Returns a colour and a marker, which together tell 64 series apart."""
    return COLOURS[number % len(COLOURS)], "os^DvPX*"[number // len(COLOURS) % 8]


def plain_log_axis(axes: Axes) -> None:
    """Makes the x axis logarithmic, with labels such as 1,000 instead of powers of ten."""
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.xaxis.set_minor_formatter("")


def render(drawing: Drawing, table: Lookup, format: Format) -> bytes:
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        figure, sink = Figure(layout="constrained"), io.BytesIO()
        drawing.draw(figure, table)
        if format == "png":
            fonts.supply_fonts(figure)
        else:
            warnings.filterwarnings("ignore", "Glyph .* missing from font")  # The viewer's fonts draw an SVG's text.
        metadata = {"Date": None} if format == "svg" else None
        figure.savefig(sink, format=format, metadata=metadata, bbox_inches=notes.set_below(figure))
    return sink.getvalue().translate(None, _NOT_XML if format == "svg" else b"")
