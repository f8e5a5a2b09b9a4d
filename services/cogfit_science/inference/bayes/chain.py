"""One chain of nutpie's No-U-Turn sampler (Hoffman & Gelman, 2014)."""

import ctypes
from collections.abc import Callable

import numpy as np

from cogfit_science.inference.bayes.posterior import Target
from cogfit_science.inference.bayes.records import Draws, Sampled
from cogfit_science.inference.bayes.spec import DEEPEST, WARM_UP
from cogfit_science.numerics.arrays import Floats


def sample(
    target: Target, start: Floats, draws: int, target_accept: float, scatter: bool, rng: np.random.Generator
) -> Sampled:
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    posterior = target.posterior

    def on_its_thread() -> Callable[[Floats], tuple[float, Floats]]:
        # Otherwise Python makes and frees a state for nutpie's thread at every call, which costs more than a small fit.
        ctypes.pythonapi.PyGILState_Ensure()
        return target.density

    def expand(q: Floats) -> dict[str, Floats]:
        posterior.density(target.maps, point := target.point(q), exact=False)
        means = point[: posterior.terms]
        return {"means": means, "point": point, "us": posterior.us.copy(), "root": posterior.root.copy()}

    # Fresh chains start as far apart as the posterior is wide, where that is possible.
    start = target.whitened(start)
    jitter, floor = scatter * rng.standard_normal(len(start)), target.density(start)[0] - 5 * len(start)
    start = next((q for k in range(20) if target.density(q := start + jitter / 2**k)[0] > floor), start)
    shapes = {name: array.shape for name, array in expand(start).items()}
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
        tune=WARM_UP,
        chains=1,
        cores=1,
        seed=int(rng.integers(2**62)),
        progress_bar=False,
        save_warmup=False,
        target_accept=target_accept,
        maxdepth=DEEPEST,
    )
    arrays = [trace["posterior" if name in shapes else "sample_stats"][name].values[0] for name in Draws._fields]
    return Sampled(Draws(*arrays), last=trace["posterior"]["point"].values[0, -1])
