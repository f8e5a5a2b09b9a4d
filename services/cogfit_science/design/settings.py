"""How a spec sets a model's parameters: fixed or free, within what bounds, under what prior, and for whom."""

from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import Field, model_validator

from cogfit_science.design import transforms
from cogfit_science.design.model import Model
from cogfit_science.design.parameters import Parameter, TradeOff
from cogfit_science.numerics.arrays import Trials
from cogfit_science.numerics.priors import Prior
from cogfit_science.specs import formulas
from cogfit_science.specs.errors import InputError, choices, quoted
from cogfit_science.specs.fields import Number, Range, Spec, Switch, Text, Value, omitted

_Scaling = Annotated[list[tuple[Number, Annotated[Number, Field(gt=0)]]], Field(max_length=10)]


class Setting(Spec):
    """Either `fixed`, or a formula, or any of the other fields, each of which frees the parameter."""

    fixed: Number | None = omitted()
    """With a formula, this holds in the reference cell alone."""
    free: Switch | None = omitted()
    bounds: Range | None = omitted()
    prior: Prior | None = omitted()
    shared: Switch | None = omitted()
    """Whether one value is estimated for everyone, and for all the fits that `by` makes."""
    pooled: Switch | None = omitted()
    """Whether each fit's prior is the study's own distribution of values. `prior` is then that of its centre."""
    central: Switch | None = omitted()
    """Whether every fit takes a pooled parameter's centre, while all intervals allow for its spread."""
    formula: formulas.ParameterFormulaText | None = omitted()
    """How it varies between a person's trials, such as `~ condition + frequency` or, by `bayes`, `~ (1 | item)`."""
    reference: Annotated[dict[Text, Value], Field(max_length=50)] | None = omitted()
    """The baseline of any of the formula's factors; by default, its first level in alphabetical or numerical order."""
    coding: formulas.Coding | None = omitted()
    """With `sum`, the intercept is the mean over the levels, and a term is a level's distance from it."""
    summed: Annotated[dict[Text, list[Text]], Field(max_length=50)] | None = omitted()
    """Under sum coding, all the levels of each factor. It is filled in from the data."""
    scaling: Annotated[dict[Text, _Scaling], Field(max_length=50)] | None = omitted()
    """For each `scale` or `poly`, a centre and a size for each degree. By default, those of all the trials."""

    @property
    def terms(self) -> formulas.Formula:
        return formulas.parse(self.formula or "~ 1")

    @property
    def varies(self) -> bool:
        return bool(self.terms.terms or self.terms.items)

    @property
    def levels(self) -> dict[str, str]:
        return {name: str(v).lower() if isinstance(v, bool) else str(v) for name, v in (self.reference or {}).items()}

    @property
    def frees(self) -> bool:
        return bool(self.free or self.bounds or self.prior or self.shared or self.pooled)

    @model_validator(mode="after")
    def _fixed_or_free(self) -> Self:
        if self.shared and self.pooled:
            raise ValueError("A shared parameter has one value, so it cannot also be pooled.")
        if self.central and not self.pooled:
            raise ValueError("Only a pooled parameter can be central.")
        if self.varies and self.free is False:
            raise ValueError("A formula needs its parameter to be free.")
        if (
            self.fixed is not None and self.free
            if self.varies
            else self.frees and (self.fixed is not None or self.free is False)
        ):
            raise ValueError("A fixed parameter cannot also be free, shared or pooled, or have bounds or a prior.")
        return self


Settings = dict[str, Setting]


class ModelSpec(Spec):
    """Each model extends this with its name and its options."""

    name: str
    parameters: dict[Text, Setting] = {}
    """Changes to the model's defaults, by parameter."""

    def build(self) -> Model:
        raise NotImplementedError

    def completed(self, trials: Trials) -> Self:
        """Fills in the options that it leaves to a job's trials."""
        return self


def check_names(model: Model, given: Iterable[str], *at: str) -> None:
    names = [parameter.name for parameter in model.parameters]
    for name in given:
        if name not in names:
            fault = "is derived, so it cannot be set" if name in model.names else f"is not a parameter of {model.name}"
            raise InputError(f"{quoted(name)} {fault}. {choices(name, names)}", at=(*at, name))


def resolve_settings(
    model: Model, given: Settings, *, priors: bool, trade_offs: bool = False, shares: bool = True, items: bool = False
) -> Settings:
    """Gives every parameter its full setting.

    The method may use `priors`, may accept open `trade_offs`, and `shares` if it can learn from a whole study.
    Formulas may have random intercepts only if `items` are allowed.
    """
    check_names(model, given, *_at())
    if not items:
        refuse_items(given)
    settings = {
        p.name: _resolve(p, _with_sharing(p, given.get(p.name, Setting()), priors, shares), priors)
        for p in model.parameters
    }
    for trade_off in model.trade_offs:
        for p in model.parameters:  # a formula frees the usual anchor, all but the one cell that is still needed
            may_anchor = p.fixed and settings[p.name].varies and not _lifts_anchor(p, given.get(p.name, Setting()))
            if may_anchor and p.name in trade_off.parameters and not _anchors(trade_off, settings):
                settings[p.name] = settings[p.name].model_copy(update={"fixed": p.typical, "free": None})
    for p in model.parameters:
        if not p.by_accumulator and model.built_in & settings[p.name].terms.kinds.keys():
            raise InputError(f"{p.name} is the same for all of a trial's accumulators.", at=_at(p.name, "formula"))
        for name in sorted(model.built_in.intersection(settings[p.name].terms.items)):
            raise InputError(f"{name} is built in, and has no items.", at=_at(p.name, "formula"))
    if not trade_offs:
        require_anchors([trade_off for trade_off in model.trade_offs if not _anchors(trade_off, settings)], settings)
    return settings


def _lifts_anchor(parameter: Parameter, setting: Setting) -> bool:
    """Says whether a setting frees even the reference cell. To share or pool a formula's cells does not.

    A parameter with a default formula has free cells already, so bounds and a prior are taken to be for those.
    """
    if setting.free or not parameter.formula:
        return bool(setting.free or setting.bounds or setting.prior)
    ranges = (setting.bounds, setting.prior.support if setting.prior else None)
    return not all(lower <= parameter.typical <= upper for lower, upper in filter(None, ranges))


def refuse_items(settings: Settings) -> None:
    for name, setting in settings.items():
        for variable in setting.terms.items:
            message = f"Only a fit by the method 'bayes' has effects of items. Use that, or remove (1 | {variable})."
            raise InputError(message, at=_at(name, "formula"))


def require_anchors(trade_offs: Iterable[TradeOff], settings: Settings, where: str = "") -> None:
    """Priors may stand in for the anchors that these open trade-offs lack."""
    for trade_off in trade_offs:
        priors = (settings[name].prior for name in trade_off.parameters)
        if not any(prior and any(prior.coefficients) for prior in priors):
            ways = " ".join(f"({i}) {anchor}" for i, anchor in enumerate(trade_off.anchors, start=1))
            raise InputError(f"{trade_off.cause} {where}Anchor them in one of these ways. {ways}", at=_at())


def _anchors(trade_off: TradeOff, settings: Settings) -> list[str]:
    """Lists the fixed parameters that hold a trade-off still. A 0 does not, if the trade-off multiplies it."""
    fixed = {name: settings[name].fixed for name in trade_off.parameters}
    return [name for name, value in fixed.items() if value or (value == 0 and name not in trade_off.multiplied)]


def factors_and_covariates(settings: Settings) -> dict[str, bool]:
    """Says of each variable whether it is a factor, which it is if it has been given a reference."""
    return {name: name in setting.levels for setting in settings.values() for name in setting.terms.kinds}


def item_variables(settings: Settings) -> list[str]:
    """Lists the variables whose levels have random intercepts."""
    return list(dict.fromkeys(name for setting in settings.values() for name in setting.terms.items))


def anchor_cautions(model: Model, settings: Settings) -> list[str]:
    """Lists what a user should know about settings that are allowed."""
    cautions = []
    for trade_off in model.trade_offs:
        fixed = _anchors(trade_off, settings)
        if not fixed:
            placers = "priors" if any(settings[name].prior for name in trade_off.parameters) else "bounds and chance"
            cautions.append(f"{trade_off.cause} The {placers} have placed them, so they have the status 'prior'.")
        elif len(fixed) == 2:
            cautions.append(
                f"{' and '.join(fixed)} are both fixed. One is enough to anchor {', '.join(trade_off.parameters)}; "
                "a second restricts the fit. To lift that, free one."
            )
        if trade_off.caution and 0 < len(fixed) < len(trade_off.parameters):
            free = " and ".join(name for name in trade_off.parameters if name not in fixed)
            anchor = ", ".join(f"{name} = {settings[name].fixed:g}" for name in fixed)
            cautions.append(f"The values of {free} depend on the anchor {anchor}. {trade_off.caution}")
    return cautions


def _at(*path: str) -> tuple[str, ...]:
    return "model", "parameters", *path


def _with_sharing(parameter: Parameter, setting: Setting, priors: bool, shares: bool) -> Setting:
    """Adds the model's default of sharing or pooling, as far as the method allows."""
    for field, is_possible in (("shared", shares), ("pooled", shares and priors)):
        if getattr(setting, field) and not is_possible:
            message = f"With this method a parameter cannot be {field}. Use the method 'map'."
            raise InputError(message, at=_at(parameter.name, field))
    if not setting.varies and (setting.fixed is not None or setting.free is False):
        return setting
    if parameter.shared and shares and setting.shared is None and not setting.pooled:
        return setting.model_copy(update={"shared": True})
    if parameter.pooled and setting.pooled is None and not (setting.frees or setting.varies):
        return setting.model_copy(update={"pooled": priors or None} if shares else {"fixed": parameter.typical})
    return setting


def _resolve(parameter: Parameter, setting: Setting, priors: bool) -> Setting:
    name, (lowest, highest) = parameter.name, parameter.bounds
    allowed = f"{name} must lie from {lowest:g} to {highest:g}"
    formula = setting.formula or (parameter.formula if setting.fixed is None and setting.free is not False else None)
    variables = formulas.parse(formula or "~ 1").kinds
    reference = {f: level for f, level in parameter.reference.items() if f in variables} | (setting.reference or {})
    setting = setting.model_copy(update={"formula": formula, "reference": reference or None})
    for factor in setting.levels.keys() - setting.terms.kinds.keys():
        message = f"The formula has no {quoted(factor)}. {choices(factor, setting.terms.kinds) if formula else ''}"
        raise InputError(message.strip(), at=_at(name, "reference", factor))
    if setting.coding and not setting.varies:
        raise InputError(f"{name} has no formula to code.", at=_at(name, "coding"))
    degrees = transforms.degrees(setting.terms)
    for family, pairs in (setting.scaling or {}).items():
        if family not in degrees:
            raise InputError(f"The formula has no {quoted(family)}.", at=_at(name, "scaling", family))
        if len(pairs) != degrees[family]:
            message = f"Give a centre and a size for each degree, of which this has {degrees[family]}."
            raise InputError(message, at=_at(name, "scaling", family))
    if setting.fixed is not None and not lowest <= setting.fixed <= highest:
        raise InputError(f"{allowed}; got {setting.fixed:g}.", at=_at(name, "fixed"))
    if setting.varies and setting.fixed in (lowest, highest) and setting.fixed in (0, 1):
        raise InputError(f"With a formula, {name} cannot be exactly {setting.fixed:g}.", at=_at(name, "fixed"))
    if not (setting.frees or setting.varies):
        fixed = parameter.typical if parameter.fixed and setting.fixed is None else setting.fixed
        if fixed is not None:
            return Setting(fixed=fixed)
        if setting.free is False:
            raise InputError(f'Give the value at which to fix {name}, as {{"fixed": VALUE}}.', at=_at(name))

    setting = setting.model_copy(update={"free": setting.fixed is None or None})
    lower, upper = setting.bounds or parameter.bounds
    if lower < lowest or upper > highest:
        raise InputError(f"{allowed}; got {[lower, upper]}.", at=_at(name, "bounds"))
    if setting.fixed is not None and not lower <= setting.fixed <= upper:
        raise InputError(f"The reference cell is fixed outside the bounds {[lower, upper]}.", at=_at(name, "fixed"))
    if not priors:
        if setting.prior:
            message = "This method uses no priors. Remove the prior, or use the method 'map'."
            raise InputError(message, at=_at(name, "prior"))
        return setting.model_copy(update={"bounds": (lower, upper)})
    prior = setting.prior or parameter.prior
    first, last = prior.support
    if max(lower, first) >= min(upper, last):
        message = f"This prior covers {first:g} to {last:g}, but {name} lies from {lower:g} to {upper:g}."
        raise InputError(message, at=_at(name, "prior"))
    return setting.model_copy(update={"bounds": (max(lower, first), min(upper, last)), "prior": prior})
