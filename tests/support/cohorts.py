"""Simulated people, drawn as in Table 1 of van der Velde et al. (2021)."""

import numpy as np

from cogfit_science.models.registry import MODELS


def person(rng: np.random.Generator, start_range: float = 0) -> dict[str, float]:
    def truncated(mean: float) -> float:
        # The table cuts at 0. Cutting at 0.1 keeps out people with no noise, latency or non-retrieval time.
        while (value := rng.normal(mean, 0.5)) * np.sign(mean) < 0.1:
            pass
        return value

    means = {"mu_c": -0.5, "mu_f": -1.5, "sigma_f": 1.5, "t_er": 0.75}
    fixed = {"sigma_c": 1, "F": 1, "start_range": start_range, "lapse": 0}
    return {name: truncated(mean) for name, mean in means.items()} | fixed


def study(people: int, trials: int, seed: int) -> bytes:
    """Simulates a CSV file of people's trials, with RTs to the millisecond."""
    rng, lines = np.random.default_rng(seed), ["participant,correct,rt"]
    for index in range(people):
        drawn = MODELS["actr_lba"].simulate(person(rng), trials, rng)
        lines += [f"p{index},{c:d},{rt:.3f}" for c, rt in zip(drawn["correct"].tolist(), drawn["rt"], strict=True)]
    return "\n".join(lines).encode()
