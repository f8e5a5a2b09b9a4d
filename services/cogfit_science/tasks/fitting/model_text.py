"""The sentences of a methods section that describe a model."""

from cogfit_science.design.settings import ModelSpec, Setting
from cogfit_science.reporting.phrases import family_of, joined
from cogfit_science.reporting.references import cite


def describe_model(spec: ModelSpec, *, priors: bool = True) -> str:
    """Names the model and its sources, and gives its options and each parameter's setting."""
    model, settings = spec.build(), spec.parameters
    text = f"The model was {model.name}"
    # The summary is quoted, since it need not be a phrase that could continue this sentence.
    if summary := " ".join(model.summary.split()).rstrip("."):
        text += f", “{summary}”"
    if model.references:
        text += f" {cite(*model.references)}"
    given = spec.model_dump(exclude={"name", "parameters", "responses"})
    given |= {"learning rule" if key == "rule" else key: value for key, value in given.pop("learning", {}).items()}
    options = [f"{key} = {value:g}" if isinstance(value, float) else f"{key} = {value}" for key, value in given.items()]
    text += f", with the settings {joined(options)}." if options else "."
    if free := [_describe_free(name, setting, priors) for name, setting in settings.items() if setting.bounds]:
        text += f" Its free parameters were {joined(free)}."
    if fixed := [
        f"{name} = {setting.fixed:g}" + " in the reference cell" * setting.varies
        for name, setting in settings.items()
        if setting.fixed is not None
    ]:
        text += f" It fixed {joined(fixed)}."
    return text


def _describe_free(name: str, setting: Setting, priors: bool) -> str:
    details = [f"formula {setting.formula}"] * setting.varies
    details += ["shared by everyone"] * bool(setting.shared) + ["pooled across participants"] * bool(setting.pooled)
    details += ["held at the study's centre, with its spread allowed for in all intervals"] * bool(setting.central)
    details += [f"prior {family_of(setting.prior)}"] if priors and setting.prior else []
    return f"{name} ({'; '.join(details)})" if details else name
