"""What a model's parameters mean, for a reader who has not met the model."""

from cogfit_science.design.model import MATCH, Model
from cogfit_science.design.settings import ModelSpec
from cogfit_science.tasks.fitting.term_text import cell_in_words

DOUBTS = "^(Not determined by|Set more by|Trading off|Ended on a bound)"
"""This finds the warnings about the statuses of estimates."""

_SECONDS = ", in seconds"
_OUTSIDE = "It is the time that perceiving and moving take"
_CAUTION = "Higher is more cautious: slower, and more accurate"
_RATE = "It is how fast evidence builds up. The more the right answer's exceeds a wrong one's, the fewer the errors"
_RACE = {"v": _RATE, "A": "It is how much an accumulator's head start varies", "B": _CAUTION, "b": _CAUTION}
_ANY_MODEL = {
    "t0": _OUTSIDE,
    "t_er": _OUTSIDE,
    "lapse": "Those are guesses and slips, which the model does not try to explain",
    "F": "It scales all retrieval times, so higher is slower",
    "d": "Higher means faster forgetting",
    "alpha": "Higher means that the latest reward counts for more",
}
_READINGS = {
    "lba": _RACE | {"sv": "It is how much the rate varies from trial to trial"},
    "rdm": _RACE,
    "lnr": {"m": "Lower is faster. The further the right answer's is below a wrong one's, the fewer the errors"},
    "ddm": {
        "v": "It is how fast evidence builds up. Higher is faster, and more accurate",
        "a": _CAUTION,
        "w": "0.5 is no bias",
    },
    "actr_lba": {
        "mu_c": "Higher means that it is retrieved sooner, and more often",
        "mu_f": "Higher means more errors",
        "start_range": "It is how much of the way to the threshold a retrieval may start from",
        "mu_difference": "It is the correct answer's lead in activation, so higher is more accurate",
        "speed": "It is how fast the correct answer is retrieved, whatever F is fixed at",
    },
    "actr_memory": {"tau": "Higher means that fewer items are recalled"},
    "actr_zero_back": {"c": "Higher makes a lure easier to mistake for the cue"},
}
"""How to read the built-in models' parameters, beyond the meanings that they declare."""
_TITLES = {
    ("lba", "v"): "Rate of evidence",
    ("lba", "B"): "Threshold above the starting points",
    ("rdm", "B"): "Threshold above the starting points",
    ("actr_lba", "F"): "Latency factor",
    ("actr_lba", "start_range"): "Range of the starting points",
}
"""These stand in a sentence for meanings that are formulas."""


def meanings(model: Model) -> dict[str, str]:
    return {p.name: p.meaning for p in model.parameters} | {d.name: d.meaning for d in model.derived}


def titled(model: Model, name: str) -> str:
    """Writes a parameter as in "Non-decision time (t0)"."""
    title = _TITLES.get((model.name, name)) or meanings(model)[name].removesuffix(_SECONDS)
    return f"{title} ({name})"


def unit(model: Model, name: str) -> str:
    """Returns what follows a value of the parameter."""
    return " s" if meanings(model)[name].endswith(_SECONDS) else ""


def glossary(spec: ModelSpec, *, with_fixed: bool = True) -> dict[str, str]:
    """Explains each parameter and derived quantity. `with_fixed` adds what any was fixed at."""
    model, entries = spec.build(), {}
    readings = _ANY_MODEL | _READINGS[model.name] if model.name in _READINGS else {}
    for name, meaning in meanings(model).items():
        sentences, setting = [meaning.rstrip("."), readings.get(name)], spec.parameters.get(name)
        if with_fixed and setting and setting.fixed is not None:
            where = cell_in_words(setting.levels, model.accumulators > 1) if setting.varies else ""
            sentences.append(f"Fixed at {setting.fixed:g}" + f" for {where}" * bool(where))
        entries[name] = ". ".join(filter(None, sentences)) + "."
    if any(MATCH in setting.levels for setting in spec.parameters.values()) and model.accumulators > 1:
        entries[MATCH] = "Each response has an accumulator of evidence. This is true for that of the right answer."
    return entries
