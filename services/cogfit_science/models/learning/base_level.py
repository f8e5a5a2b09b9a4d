"""ACT-R's base level as a learning rule, whose variable `activation` follows each item's practice.

`activation_kernel` has the equations.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cogfit_science.design.model import Learned, Model
from cogfit_science.design.parameters import Parameter
from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.models.learning import activation, effort, practice
from cogfit_science.models.learning.activation import Kind
from cogfit_science.models.learning.rows import States
from cogfit_science.models.learning.rule import History, Rule
from cogfit_science.numerics.arrays import Floats, Trials
from cogfit_science.numerics.links import Link
from cogfit_science.numerics.priors import Distribution, Prior, cut_normal
from cogfit_science.reporting import references
from cogfit_science.reporting.references import Reference
from cogfit_science.specs.errors import InputError, listed
from cogfit_science.trials import showings

ACTIVATION = "activation"

_DECAY = Parameter("d", "Decay", 0.5, (0, 0.99), Prior(beta=(2, 2)), population=cut_normal(0.5, 0.1, 0.1, 0.9))
_SPACING = (
    Parameter(
        "a",
        "The least decay of a trace",
        0.25,
        (0, 0.99),
        Prior(beta=(2, 4)),
        population=cut_normal(0.25, 0.06, 0.05, 0.6),
    ),
    Parameter(
        "c",
        "How much faster a trace decays if it is laid at high activation",
        0.25,
        (0, 5),
        Prior(gamma=(2, 5)),
        population=cut_normal(0.25, 0.05, 0.05, 0.6),
    ),
)
_GAPS = Parameter(
    "h",
    "How much time between sessions counts",
    1,
    (1e-5, 10),
    Prior(lognormal=(-2, 2)),
    fixed=True,
    link=Link.LOG,
    open_ends=(True, True),
)


def parameters(kind: Kind) -> tuple[Parameter, ...]:
    every = {Kind.SPACING: (*_SPACING, _GAPS), Kind.CONSTANT: ()}.get(kind, (_DECAY, _GAPS))
    return tuple(replace(parameter, by_accumulator=False) for parameter in every)


def sources(kind: Kind) -> tuple[Reference, ...]:
    return references.ACT_R, *{Kind.SPACING: (references.SPACING,), Kind.HYBRID: (references.HYBRID,)}.get(kind, ())


def rule(model: Model, kind: Kind, recent: int, session_gap: float, *, is_named: bool) -> Rule:
    """`is_named` says whether one of the spec's formulas has the variable."""
    added, is_retrieval = parameters(kind), model.name == "actr_lba"
    if clash := {parameter.name for parameter in added}.intersection(model.names):
        message = f"{model.name} has a parameter {listed(clash)} of its own. Choose another base level."
        raise InputError(message, at=("model", "learning", "base_level"))
    memory = _Memory(kind, recent, ("",) * len(model.parameters) + tuple(parameter.name for parameter in added))
    first, *others = model.parameters
    return Rule(
        variable=Learned(ACTIVATION, (0, -2), 0),
        parameters=(_with_practice(first) if is_retrieval else _following_activation(first), *others, *added),
        added_to=0 if is_retrieval and not is_named else None,
        references=sources(kind),
        trials=showings.around(model.trials, session_gap),
        kernel=activation.kernel_address,
        history=memory.history,
        schedule=partial(_schedule, model),
        covariates=practice.covariates,
        checked_by="lag",
        columns=("showing", "lag", ACTIVATION),
        table=_table,
        effort=partial(effort.of_traces, kind, recent),
        rates=tuple(parameter.name for parameter in added[:1]),
    )


def _with_practice(mu_c: Parameter) -> Parameter:
    """A base level is usually near -1, so simulated people need a higher mean to be right as often as real ones."""
    effects: dict[str, Distribution] = {ACTIVATION: Distribution(normal=(1, 0.1))}
    return replace(mu_c, typical=1, population=Distribution(normal=(0.75, 0.4)), effects=effects)


def _following_activation(first: Parameter) -> Parameter:
    """In a race, practice speeds the right response and may slow the others."""
    if (of_match := first.effects.get("match[true]")) and of_match.normal:
        effect = {f"match[true]:{ACTIVATION}": Distribution(normal=(of_match.normal[0] / 2, of_match.normal[1] / 2))}
        return replace(first, formula=f"~ match * {ACTIVATION}", effects={**first.effects, **effect})
    return replace(first, formula=f"~ {ACTIVATION}", effects={ACTIVATION: Distribution(normal=(1, 0.1))})


def _schedule(model: Model, count: int, rng: np.random.Generator) -> Trials:
    trials = practice.schedule(count, rng)
    items = trials["item"].astype(np.int64) - 1
    by_item = model.schedule(int(items.max()) + 1, rng)
    return trials | {"answer": by_item["answer"][items]} if "answer" in by_item else trials


def _table(trials: Trials, cells: Cells, states: Floats) -> Trials:
    return practice.table(trials) | {ACTIVATION: np.where(np.isinf(states), np.nan, states)[1:]}


@dataclass(frozen=True)
class _Memory:
    kind: Kind
    recent: int
    names: tuple[str, ...]
    """Those of the model's own parameters are blank."""

    def history(self, trials: Trials, cells: Cells, inner: int) -> History:
        """The states are a 0, and then each trial's activation."""
        history, slots = activation.pack(self.kind, self.recent, self.names, trials, cells), cells.size
        sources = np.append(np.arange(slots + 1), activation.sources_of(history, slots))
        plus = np.arange(1, len(cells.of) + 1)[:, None].repeat(cells.places.shape[1], axis=1)
        states, data = States(len(plus) + 1, plus, 0 * plus), activation.with_inner(history, inner, sources)
        return History(data, states, len(history.data) + len(sources) + slots)
