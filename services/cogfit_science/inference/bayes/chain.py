"""One chain of nutpie's NUTS."""

import ctypes
import warnings
from collections.abc import Callable

import numpy as np

from cogfit_science.inference.bayes.geometry import Geometry
from cogfit_science.inference.bayes.posterior import Posterior
from cogfit_science.inference.protocol import Arrays
from cogfit_science.numerics.arrays import Floats

DEEPEST = 7
"""A draw takes at most 2 to this power steps, which bounds the time."""

_STATS = ("diverging", "energy", "n_steps", "step_size", "logp")


def sample(
    posterior: Posterior,
    geometry: Geometry,
    tune: int,
    draws: int,
    target_accept: float,
    scatter: bool,
    rng: np.random.Generator,
) -> Arrays:
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # ArviZ announces its next version
        import nutpie
        from nutpie.compiled_pyfunc import from_pyfunc

    count, chart, axes = posterior.shared, geometry.chart, geometry.axes

    def point(q: Floats) -> Floats:
        return np.concatenate([geometry.centre + axes @ q[:count], q[count:]])

    def density(q: Floats) -> tuple[float, Floats]:
        total, gradient = posterior.density(chart, point(q))
        if total > -np.inf:
            gradient[:count] = gradient[:count] @ axes
        return total, gradient

    def on_its_thread() -> Callable[[Floats], tuple[float, Floats]]:
        # Otherwise Python makes and frees a state for nutpie's thread at every call, which costs more than a small fit.
        ctypes.pythonapi.PyGILState_Ensure()
        return density

    def expand(q: Floats) -> Arrays:
        posterior.density(chart, x := point(q), exact=False)
        return {"means": x[: posterior.terms], "point": x, "us": posterior.us.copy(), "root": posterior.root.copy()}

    # Fresh chains start as far apart as the posterior is wide, where that is possible.
    start = np.append(np.linalg.solve(axes, geometry.start[:count] - geometry.centre), geometry.start[count:])
    jitter, floor = scatter * rng.standard_normal(len(start)), density(start)[0] - 5 * len(start)
    start = next((q for k in range(20) if density(q := start + jitter / 2**k)[0] > floor), start)
    shapes = {name: own.shape for name, own in expand(start).items()}
    model = from_pyfunc(
        len(start),
        on_its_thread,
        lambda *_: expand,
        [np.dtype(float)] * len(shapes),
        list(shapes.values()),
        list(shapes),
        make_initial_point_fn=lambda seed: start,
    )
    trace = nutpie.sample(
        model,
        draws=draws,
        tune=tune,
        chains=1,
        cores=1,
        seed=int(rng.integers(2**62)),
        progress_bar=False,
        save_warmup=False,
        target_accept=target_accept,
        maxdepth=DEEPEST,
    )
    found = {name: trace["posterior"][name].values[0] for name in shapes}
    found["last"] = found.pop("point")[-1]
    return found | {name: trace["sample_stats"][name].values[0] for name in _STATS}
