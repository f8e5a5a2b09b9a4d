"""Reads the examples in the manual."""

import re

from tests.stack import ROOT


def blocks(page, language):
    snippets = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)
    assert snippets
    return "\n".join(snippets)
