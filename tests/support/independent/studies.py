"""Studies of effects, in which people differ in their baselines, in their effects and in their noise."""

import numpy as np
import pyarrow as pa

from tests.support.independent import races


def repeated_measures(rng: np.random.Generator, effect: float, people: int = 20) -> pa.Table:
    """Two conditions in three sessions. People's effects of condition have an SD of 0.25."""
    person, condition, session = np.indices((people, 2, 3)).reshape(3, -1)
    baselines, effects = rng.normal(0, 0.5, people), rng.normal(effect, 0.25, people)
    y = baselines[person] + effects[person] * condition + rng.normal(0, 0.15, len(person))
    return pa.table({"participant": person, "condition": condition, "session": session + 1, "y": y})


def two_groups(rng: np.random.Generator, effect: float, visits: int) -> pa.Table:
    """38 controls, and 12 patients with twice their SD."""
    is_patient = np.arange(50) >= 38
    person = np.arange(50).repeat(visits)
    y = (rng.normal(0, 1, 50)[person] + rng.normal(0, 0.3, len(person))) * (1 + is_patient[person])
    group = np.where(is_patient[person], "patient", "control")
    return pa.table({"participant": person, "group": group, "y": y + effect * is_patient[person]})


def trials(rng: np.random.Generator, counts: list[int], slope_sd: float = 0, sd: float = 0.15) -> pa.Table:
    """Gamma RTs and Bernoulli scores, with no mean effect. The second half of the people are the group `b`."""
    person = np.arange(len(counts)).repeat(counts)
    condition, (baselines, effects) = np.arange(len(person)) % 2, rng.normal(size=(2, len(counts)))
    standing = sd * baselines[person] + slope_sd * effects[person] * (condition - 0.5)
    return pa.table(
        {
            "participant": person,
            "group": np.where(person < len(counts) / 2, "a", "b"),
            "condition": condition,
            "rt": 0.7 * np.exp(standing) * rng.gamma(8, 1 / 8, len(person)),
            "correct": rng.logistic(2, 1, len(person)) > 5 * standing,
        }
    )


def lba_person(rng: np.random.Generator) -> dict[str, float]:
    means = {"v_right": 2.5, "v_wrong": 1, "A": 0.7, "B": 1, "t0": 0.25}
    return {name: mean * rng.lognormal(0, 0.15) for name, mean in means.items()}


def actr_lba_person(rng: np.random.Generator) -> dict[str, float]:
    return {"mu_c": rng.normal(-0.5, 0.2), "mu_f": rng.normal(-1.5, 0.2), "t_er": 0.75 * rng.lognormal(0, 0.15)}


def in_conditions(first: races.Columns, second: races.Columns) -> races.Columns:
    """Joins one person's trials, as the conditions `a` and `b`."""
    condition = np.repeat(["a", "b"], [len(first["rt"]), len(second["rt"])])
    return {name: np.append(first[name], second[name]) for name in first} | {"condition": condition}
