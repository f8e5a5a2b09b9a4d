"""Figures, drawn from a job's tables. Matplotlib loads only when one is rendered."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import pyarrow as pa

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
MANY_POINTS = 1000
"""More points than this are drawn as one bitmap, which keeps an SVG small."""

_NOT_XML = bytes(set(range(32)) - set(b"\t\n\r"))  # One of these in a label would make an SVG unreadable.
_STYLE: Any = {
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "figure.figsize": (8, 3.6),
    "legend.frameon": False,
    "savefig.dpi": 200,
    "svg.hashsalt": "cogfit",  # The same tables then give the same bytes.
    "text.parse_math": False,  # A user's label is never a formula.
}


def panels(figure: Figure, count: int, across: int, width: float, height: float) -> list[Axes]:
    """Lays out `count` panels in rows of at most `across`, each of about that width and height in inches."""
    across = min(count, across) or 1
    down = -(-count // across) or 1
    figure.set_size_inches(0.6 + width * across, 0.5 + height * down)
    return [figure.add_subplot(down, across, place + 1) for place in range(count)]


def label_levels(axes: Axes, levels: list[str], longest: int) -> None:
    """Puts a factor's levels at 0, 1, 2 … on the x axis, each cut to `longest` characters."""
    is_crowded = len("".join(levels)) > 24
    axes.set_xticks(range(len(levels)), [level[:longest] for level in levels], rotation=90 if is_crowded else 0)
    axes.set_xlim(-0.5, len(levels) - 0.5)


def plain_log_axis(axes: Axes) -> None:
    """Makes the x axis logarithmic, with labels such as 1,000 instead of powers of ten."""
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.xaxis.set_minor_formatter("")


def render(drawing: Drawing, table: Lookup, format: Format) -> bytes:
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(_STYLE, after_reset=True):
        figure, sink = Figure(), io.BytesIO()
        drawing.draw(figure, table)
        figure.savefig(sink, format=format, metadata={"Date": None} if format == "svg" else None)
    return sink.getvalue().translate(None, _NOT_XML if format == "svg" else b"")
