"""Reads the examples in the manual."""

import re

from tests.stack import ROOT


def blocks(page, language):
    snippets = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)
    assert snippets
    return "\n".join(snippets)


def files_to_save(page):
    """Returns the specs that the reader is told to save, each of which has its file's name in its first line."""
    return dict(re.findall(r"```yaml\n# (\S+\.yaml)\n(.*?)```", (ROOT / page).read_text(), re.S))
