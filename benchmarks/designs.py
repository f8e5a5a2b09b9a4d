"""Ordinary studies on which `bayes` has to converge by default.

A study follows from its number alone. The first 30 were fixed before the sampler was tuned, and the next ten were
first run afterwards.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cogfit_jobs.in_process import run_job

TUNED, FRESH = range(30), range(30, 40)
_PEOPLE, _TRIALS = (12, 16, 20, 30, 40, 60), (50, 100, 150, 200, 300, 500)


class _Family(NamedTuple):
    """A model's people, and the two parameters besides the non-decision time that a study may affect."""

    people: dict[str, tuple[float, float]]
    """The mean and SD of each term, on its formula's scale."""
    logged: tuple[str, ...]
    caution: str
    rate: str
    onset: str = "t0"


_FAMILIES = {
    "lba": _Family(
        {"v": (1, 0.4), "v:match[true]": (1.8, 0.4), "A": (-0.5, 0.25), "B": (0, 0.2), "t0": (-1.4, 0.2)},
        ("A", "B", "t0"),
        caution="B",
        rate="v",
    ),
    "lnr": _Family(
        {"m": (-0.3, 0.25), "m:match[true]": (-0.7, 0.2), "s": (-0.7, 0.2), "t0": (-1.4, 0.2)},
        ("s", "t0"),
        caution="s",
        rate="m",
    ),
    "actr_lba": _Family(
        {"mu_c": (0, 0.4), "mu_f": (-1.5, 0.4), "sigma_c": (-0.2, 0.2), "sigma_f": (0.2, 0.2), "t_er": (-0.5, 0.25)},
        ("sigma_c", "sigma_f", "t_er"),
        caution="mu_f",
        rate="mu_c",
        onset="t_er",
    ),
    "ddm": _Family(
        {"v": (2, 0.5), "a": (0.35, 0.2), "t0": (-1.3, 0.2), "sv": (0, 0.25), "st0": (-1.9, 0.25)},
        ("a", "t0", "sv", "st0"),
        caution="a",
        rate="v",
    ),
    "rdm": _Family(
        {"v": (0, 0.3), "v:match[true]": (1, 0.2), "A": (-0.7, 0.2), "B": (0, 0.2), "t0": (-1.4, 0.2)},
        ("v", "A", "B", "t0"),
        caution="B",
        rate="v",
    ),
}
_EFFECTS = (
    (("caution", "condition"),),
    (("caution", "group"), ("onset", "group")),
    (("caution", "condition"), ("onset", "condition")),
    (("caution", "condition"), ("caution", "group")),
    (("rate", "condition"), ("rate", "group"), ("onset", "group")),
    (("rate", "condition"), ("caution", "group"), ("onset", "condition")),
)


class Study(NamedTuple):
    label: str
    model: dict[str, Any]
    trials: bytes


def study(number: int) -> Study:
    """Each run of 30 studies gives every model every pattern of effects, number of people and number of trials."""
    rng, (turn, k) = np.random.default_rng(number), divmod(number % 30, len(_FAMILIES))
    name, family = list(_FAMILIES.items())[k]
    orders = np.random.default_rng([number // 30, k]).permuted(np.tile(np.arange(6), (3, 1)), axis=1)
    first, second, third = orders[:, turn].tolist()
    people, count, effects = _PEOPLE[first], _TRIALS[second], _EFFECTS[third]
    values = {term: rng.normal(*moments, people) for term, moments in family.people.items()}
    is_old, within = np.arange(people) % 2 == 1, dict[str, list[str]]()
    variables = {term.partition(":")[0]: ["match"] for term in values if ":" in term}
    fitted = {parameter: list(names) for parameter, names in variables.items()}
    for role, variable in effects:
        parameter = getattr(family, role)
        size = rng.uniform(0.05, 0.25) if role == "onset" else rng.uniform(0, 0.4)
        fitted.setdefault(parameter, []).append(variable)
        if variable == "group":
            values[parameter] += size * is_old
        else:
            values[f"{parameter}:condition[b]"] = rng.normal(size, 0.05, people)
            within.setdefault(parameter, []).append(variable)
    simulated = {p: variables.get(p, []) + within.get(p, []) for p in variables | within}
    for parameter in [term for term in values if ":" not in term]:
        if parameter in simulated:
            values[f"{parameter}:intercept"] = values.pop(parameter)
        elif parameter in family.logged:
            values[parameter] = np.exp(values[parameter])
    model = _model(name, simulated)
    if name in ("lba", "lnr"):  # These people have one noise, though the fit lets it differ by match.
        model["parameters"].setdefault(*(("sv", {"fixed": 1}) if name == "lba" else ("s", {"formula": "~ 1"})))
    table = pd.DataFrame(values).assign(lapse=0).rename_axis("participant").to_csv().encode()
    cohort = run_job("simulate", number + 1, model=model, values=table, trials=count, factors={"condition": ["a", "b"]})
    trials = cohort.tables["trials"].to_pandas()[["participant", "condition", "correct", "rt"]]
    trials["group"] = np.where(is_old[trials.participant.astype(int)], "old", "young")
    share = rng.choice([0.01, 0.02, 0.03])
    is_guess = rng.random(len(trials)) < share
    trials.loc[is_guess, "rt"] = rng.uniform(0.1, 2, is_guess.sum())
    trials.loc[is_guess, "correct"] = (rng.random(is_guess.sum()) < 0.5).astype(trials.correct.dtype)
    formulas = ", ".join(f"{getattr(family, role)} ~ {variable}" for role, variable in effects)
    label = f"{name}, {people} x {count}, {share:.0%} guesses, {formulas}"
    return Study(label, _model(name, fitted), trials.round({"rt": 3}).to_csv(index=False).encode())


def _model(name: str, variables: dict[str, list[str]]) -> dict[str, Any]:
    return {"name": name, "parameters": {p: {"formula": "~ " + " + ".join(names)} for p, names in variables.items()}}
