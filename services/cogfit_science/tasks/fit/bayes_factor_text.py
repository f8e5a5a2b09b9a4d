"""How reports and figures word Bayes factors."""

from typing import Any

from cogfit_science.design.design_matrix import term_name
from cogfit_science.inference.bayes.bayes_factors import LARGEST
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.references import Reference, cite

_SAVAGE_DICKEY = Reference(
    "Wagenmakers et al., 2010",
    "Wagenmakers, E.-J., Lodewyckx, T., Kuriyal, H., & Grasman, R. (2010). Bayesian hypothesis testing for "
    "psychologists: A tutorial on the Savage-Dickey method. Cognitive Psychology, 60(3), 158-189.",
)
_MODERATE = 3


def by_name(table: Lookup) -> dict[str, dict[str, Any]]:
    """Returns the rows of a `contrast` job's contrasts, or of a fit's terms."""
    if table.spec["task"] == "contrast":
        return {row["name"]: row for row in table("contrasts").to_pylist()}
    return {term_name(row["parameter"], row["term"]): row for row in table("population").to_pylist()}


def number(factor: float) -> str:
    if factor >= LARGEST:
        return f"> {LARGEST:.0e}".replace("e+", "e")
    return f"{factor:.0e}".replace("e+0", "e") if factor >= 1e4 else f"{float(f'{factor:.2g}'):,g}"


def meaning(factor: float) -> str:
    """A wide prior gives a small factor even where a sizeable effect is likely, so that is not called "no effect"."""
    if 1 / _MODERATE <= factor <= _MODERATE:
        return "is inconclusive"
    if factor > 1:
        return "favours an effect"
    return "counts against an effect as large as the prior expects, though not against one inside the interval"


def verdict(row: dict[str, Any]) -> str:
    """Says which way a Bayes factor points, and whether that rests on the prior's width."""
    factors = [row[name] for name in ("bayes_factor", "bayes_factor_narrow", "bayes_factor_wide")]
    text = f"The Bayes factor ({number(factors[0])}) {meaning(factors[0])}"
    if len(set(map(meaning, factors))) > 1:
        text += f". It is {number(factors[1])} and {number(factors[2])} under a prior half and twice as wide"
    return f"{text}."


def methods() -> str:
    return f"Bayes factors against 0 are Savage-Dickey density ratios {cite(_SAVAGE_DICKEY)}."
