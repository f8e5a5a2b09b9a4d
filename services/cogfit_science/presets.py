"""The papers' own settings, by task. A preset only fills in what a spec leaves out."""

from typing import Any, Literal, NamedTuple

Json = dict[str, Any]
PresetName = Literal["rice_stocco_2021"]


class Preset(NamedTuple):
    meaning: str
    tasks: dict[str, Json]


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

PRESETS: dict[str, Preset] = {
    "rice_stocco_2021": Preset(
        "Rice & Stocco (2021): five free parameters by Powell's method, unshrunk partial correlations, and the Lasso.",
        {
            "fit": _POWELL,
            "recover": _POWELL,
            "simulate": {"model": _ZERO_BACK},
            "connectome": _CONNECTOME,
            "lasso": _LASSO,
        },
    )
}


def with_preset(spec: Json) -> Json:
    name, task = spec.get("preset"), spec.get("task")
    if not (isinstance(name, str) and isinstance(task, str) and name in PRESETS):
        return spec
    defaults, model = PRESETS[name].tasks.get(task, {}), spec.get("model")
    if isinstance(model, dict) and "model" in defaults and model.get("name") not in (None, defaults["model"]["name"]):
        raise ValueError(f"The preset {name} is for the model {defaults['model']['name']}.")
    return _filled(spec, defaults)


def _filled(given: Json, defaults: Json, merge: bool = True) -> Json:
    """A parameter's setting stands as a whole, since a fixed value and the preset's bounds would contradict."""
    filled = defaults | given
    for key, default in defaults.items():
        if merge and isinstance(default, dict) and isinstance(given.get(key), dict):
            filled[key] = _filled(given[key], default, merge=key != "parameters")
    return filled
