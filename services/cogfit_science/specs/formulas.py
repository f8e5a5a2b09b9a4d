"""Formulas such as `~ session * load + log(fan)`. They are parsed as data, and never evaluated as code."""

import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import combinations
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator

from cogfit_science.specs.errors import quoted
from cogfit_science.specs.fields import Text

MOST_COEFFICIENTS = 200
INTERCEPT = "intercept"

Coding = Literal["treatment", "sum"]
Term = tuple[str, ...]

_MOST_CROSSED, _MOST_DEGREE = 4, 6
_NAME = r"`[^`]+`|[^\W\d][\w.]*"
_VARIABLE = re.compile(rf"(?:(factor|numeric)\(\s*({_NAME})\s*\)|({_NAME}))")
_LOG = re.compile(rf"log\(\s*({_NAME})\s*\)")
_SCALE = re.compile(r"scale\((.+)\)", re.DOTALL)
_POLY = re.compile(r"poly\((.+),\s*([0-9]{1,3})\s*\)", re.DOTALL)
_ITEMS = re.compile(rf"\(\s*1\s*\|\s*({_NAME})\s*\)")
_GRAMMAR = (
    "A formula has names joined by +, : and *, with 0 for no intercept. A name can be written as factor(NAME), "
    "numeric(NAME), log(NAME), scale(NAME) or poly(NAME, 2)."
)
_RANDOM = (
    "Each participant's own intercept goes without saying. Items can have one too, as + (1 | item), in a parameter's "
    "formula of a fit by 'bayes'."
)


class Transform(NamedTuple):
    """A covariate that is computed from a variable."""

    variable: str
    logged: bool
    family: str = ""
    """The `scale(…)` or `poly(…)` that it belongs to, if any."""
    degree: int = 0
    """Its degree in that family."""


class Formula(NamedTuple):
    intercept: bool
    terms: tuple[Term, ...]
    """Each names the variables and transforms that it multiplies."""
    kinds: dict[str, str | None]
    """Each variable, and whether the formula says that it is a factor or numeric."""
    transforms: Mapping[str, Transform] = {}
    """They are by name, such as `log(fan)` or `poly(age, 2)[1]`."""
    items: tuple[str, ...] = ()
    """The variables whose levels each have a random intercept, as in `(1 | item)`. They are not among `kinds`."""

    def variable(self, name: str) -> str:
        """Returns the variable that a name in a term stands for, or is computed from."""
        return self.transforms[name].variable if name in self.transforms else name


def _split(text: str, mark: str) -> list[str]:
    """Splits the text at each mark that is within neither backticks nor parentheses."""
    parts, depth = [""], 0
    for token in re.findall(r"`[^`]*`|.", text, re.DOTALL):
        depth += (token == "(") - (token == ")")
        if token == mark and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]


class _Reader:
    """Reads terms, and keeps the variables and transforms that it meets."""

    def __init__(self) -> None:
        self.kinds, self.transforms = dict[str, str | None](), dict[str, Transform]()

    def crossed(self, text: str) -> list[Term]:
        """Expands a part such as `a * b:c`."""
        pieces = [list(map(self._names, _split(piece, ":"))) for piece in _split(text, "*")]
        if len(pieces) > _MOST_CROSSED:
            raise ValueError(f"At most {_MOST_CROSSED} terms can be crossed.")
        terms = []
        for size in range(1, len(pieces) + 1):
            for chosen in combinations(pieces, size):
                products: list[Term] = [()]
                for names in (names for piece in chosen for names in piece):
                    products = [tuple(dict.fromkeys([*term, name])) for name in names for term in products]
                    if len(products) > MOST_COEFFICIENTS:
                        raise ValueError(f"The formula has more than {MOST_COEFFICIENTS} coefficients.")
                terms += products
        return terms

    def _names(self, text: str) -> list[str]:
        """Reads a variable or a transform. A polynomial has a name for each degree."""
        if match := _VARIABLE.fullmatch(text):
            return [self._declare(match[2] or match[3], match[1])]
        scale, poly = _SCALE.fullmatch(text), _POLY.fullmatch(text)
        inner = outer[1].strip() if (outer := scale or poly) else text
        if not ((log := _LOG.fullmatch(inner)) or re.fullmatch(_NAME, inner)):
            random = f" {_RANDOM}" * ("|" in text)
            raise ValueError(f"Cannot read {quoted(text)}. {_GRAMMAR}{random}")
        variable = self._declare(log[1] if log else inner, "numeric")
        plain, inner = Transform(variable, logged=bool(log)), f"log({variable})" if log else variable
        if poly:
            if not 1 <= (degree := int(poly[2])) <= _MOST_DEGREE:
                raise ValueError(f"A polynomial in a formula has a degree from 1 to {_MOST_DEGREE}; got {degree}.")
            family = f"poly({inner}, {degree})"
            made = {f"{family}[{k}]": plain._replace(family=family, degree=k) for k in range(1, degree + 1)}
        else:
            made = {f"scale({inner})": plain._replace(family=f"scale({inner})", degree=1)} if scale else {inner: plain}
        self.transforms |= made
        return list(made)

    def _declare(self, written: str, kind: str | None) -> str:
        name = written.strip("`")
        if {kind, self.kinds.get(name)} == {"factor", "numeric"}:
            raise ValueError(f"The formula takes {quoted(name)} both as a factor and as a number.")
        self.kinds[name] = kind or self.kinds.get(name)
        return name


@lru_cache(256)
def parse(text: str) -> Formula:
    if not text.lstrip().startswith("~"):
        raise ValueError(f"A formula starts with ~, as in '~ session'; got {quoted(text)}.")
    intercept, terms, reader = True, dict[frozenset[str], Term](), _Reader()
    items = dict[str, None]()
    for part in _split(re.sub(r"-\s*1\s*$", "+ 0", text.lstrip()[1:]), "+"):
        if part in ("0", "1"):
            intercept = intercept and part == "1"
        elif random := _ITEMS.fullmatch(part):
            items[random[1].strip("`")] = None
        else:
            for term in reader.crossed(part):
                terms.setdefault(frozenset(term), term)
    if not (intercept or terms):
        raise ValueError("The formula has no terms.")
    for name in sorted(items.keys() & reader.kinds.keys()):
        raise ValueError(f"The formula cannot have {quoted(name)} both in a term and in (1 | {name}).")
    return Formula(intercept, tuple(sorted(terms.values(), key=len)), reader.kinds, reader.transforms, tuple(items))


def _readable(text: str) -> str:
    parse(text)
    return text


def _without_items(text: str) -> str:
    if parse(text).items:
        raise ValueError(f"This formula cannot have random intercepts. {_RANDOM}")
    return text


FormulaText = Annotated[Text, AfterValidator(_without_items)]
ParameterFormulaText = Annotated[Text, AfterValidator(_readable)]
