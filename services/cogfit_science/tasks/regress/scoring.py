"""The tables that say how well each model predicted the people who were held out."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.regression import scores
from cogfit_science.regression.multiplicity import holm
from cogfit_science.regression.scores import Score, Uncertain
from cogfit_science.tasks.regress.nesting import Runs
from cogfit_science.tasks.regress.spec import PredictionSpec
from cogfit_science.tasks.regress.study import Study

Row = dict[str, Any]
_TEXTS = ("outcome", "estimator", "other_outcome", "other_estimator", "positive_class", "site")
_COUNTS = ("n", "n_selected", "n_features", "n_permutations", "repeat", "permutation")


def tabulate(rows: list[Row]) -> pa.Table:
    """Make a table with every column that any row has, and with null for NaN."""
    return pa.table(
        {
            name: pa.array(
                [row.get(name) for row in rows],
                pa.string() if name in _TEXTS else pa.int64() if name in _COUNTS else pa.float64(),
                from_pandas=True,
            )
            for name in dict.fromkeys(name for row in rows for name in row)
        }
    )


class Scored(NamedTuple):
    """One model's scores in each split."""

    r: Score
    r2: Floats
    auc: Score | None = None
    balanced_accuracy: Floats | None = None

    def headline(self, families: Ints, uncertainty: Callable[[Score, Ints], Uncertain]) -> Row:
        lower, upper = uncertainty(self.r, families).bounded_interval(-1)
        row = {"r_out_of_sample": self.r.mean, "r_lower": lower, "r_upper": upper, "r2_out_of_sample": self.r2.mean()}
        if self.auc and self.balanced_accuracy is not None:
            lower, upper = uncertainty(self.auc, families).bounded_interval(0)
            row |= {"auc": self.auc.mean, "auc_lower": lower, "auc_upper": upper}
            row["balanced_accuracy"] = self.balanced_accuracy.mean()
        return row

    def by_split(self) -> dict[str, Floats]:
        return {"r": self.r.values, "r2": self.r2} | ({"auc": self.auc.values} if self.auc else {})


def score(targets: Floats, predictions: Floats, signals: Floats, is_second: Flags | None) -> Scored:
    """Each split is a row. `signals` are the predictions less their training set's mean, on any one scale."""
    scored = Scored(scores.correlation(targets, signals), scores.sums(targets, predictions).r_squared()[:, 0])
    if is_second is None or is_second.all() or not is_second.any():
        return scored
    hits = (signals[:, is_second] > 0).mean(axis=1), (signals[:, ~is_second] <= 0).mean(axis=1)
    return scored._replace(auc=scores.auc(is_second, signals), balanced_accuracy=np.mean(hits, axis=0))


class Scoreboard:
    """The real outcomes' scores, for each target and estimator."""

    def __init__(self, spec: PredictionSpec, study: Study, runs: Runs) -> None:
        self._spec, self._study, self._runs = spec, study, runs
        self._scored = {model: self._score(model, slice(None)) for model in np.ndindex(runs.signals.shape[:2])}

    def _score(self, model: tuple[int, ...], people: Flags | slice) -> Scored:
        residuals, signals, scaled, centres = (values[model][:, people] for values in self._runs)
        is_second = self._study.outcomes[model[0], people] == 1 if self._study.targets[model[0]].classes else None
        return score(residuals + centres, signals + centres, scaled, is_second)

    def _labels(self, model: tuple[int, ...], prefix: str = "") -> Row:
        outcome, estimator = self._study.targets[model[0]].name, self._spec.estimators[model[1]]
        return {f"{prefix}outcome": outcome, f"{prefix}estimator": estimator}

    def headlines(self) -> Iterator[Row]:
        for model, scored in self._scored.items():
            spreads = {
                f"{name}_sd": values.std(ddof=1) if len(values) > 1 else None
                for name, values in scored.by_split().items()
            }
            yield self._labels(model) | scored.headline(self._study.families, scores.cross_validated) | spreads

    def repeats(self) -> Iterator[Row]:
        for model, scored in self._scored.items():
            for repeat in range(len(scored.r2)):
                by_name = {name: values[repeat] for name, values in scored.by_split().items()}
                yield self._labels(model) | {"repeat": repeat + 1} | by_name

    def sites(self) -> Iterator[Row]:
        sites = self._study.confounds[self._study.site] if self._study.site else np.empty(0)
        for model in self._scored:
            for site in np.unique(sites):
                is_there = sites == site
                by_split = self._score(model, is_there).by_split() if is_there.sum() > 2 else {}
                means = {name: values.mean() for name, values in by_split.items()}
                yield self._labels(model) | {"site": site, "n": is_there.sum()} | means

    def differences(self) -> list[Row]:
        """Compare the estimators of each outcome that was asked for, and each such outcome with the later ones."""
        rows = []
        for first, second in combinations(self._scored, 2):
            if not self._study.targets[first[0]].is_baseline and (first[0] == second[0] or first[1] == second[1]):
                gap = scores.cross_validated(self._scored[first].r - self._scored[second].r, self._study.families)
                lower, upper = gap.interval()
                test = {"r_difference": gap.estimate, "lower": lower, "upper": upper, "p": gap.p()}
                rows.append(self._labels(first) | self._labels(second, "other_") | test)
        adjusted = holm(np.array([row["p"] for row in rows]))
        return [row | {"p_adjusted": p} for row, p in zip(rows, adjusted, strict=True)]
