"""Edits a model's formulas, which have terms between people when it is simulated and lack them when it is fitted."""

import re
from collections.abc import Collection, Iterable

from cogfit_science.design.settings import Setting, Settings, resolve_settings
from cogfit_science.models.registry import AnyModel
from cogfit_science.specs import formulas
from cogfit_science.specs.errors import InputError, choices, quoted
from cogfit_science.specs.formulas import INTERCEPT, Term


def parts(coefficient: str) -> list[str]:
    """Splits a name such as `emphasis[speed]:age`. A level may hold a colon."""
    return re.split(r":(?![^\[]*\])", coefficient)


def _quoted(variable: str) -> str:
    return variable if variable.isidentifier() else f"`{variable}`"


def with_term(model: AnyModel, name: str, variables: Collection[str], at: tuple[str, ...]) -> AnyModel:
    """Adds a term such as `B:emphasis[speed]` to its parameter's formula, with those below it, unless it is there."""
    parameter, _, coefficient = name.partition(":")
    settings = resolve_settings(model.build(), model.parameters, priors=True, trade_offs=True)
    if parameter not in settings:
        message = f"{quoted(parameter)} is not a parameter of {model.name}. {choices(parameter, settings)}"
        raise InputError(message, at=at)
    if coefficient in ("", INTERCEPT):
        return model
    names = [part.partition("[")[0] for part in parts(coefficient)]
    crossed = " * ".join(name if name.endswith(")") else _quoted(name) for name in names)
    try:
        added, present = formulas.parse(f"~ {crossed}"), settings[parameter].terms
    except ValueError as error:
        raise InputError(str(error), at=at) from None
    if any(set(map(present.variable, term)) == added.kinds.keys() for term in present.terms):
        return model
    for unknown in sorted(added.kinds.keys() - set(variables)):
        message = f"The trials have no {quoted(unknown)}. Give its levels under factors or between."
        raise InputError(message, at=at)
    formula = f"{settings[parameter].formula} + {crossed}" if present.terms else f"~ {crossed}"
    setting = model.parameters.get(parameter, Setting()).model_copy(update={"formula": formula})
    return model.model_copy(update={"parameters": model.parameters | {parameter: setting}})


def written(setting: Setting, terms: Iterable[Term], built_in: Collection[str]) -> str:
    """Writes a formula with some of a resolved setting's terms.

    It says which variables are factors, since simulated numbers that happen to be whole would read back as one.
    """
    formula = setting.terms

    def text(name: str) -> str:
        if transform := formula.transforms.get(name):
            return re.sub(
                rf"(?<=\(){re.escape(transform.variable)}(?=[,)])", lambda m: _quoted(m[0]), transform.family or name
            )
        return name if name in built_in else f"{'factor' if name in setting.levels else 'numeric'}({_quoted(name)})"

    texts = dict.fromkeys(":".join(map(text, term)) for term in terms if term)
    return f"~ {' + '.join(texts) or 1}"


def without(model: AnyModel, resolved: Settings, variables: Collection[str]) -> AnyModel:
    """Takes these variables out of each term. The settings keep whatever else `model` states, and gain no default."""
    settings, built_in = dict(model.parameters), model.build().built_in
    for name, setting in resolved.items():
        formula = setting.terms
        if not formula.kinds.keys() - built_in:
            continue
        terms = [tuple(part for part in term if formula.variable(part) not in variables) for term in formula.terms]
        families = {t.family for t in formula.transforms.values() if t.variable not in variables}
        kept = {
            "formula": written(setting, terms, built_in) + " + 0" * (any(terms) and not formula.intercept),
            "reference": {key: level for key, level in setting.levels.items() if key not in variables} or None,
            "scaling": {key: sizes for key, sizes in (setting.scaling or {}).items() if key in families} or None,
            "summed": None,
        }
        # A formula frees its parameter, which must stay free when the last term goes.
        stated = settings.get(name, Setting()).model_copy(update=kept | ({} if any(terms) else {"free": True}))
        settings[name] = stated if any(terms) or setting.fixed is None else Setting(fixed=setting.fixed)
    return model.model_copy(update={"parameters": settings})
