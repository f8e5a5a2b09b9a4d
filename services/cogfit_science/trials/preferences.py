"""Choice trials that are scored, that have responses and answers, or that have responses without any answer.

Where no response is right, one of them stands for the answer on every trial, as the diffusion model's upper bound does.
So `correct` marks that response, and whatever is said of accuracy elsewhere is said of its share.
"""

from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Ints, Trials
from cogfit_science.specs.errors import InputError, listed, quoted
from cogfit_science.specs.errors import choices as suggestion
from cogfit_science.trials import choices, deadlines, responses
from cogfit_science.trials.choices import ANSWER, CHOICES, CORRECT, RESPONSE, RT
from cogfit_science.trials.roles import Columns, TrialFormat, Units, look_for, not_found
from cogfit_science.trials.sheet import Sheet

CodedBy = Literal["accuracy", "answer", "response"]


class Coding(NamedTuple):
    """What a spec says of the responses. Where it is silent, the data decide."""

    by: CodedBy | None
    names: tuple[str, ...] | None
    upper: str | None
    most: int = 2
    """How many responses the model can have."""
    has_bounds: bool = True
    """Whether it is a diffusion, and not a race."""

    def upper_of(self, names: tuple[str, ...]) -> int:
        """Returns the index of the response at the upper bound. By default it is the last, such as 1 of 0 and 1."""
        if self.upper is None:
            return len(names) - 1
        folded = list(map(cells.folded, names))
        if cells.folded(self.upper) not in folded:
            message = f"There is no response {quoted(self.upper)}. {suggestion(self.upper, names)}"
            raise InputError(message, at=("model", "upper"))
        return folded.index(cells.folded(self.upper))


def trial_format(coding: Coding, made_up: tuple[str, ...]) -> TrialFormat:
    if coding.by == "accuracy":
        return CHOICES
    named = responses.trial_format(coding.names, made_up, coding.most)
    if coding.by == "answer":
        return named
    schedule = named.schedule
    if coding.by == "response":
        schedule = TrialFormat((), lambda sheet, given: {}, partial(_read_schedule, made_up[coding.upper_of(made_up)]))
    return replace(named, find=partial(_find, coding, named), read=partial(_read, coding, named), schedule=schedule)


def _find(coding: Coding, named: TrialFormat, sheet: Sheet, given: Columns) -> Columns:
    if not coding.by:
        try:
            return named.find(sheet, given)
        except InputError as error:
            lacks_score = error.pointer == "/columns/correct" and not look_for(sheet, CORRECT, given)
            if not (lacks_score and look_for(sheet, RESPONSE, given)):
                raise
    columns = {role.name: look_for(sheet, role, given) for role in (RT, RESPONSE)}
    for role in (role for role in (RT, RESPONSE) if not columns[role.name]):
        raise not_found(sheet, role)
    if not coding.by and ANSWER.name not in given:
        _rule_out_answer(sheet, coding, str(columns["response"]), given)
    return columns | deadlines.find(sheet, given)


def _rule_out_answer(sheet: Sheet, coding: Coding, response: str, given: Columns) -> None:
    """A column that has the responses' own labels is most likely the stimulus. Codes such as 0 and 1 say too little."""
    labels = sheet.words(response) - cells.MISSING
    if labels <= cells.YES | cells.NO:
        return
    for column in (column for column in sheet.dataset.columns if column not in (response, *given.values())):
        if 1 < len(words := sheet.words(column) - cells.MISSING) <= coding.most and words <= labels:
            remedy = 'give the model "coded_by": "response"' if coding.has_bounds else "give null for answer"
            raise InputError(
                f"{quoted(column)} holds the same values as the responses, so it may be the right answer. Name it as "
                f"answer, or {remedy} if no response is right.",
                at=("columns", "answer"),
            )


def _read(
    coding: Coding, named: TrialFormat, sheet: Sheet, columns: Columns, units: Units, fits: Ints
) -> tuple[Trials, Units]:
    if "answer" in columns or "correct" in columns:
        return named.read(sheet, columns, units, fits)
    column = str(columns["response"])
    # Each response is its own answer for now, so the doubts that a model's scores would raise do not apply.
    trials, units = choices.read(sheet, columns | {"answer": column}, units, fits, for_model=False)
    responded = ~np.isnan(trials["rt"])
    sheet.exclude(~responded & np.isinf(trials.get("deadline", np.inf)), choices.NO_RESPONSE)
    names = coding.names or responses.usual(sheet, column, responded)
    if not 1 < len(names) <= coding.most:
        allowed = "ddm has two" if coding.has_bounds else f"The model has 2 to {coding.most}"
        wanted = "two" if coding.has_bounds else "responses"
        message = f"{allowed} responses, and {quoted(column)} has {listed(names, 6)}. List the {wanted}."
        raise InputError(message, at=("model", "responses"))
    upper, chosen = coding.upper_of(names), responses.given_codes(sheet, column, names, responded)
    if not coding.by:
        name = quoted(names[upper])
        drift = f"v is the drift towards {name}, at the upper bound, and " * coding.has_bounds
        counted = f"tables and figures count {'that response' if drift else name} as correct"
        sheet.warnings.append(f"No column says which response was right. So {drift}{counted}.")
    labelled = responses.labelled(names, np.full(len(chosen), upper), chosen)
    return labelled | trials | {"correct": chosen == upper}, units


def _read_schedule(upper: str, sheet: Sheet, columns: Columns, units: Units, fits: Ints) -> tuple[Trials, Units]:
    trials, units = choices.number_trials(sheet, columns, units, fits)
    return trials | {"answer": np.full(len(fits), upper, dtype=object)}, units
