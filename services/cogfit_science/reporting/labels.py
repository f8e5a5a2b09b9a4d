"""Users' labels, made short enough for a figure while they stay apart."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, count, takewhile

_CUT = "…"
_LONGEST_WORD = 8
_PUNCTUATION = re.compile(r"(, |[][:=])")
_OVERRIDES = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
"""These would turn around the text that follows a label."""


def printable(text: str) -> str:
    """Replaces control characters, but keeps the spaces and joiners that some scripts are written with."""
    if text.isprintable():
        return text
    is_unsafe = (unicodedata.category(c) in ("Cc", "Cs", "Cn", "Zl", "Zp") or c in _OVERRIDES for c in text)
    return "".join("\ufffd" if unsafe else c for c, unsafe in zip(text, is_unsafe, strict=True))


def width(text: str) -> int:
    """Counts in Latin letters, of which a Chinese, Japanese or Korean character takes two."""
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def shortened(labels: Sequence[str], longest: int = 30) -> list[str]:
    """Cuts each label to about `longest` letters. What they share goes first, and different ones stay different."""
    whole = {label: printable(label) for label in labels}
    too_long = [text for text in dict.fromkeys(whole.values()) if width(text) > longest]
    cut = _cut_apart(too_long, longest)
    names, taken = dict[str, str](), set[str]()
    for label in sorted(whole, key=lambda label: whole[label] in cut):
        name = stem = cut.get(whole[label], whole[label])
        numbers = count(2)
        while name in taken:
            name = f"{stem} #{next(numbers)}"
        names[label] = name
        taken.add(name)
    return [names[label] for label in labels]


def short(label: str, longest: int = 40) -> str:
    """Shortens a label that stands alone, such as an axis's."""
    return shortened([label], longest)[0]


def cell_labels(cells: Sequence[Sequence[str]], longest: int = 30) -> list[str]:
    """Names each combination of levels. Each factor is shortened on its own, so that none crowds out another."""
    factors = list(zip(*cells, strict=True))
    widths, room = [max(map(width, levels)) for levels in factors], longest
    while room > _LONGEST_WORD and sum(min(needed, room) + 2 for needed in widths) - 2 > longest:
        room -= 1
    by_factor = [shortened(levels, room) for levels in factors]
    return [", ".join(levels[k] for levels in by_factor) for k in range(len(cells))]


def term_labels(terms: Sequence[str], longest: int = 30) -> list[str]:
    """Wraps names such as `v:load[high]` or `t0[load=high]` to `longest` letters, shortening each word on its own."""
    parts = [_PUNCTUATION.split(term) for term in shortened(terms, 10 * longest)]
    words = [word for term in parts for word in term[::2]]
    names, labels = dict(zip(words, shortened(words, longest - 3), strict=True)), []
    for term in parts:
        lines = [""]
        for word, mark in zip(term[::2], [*term[1::2], ""], strict=True):
            if word and lines[-1] and width(lines[-1] + names[word] + mark) > longest:
                lines.append("")
            lines[-1] += names[word] + mark
        labels.append("\n".join(lines))
    return labels


def _cut_apart(labels: list[str], longest: int) -> dict[str, str]:
    """Labels that come out alike share more than the rest do, so they are cut again among themselves."""
    before, after = _shared(labels), _shared([label[::-1] for label in labels])
    names, alike = dict[str, str](), defaultdict[str, list[str]](list)
    for label in labels:
        end = max(len(label) - after, before)
        names[label] = _cut(label[:before], label[before:end], label[end:], longest)
        alike[names[label]].append(label)
    for clashing in alike.values():
        if 1 < len(clashing) < len(labels):
            names |= _cut_apart(clashing, longest)
    return names


def _shared(labels: list[str]) -> int:
    """Counts the characters that all the labels begin with, without splitting a short word or a number."""
    start = list(takewhile(lambda column: len(set(column)) == 1 < len(column), zip(*labels, strict=False)))
    ends_word = [not letter.isalnum() or width(letter) > 1 for letter, *_ in start]
    breaks = (k for k in range(len(start), max(len(start) - _LONGEST_WORD, 0), -1) if ends_word[k - 1])
    return next(breaks, len(start) if len(start) > _LONGEST_WORD else 0)


def _cut(before: str, differing: str, after: str, longest: int) -> str:
    room = longest - bool(before) - bool(after)
    if width(differing) > room:
        differing = _head(differing, room // 2) + _CUT + _head(differing[::-1], (room - 1) // 2)[::-1]
    spare = longest - width(differing)
    before = _within(before, max(spare - width(after), spare - bool(after) if width(after) > spare // 3 else 0))
    return before + differing + _within(after, spare - width(before))


def _within(text: str, room: int) -> str:
    return text if width(text) <= room or not text else _head(text, room - 1) + _CUT


def _head(text: str, room: int) -> str:
    return text[: sum(used <= room for used in accumulate(map(width, text[: max(room, 0)])))]
