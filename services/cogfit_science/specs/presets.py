"""The papers' own settings, by task. A preset only fills in what a spec leaves out."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

Json = dict[str, Any]
PresetName = Literal["van_der_velde_2021", "rice_stocco_2021", "slimstampen"]


class Preset(NamedTuple):
    meaning: str
    tasks: dict[str, Json]
    cautions: Callable[[Json], list[str]] = lambda spec: []
    """Gives the preset's warnings, from a fit's resolved spec."""


# Table 1 of van der Velde et al. serves as the priors that place F, and as the population to simulate.
_TABLE_1 = {"mu_c": -0.5, "mu_f": -1.5, "sigma_f": 1.5, "F": 1, "t_er": 0.75}
_CUTS = {"mu_c": [-20, 0], "mu_f": [-20, 0], "sigma_f": [0.05, 10], "F": [0.001, 1000], "t_er": [0, 60]}
_RACE = {
    "name": "actr_lba",
    "parameters": {"sigma_c": {"fixed": 1}, "lapse": {"fixed": 0}}
    | {name: {"prior": {"normal": [mean, 0.5]}} for name, mean in _TABLE_1.items()},
}
_PEOPLE = {
    "model": _RACE,
    "values": {"start_range": 0}
    | {name: {"normal": [mean, 0.5], "bounds": _CUTS[name]} for name, mean in _TABLE_1.items()},
}
_SIZES = [25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 25_000, 50_000]
_SELECT = {"rt": [0.3, 30], "renormalize": False, "min_trials": 50, "min_errors": 5, "scope": "participant"}


def _departures(spec: Json) -> list[str]:
    departures = []
    if "prior" in spec["model"]["parameters"]["F"]:
        departures.append(
            "The authors used no priors. This preset takes their Table 1 for priors, since nothing else places F."
        )
    if not spec["columns"]["study"]:
        departures.append("The paper leaves out study trials, but no column has the role study.")
    return departures


_ZERO_BACK = {
    "name": "actr_zero_back",
    "base_level": "optimised",
    "accuracy": "retrieval",
    "parameters": {
        "c": {"bounds": [-1, 1]},
        "Wg": {"bounds": [0, 2]},
        "Wi": {"bounds": [0, 2]},
        "F": {"bounds": [1, 3.5]},
        "d": {"bounds": [0.2, 0.8]},
        "s": {"fixed": 0.2},
        "t_shift": {"fixed": 0},
        "lapse": {"fixed": 0},
    },
}
_POWELL = {"model": _ZERO_BACK, "method": {"name": "rmse_powell"}}
_CONNECTOME = {
    "kind": "partial",
    "shrinkage": "none",
    "atlas": "power2011",
    "drop_networks": ["Auditory", "Cerebellar", "Uncertain"],
}
_LASSO = {
    "folds": "loo",
    "rule": "min",
    "network_test": ["Salience", "Default mode", "Somatomotor hand"],
    "network_share": 0.4,
}
_SLIMSTAMPEN = {
    "name": "actr_memory",
    "base_level": "spacing",
    "slimstampen": True,
    "parameters": {"c": {"fixed": 0.25}},
}

PRESETS: dict[str, Preset] = {
    "van_der_velde_2021": Preset(
        "van der Velde et al. (2021): F free and sigma_c at 1, with the paper's filters, tests and recovery study.",
        {
            "fit": {"model": _RACE, "by": ["session"], "select": _SELECT},
            "effects": {"random": "~ 1", "adjust": False},
            "simulate": _PEOPLE,
            "recover": _PEOPLE | {"trials": _SIZES, "method": {"intervals": False}},
        },
        _departures,
    ),
    "rice_stocco_2021": Preset(
        "Rice & Stocco (2021): five free parameters by Powell's method, unshrunk partial correlations, and the Lasso.",
        {
            "fit": _POWELL | {"select": {"infer_limits": False}},
            "recover": _POWELL,
            "simulate": {"model": _ZERO_BACK},
            "importance": {"procedure": "decremental"},
            "connectome": _CONNECTOME,
            "lasso": _LASSO,
            "regress": _LASSO | {"estimator": "lasso"},
        },
    ),
    "slimstampen": Preset(
        "Sense et al. (2016): the spacing model with c at 0.25, and SlimStampen's rates of forgetting in its tables.",
        {"fit": {"model": _SLIMSTAMPEN}},
    ),
}


def with_preset(spec: Json) -> Json:
    name, task = spec.get("preset"), spec.get("task")
    if not (isinstance(name, str) and isinstance(task, str) and name in PRESETS):
        return spec
    defaults, model = PRESETS[name].tasks.get(task, {}), spec.get("model")
    if isinstance(model, dict) and "model" in defaults and model.get("name") not in (None, defaults["model"]["name"]):
        raise ValueError(f"The preset {name} is for the model {defaults['model']['name']}.")
    if task == "recover" and "schedule" in spec:
        defaults = {key: value for key, value in defaults.items() if key != "trials"}
    return _filled(spec, defaults)


def _filled(given: Json, defaults: Json, merge: bool = True) -> Json:
    """Adds the defaults that `given` lacks, at every depth.

    A parameter's setting stands as a whole, since a fixed value and the preset's bounds would contradict each other.
    """
    filled = given | {key: default for key, default in defaults.items() if key not in given}
    for key, default in defaults.items():
        if merge and isinstance(default, dict) and isinstance(given.get(key), dict) and "table" not in given[key]:
            filled[key] = _filled(given[key], default, merge=key not in ("parameters", "values"))
    return filled
