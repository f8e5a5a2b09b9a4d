"""Scores a model's predictions on people whom it never met."""

from typing import Any

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.numerics.streams import stream
from cogfit_science.people import covariates
from cogfit_science.regression import scores, terms
from cogfit_science.regression.confounds import basis_of, regress_out
from cogfit_science.regression.multiplicity import holm
from cogfit_science.regression.permutation import permute
from cogfit_science.specs.errors import InputError, listed, quoted
from cogfit_science.tasks.regress.outcomes import Measured, label_of
from cogfit_science.tasks.regress.sample import LEAST_PEOPLE
from cogfit_science.tasks.regress.scoring import Row, score
from cogfit_science.tasks.regress.study import Target

PERMUTATIONS = 999


def coded(outcome: Measured, target: Target, rows: Ints) -> Floats:
    """Return these people's outcome, with any classes coded as the model's were."""
    values = outcome.values[rows]
    if not (target.classes or outcome.words):
        return values
    labels, classes = [label_of(outcome, value) for value in values], [name.casefold() for name in target.classes or ()]
    if strange := sorted({label for label in labels if label.casefold() not in classes}):
        expected = f"the classes {listed(target.classes)}" if target.classes else "numbers"
        message = f"The model predicts {expected}, but {quoted(outcome.name)} has {listed(strange, 5)}."
        raise InputError(message, at=("outcome",))
    return np.array([classes.index(label.casefold()) for label in labels], dtype=float)


class Examination:
    """The people who are scored. Their confounds are regressed out among themselves, out of both sides."""

    def __init__(self, rows: Ints, outcome: Measured, confounds: terms.Values, seed: int) -> None:
        theirs = {name: column[rows] for name, column in confounds.items()}
        if len(rows) < (least := max(LEAST_PEOPLE, 4 * terms.fewest(theirs))):
            raise InputError(f"{len(rows)} new people have the outcome, but scores take {least}.", at=("outcome",))
        self._basis = basis_of(terms.coded(theirs, len(rows))) if theirs else None
        named = covariates.family_columns(outcome.table)
        relatives = outcome.table.labels(named[0])[outcome.places[rows]] if named else np.full(len(rows), None)
        self._families, rng = covariates.numbered(relatives), stream(seed, "permutations")
        self._orders = np.array([permute(self._families, rng) for _ in range(PERMUTATIONS)])

    def row(self, observed: Floats, predicted: Floats, target: Target) -> Row:
        residuals, signal = observed - target.mean, predicted - target.mean
        if self._basis is not None:
            residuals, signal = regress_out(np.array([residuals, signal]), self._basis)
            signal[np.abs(signal) < 1e-11 * np.abs(predicted).max()] = 0
        if np.ptp(residuals) <= 1e-10 * np.abs(observed).max():
            raise InputError(f"{quoted(target.name)} does not vary among the new people.", at=("outcome",))
        is_second: Flags | None = observed == 1 if target.classes else None
        scored = score(residuals[None], signal[None], signal[None], is_second)
        row = scored.headline(self._families, scores.of_new_people)
        permuted = residuals[self._orders]
        if self._basis is not None:
            permuted = regress_out(permuted, self._basis)
        null = scores.sums(permuted, signal[None]).r()
        as_good = (~(null < row["r_out_of_sample"] - 1e-12)).sum()
        row |= {"p_permutation": (as_good + 1) / (PERMUTATIONS + 1), "p_adjusted": None}
        if target.classes:
            return row | {"n": len(observed), "positive_class": target.classes[1]}
        errors = predicted - observed
        return row | {"mae": np.abs(errors).mean(), "bias": errors.mean(), "n": len(observed)}


def with_adjusted_p(rows: list[dict[str, Any]]) -> list[Row]:
    adjusted = holm(np.array([row["p_permutation"] for row in rows]))
    return [row | {"p_adjusted": p} for row, p in zip(rows, adjusted, strict=True)]
