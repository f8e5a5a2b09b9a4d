"""Writes retrieval.csv and retrieval_truth.csv: four simulated learners, each in two sessions."""

import csv
from pathlib import Path

import numpy as np

from cogfit_science.models.registry import MODELS


def write(name: str, rows: list[dict[str, object]]) -> None:
    with (Path(__file__).parent / name).open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def main() -> None:
    rng = np.random.default_rng(2021)
    trials: list[dict[str, object]] = []
    truth: list[dict[str, object]] = []
    for person in range(1, 5):
        mu_c, t_er = rng.normal(-0.2, 0.25), rng.uniform(0.4, 0.8)
        for session, practice in ((1, 0.0), (2, 0.4)):
            key = {"participant": f"p{person:02}", "session": session}
            values = {"mu_c": round(mu_c + practice, 2), "mu_f": -1.3, "sigma_c": 0.6, "sigma_f": 0.9, "F": 1}
            values |= {"start_range": 0.5, "t_er": round(t_er, 2), "lapse": 0.01}
            drawn = MODELS["actr_lba"].simulate(values, 200, rng)
            truth.append({**key, **values})
            for trial, (rt, correct) in enumerate(zip(drawn["rt"], drawn["correct"], strict=True), start=1):
                trials.append({**key, "trial": trial, "correct": int(correct), "rt": f"{rt:.3f}"})
    write("retrieval.csv", trials)
    write("retrieval_truth.csv", truth)


if __name__ == "__main__":
    main()
