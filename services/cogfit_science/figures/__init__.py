"""Figures, drawn from a job's tables. Matplotlib loads only when one is rendered."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Format = Literal["svg", "png"]


@dataclass(frozen=True)
class Lookup:
    """A job's tables, by name, and its resolved spec."""

    spec: dict[str, Any]
    read: Callable[[str], pa.Table]

    def __call__(self, name: str) -> pa.Table:
        return self.read(name)


Drawing = Callable[["Figure", Lookup], None]

BLUE, ORANGE, GREY = "#0072b2", "#e69f00", "#666666"

_NOT_XML = bytes(set(range(32)) - set(b"\t\n\r"))  # a label's would make the whole picture unreadable
_STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "figure.figsize": (8, 3.6),
    "legend.frameon": False,
    "savefig.dpi": 200,
    "svg.hashsalt": "cogfit",  # so that the same tables give the same bytes
    "text.parse_math": False,  # a user's label is never a formula
}


def render(drawing: Drawing, table: Lookup, format: Format) -> bytes:
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(_STYLE, after_reset=True):
        figure, sink = Figure(), io.BytesIO()
        drawing(figure, table)
        figure.savefig(sink, format=format, metadata={"Date": None} if format == "svg" else None)
    return sink.getvalue().translate(None, _NOT_XML if format == "svg" else b"")
