"""Fonts for the scripts that Matplotlib's own lacks, such as Chinese, Japanese, Korean, Thai and Devanagari.

An SVG holds its labels as text, which the viewer sets in its own fonts. A PNG needs a font here. Fonts for every script
would take over 100 MB, so they come from the machine, and are looked for only once a label needs one.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING

from cogfit_science.reporting.notes import note

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FAMILY = "DejaVu Sans"
"""It comes with Matplotlib, and has Latin, Greek, Cyrillic, Arabic and Hebrew."""
_WIDEST_GLYPH = 1.15
"""In ems. Matplotlib leaves this much for a character that its font lacks."""


def inches(texts: Iterable[str], points: float) -> float:
    """Measures the widest line of the texts, in type of this size."""
    lines = (line for text in texts for line in text.split("\n"))
    return max((sum(map(_ems, line)) for line in lines), default=0) * points / 72


@cache
def _ems(character: str) -> float:
    from matplotlib.font_manager import findfont
    from matplotlib.ft2font import FT2Font

    font = FT2Font(findfont(FAMILY))
    if not font.get_char_index(ord(character)):
        return _WIDEST_GLYPH
    font.set_size(100, 72)
    return font.load_char(ord(character)).linearHoriAdvance / 2**16 / 100  # FreeType gives 16.16 fixed point.


def supply_fonts(figure: Figure) -> None:
    """Gives each text the fonts that it needs. What no font has becomes a number, where it would be drawn as boxes."""
    from matplotlib.font_manager import findfont
    from matplotlib.text import Text

    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    missing = {c for text in texts for c in text.get_text() if c.isprintable()}
    missing -= _covered(findfont(FAMILY), missing)
    if not missing:
        return
    families = [FAMILY]
    while missing and (fonts := _installed()):
        family = max(fonts, key=lambda family: len(_covered(fonts[family], missing)))
        if not (covered := _covered(fonts[family], missing)):
            break
        families.append(family)
        missing -= covered
    for text in texts:
        text.set_fontfamily(families)
    if missing:
        _number(figure, missing)


def _number(figure: Figure, missing: set[str]) -> None:
    from matplotlib.text import Text

    runs, numbers = re.compile(f"[{re.escape(''.join(missing))}]+"), dict[str, int]()

    def numbered(label: str) -> str:
        return runs.sub(lambda run: f"[{numbers.setdefault(run[0], len(numbers) + 1)}]", label)

    # An axis writes its labels anew whenever it is drawn.
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if any(map(runs.search, labels := [text.get_text() for text in axis.get_ticklabels()])):
            axis.set_ticklabels(list(map(numbered, labels)))
    for text in figure.findobj(Text):
        text.set_text(numbered(text.get_text()))
    note(figure, "Numbers in brackets stand for text that the server has no font for. The SVG of this figure has it.")


def _covered(path: str, characters: set[str]) -> set[str]:
    from matplotlib.ft2font import FT2Font

    font = FT2Font(path)
    return {c for c in characters if font.get_char_index(ord(c))}


@cache
def _installed() -> dict[str, str]:
    """Returns a file of each of the machine's families of fonts, those without serifs first."""
    from matplotlib import font_manager

    # Matplotlib keeps its list between runs, and so misses a font that was installed since.
    manager, paths = font_manager.fontManager, set(font_manager.findSystemFonts())
    for path in sorted(paths - {font.fname for font in manager.ttflist}):
        with suppress(OSError, RuntimeError):  # It cannot draw with a font of bitmaps.
            manager.addfont(path)
    upright = [font for font in manager.ttflist if font.fname in paths and font.style == "normal"]
    # A font of last resort has a box for every character.
    usable = [font for font in upright if "lastresort" not in font.name.lower().replace(" ", "")]
    usable.sort(key=lambda font: ("Sans" not in font.name, font.name, font.weight not in (400, "normal")))
    return {name: next(fonts).fname for name, fonts in groupby(usable, key=lambda font: font.name)}
