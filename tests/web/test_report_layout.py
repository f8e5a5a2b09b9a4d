"""Reports in a real browser: on a desktop, on a phone and on paper."""

from dataclasses import replace

import pyarrow as pa
import pytest
from playwright.sync_api import expect

from tests.support.reports import fit

pytestmark = pytest.mark.slow

AWKWARD = "</style><b>'\"; } a_very_long_name_without_any_spaces_" + "W" * 80
OUT_OF_SIGHT = """[...document.querySelectorAll("td, dd, li, p")].filter(element => {
    const box = element.getBoundingClientRect();
    return box.right > innerWidth || element.scrollWidth > element.clientWidth + 1;
}).map(element => element.textContent)"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    fits = fit().tables["fits"]
    job = replace(fit(), tables=fit().tables | {"fits": fits.append_column(AWKWARD, pa.repeat(AWKWARD, len(fits)))})
    (path := tmp_path_factory.mktemp("report") / "report.html").write_bytes(job.report())
    return path.as_uri()


def opened(browser, report, width):
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.goto(report)
    return page


@pytest.mark.parametrize(("width", "media"), [(1280, "screen"), (768, "screen"), (390, "screen"), (680, "print")])
def test_nothing_is_out_of_sight(browser, report, width, media):
    page = opened(browser, report, width)
    page.emulate_media(media=media)
    page.evaluate("document.querySelectorAll('details').forEach(folded => folded.open = true)")
    assert page.evaluate(OUT_OF_SIGHT) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("script, b").count() == 0


def test_a_card_names_each_of_its_cells(browser, report):
    cells = opened(browser, report, 390).locator("#table-fits tbody tr").first.locator("td")
    labels = cells.evaluate_all("cells => cells.map(cell => getComputedStyle(cell, '::before').content)")
    assert labels[0].startswith('"participant"')
    assert "</style><b>" in labels[-1]


def test_a_figure_on_a_phone_is_legible_and_says_that_it_scrolls(browser, report):
    figure = opened(browser, report, 390).locator("figure").first
    assert figure.locator("img").evaluate("image => image.width / image.naturalWidth") >= 0.75
    expect(figure.get_by_text("scrolls sideways")).to_be_visible()
    figure.get_by_label("Shrink").check()
    assert figure.locator("img").bounding_box()["width"] < 390


def test_a_warning_opens_its_table(browser, report):
    page = opened(browser, report, 1280)
    expect(page.locator("#table-fits")).to_be_hidden()
    page.get_by_role("link", name="Show “fits”").click()
    expect(page.locator("#table-fits")).to_be_in_viewport()


def test_paper_has_the_short_tables_and_whole_figures(browser, report):
    page = opened(browser, report, 680)
    page.emulate_media(media="print")
    assert page.locator("#table-fits").evaluate("table => table.checkVisibility()")
    assert all(image.bounding_box()["width"] <= 680 for image in page.locator("img").all())
