"""The shifted Wald: evidence diffuses at the rate v to a threshold a, and the answer is right with chance p."""

import numpy as np

from cogfit_science.authoring import Distribution, Floats, Ints, Parameter, Prior, plain_model


def density(t: Floats, response: Ints, answer: Ints, v: Floats, a: Floats, p: Floats) -> Floats:
    wald = a / np.sqrt(2 * np.pi * t**3) * np.exp(-((a - v * t) ** 2) / (2 * t))
    return np.where(response == answer, p * wald, (1 - p) * wald)


def sample(rng: np.random.Generator, answer: Ints, v: Floats, a: Floats, p: Floats) -> tuple[Floats, Ints]:
    return rng.wald(a / v, a**2), np.where(rng.random(len(answer)) < p, answer, 1 - answer)


Wald = plain_model(
    name="wald",
    summary="The shifted Wald distribution, with a constant chance of an error.",
    parameters=[
        Parameter("v", "Drift rate", 3, (0.01, 50), Prior(gamma=(2, 0.5)), population=Distribution(normal=(3, 0.5))),
        Parameter("a", "Threshold", 1, (0.01, 20), Prior(gamma=(2, 1)), population=Distribution(normal=(1, 0.15))),
        Parameter("p", "Accuracy", 0.9, (0, 1), Prior(beta=(2, 1.2)), population=Distribution(beta=(18, 3))),
    ],
    density=density,
    sample=sample,
)
