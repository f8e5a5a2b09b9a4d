"""A label in any script is readable, and stays the text that it was."""

import re
from pathlib import Path

import matplotlib
import pytest

from cogfit_science.reporting import fonts
from cogfit_science.reporting.drawing import Drawing, Lookup, label_levels, render
from tests.support.crowded_figures import texts

pytestmark = pytest.mark.filterwarnings("error")  # Matplotlib warns of each box that it draws.


def drawn(levels, format):
    figures = []

    def draw(figure, table):
        label_levels(figure.subplots(), levels)
        figures.append(figure)

    return render(Drawing(draw, ""), Lookup({}, {}.get, {}.get), format), figures[0]


def test_an_svg_holds_labels_as_they_were_given():
    levels = ["速さ重視", "정확도", "سرعة", "ความเร็ว", "$5 or $10", r"$\frac$", "_a<b&c"]
    assert set(levels) <= set(texts(drawn(levels, "svg")[0]))


def test_a_png_borrows_a_font_that_has_the_letters(monkeypatch):
    stix = Path(matplotlib.get_data_path(), "fonts/ttf/STIXGeneral.ttf")  # It has this one Japanese letter.
    monkeypatch.setattr(fonts, "_installed", lambda: {"STIXGeneral": str(stix)})
    (label,) = drawn(["の"], "png")[1].axes[0].get_xticklabels()
    assert (label.get_text(), label.get_fontfamily()) == ("の", [fonts.FAMILY, "STIXGeneral"])


def test_a_png_numbers_what_no_font_has_and_says_so(monkeypatch):
    monkeypatch.setattr(fonts, "_installed", dict)
    _, figure = drawn(["速さ 1", "正確さ 1", "速さ 2", "سرعة"], "png")
    assert [label.get_text() for label in figure.axes[0].get_xticklabels()] == ["[1] 1", "[2] 1", "[1] 2", "سرعة"]
    assert figure.texts[0].get_text().startswith("Numbers in brackets")


def test_the_machines_own_fonts_give_no_boxes():
    levels = ["速さ", "정확도", "ความเร็ว"]
    png, figure = drawn(levels, "png")
    assert png.startswith(b"\x89PNG")
    for label, level in zip(figure.axes[0].get_xticklabels(), levels, strict=True):
        assert re.fullmatch(rf"{level}|\[\d]", label.get_text())
