"""Formulas such as `~ session * load + age`. They are parsed as data, and never evaluated as code."""

import re
from functools import lru_cache
from itertools import combinations
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from cogfit_science.specs.errors import quoted
from cogfit_science.specs.fields import Text

MOST_COEFFICIENTS = 200
INTERCEPT = "intercept"

_MOST_CROSSED = 4
_NAME = r"`[^`]+`|[^\W\d][\w.]*"
_VARIABLE = re.compile(rf"\s*(?:(factor|numeric)\(\s*({_NAME})\s*\)|({_NAME}))\s*")
_GRAMMAR = "A formula has names joined by +, : and *, with 0 for no intercept, and factor(NAME) or numeric(NAME)."


class Formula(NamedTuple):
    intercept: bool
    terms: tuple[tuple[str, ...], ...]
    kinds: dict[str, str | None]
    """Each variable, and whether the formula says that it is a factor or numeric."""


def _split(text: str, mark: str) -> list[str]:
    """Splits the text at each mark that is not within backticks."""
    return re.split(rf"\{mark}(?=[^`]*(?:`[^`]*`[^`]*)*$)", text)


@lru_cache(256)
def parse(text: str) -> Formula:
    if not text.lstrip().startswith("~"):
        raise ValueError(f"A formula starts with ~, as in '~ session'; got {quoted(text)}.")
    intercept, terms, kinds = True, dict[frozenset[str], tuple[str, ...]](), dict[str, str | None]()

    def variable(part: str) -> str:
        if not (match := _VARIABLE.fullmatch(part)):
            random = " Each participant's own intercept goes without saying." * ("|" in part)
            raise ValueError(f"Cannot read {quoted(part.strip())}. {_GRAMMAR}{random}")
        name = (match[2] or match[3]).strip("`")
        kinds[name] = match[1] or kinds.get(name)
        return name

    for part in _split(re.sub(r"-\s*1\s*$", "+ 0", text.lstrip()[1:]), "+"):
        if part.strip() in ("0", "1"):
            intercept = intercept and part.strip() == "1"
            continue
        crossed = [list(map(variable, _split(piece, ":"))) for piece in _split(part, "*")]
        if len(crossed) > _MOST_CROSSED:
            raise ValueError(f"At most {_MOST_CROSSED} terms can be crossed.")
        for size in range(1, len(crossed) + 1):
            for pieces in combinations(crossed, size):
                term = tuple(dict.fromkeys(name for piece in pieces for name in piece))
                terms.setdefault(frozenset(term), term)
    if not (intercept or terms):
        raise ValueError("The formula has no terms.")
    return Formula(intercept, tuple(sorted(terms.values(), key=len)), kinds)


def _readable(text: str) -> str:
    parse(text)
    return text


FormulaText = Annotated[Text, AfterValidator(_readable)]
