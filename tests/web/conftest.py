import re

import pytest
from playwright.sync_api import sync_playwright

from tests.support.browsing import program

OUTSIDE = re.compile(r"^https?://(?!127\.0\.0\.1:)")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def page(browser):
    """A page that may reach nothing but this machine."""
    with browser.new_context() as context:
        outside = []
        context.route(OUTSIDE, lambda route: (outside.append(route), route.abort()))
        yield context.new_page()
    assert outside == []
