"""Choice trials that also say which response was given and which was right, where the data do."""

from functools import partial

import numpy as np

from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Flags, Ints, Trials
from cogfit_science.specs.errors import InputError, listed, quoted
from cogfit_science.trials import choices
from cogfit_science.trials.choices import ANSWER, CHOICES, RESPONSE
from cogfit_science.trials.roles import Column, Columns, Role, TrialFormat, Units, look_for, named_like
from cogfit_science.trials.sheet import Sheet
from cogfit_science.trials.variables import natural_order

_RARE = 0.02
"""A response that is never the answer is a slip of the finger, unless it has more than this share of the trials."""
_TRIALS_TO_MEET = 20
"""With this many trials for each response, a participant would have met every response that they had."""
_AT = ("model", "responses")


def trial_format(given: tuple[str, ...] | None, made_up: tuple[str, ...], most: int) -> TrialFormat:
    """Unless the responses are `given`, the data decide them. A schedule without answers gets those `made_up`."""
    schedule = TrialFormat((ANSWER,), _find_answer, partial(_read_schedule, given, made_up, most))
    return TrialFormat(CHOICES.roles, partial(_find, most), partial(_read, given, most), schedule, takes_deadline=True)


def _find(most: int, sheet: Sheet, given: Columns) -> Columns:
    """Responses and answers come before a column of scores, if they are few and coded alike."""
    response, answer = (_only_column(sheet, role, given) for role in (RESPONSE, ANSWER))
    if "correct" not in given and response and answer:
        responses, answers = (sheet.words(str(column)) - cells.MISSING for column in (response, answer))
        if answers <= responses and 1 < len(answers) <= most:
            given = given | {"answer": answer}
    return CHOICES.find(sheet, given)


def _only_column(sheet: Sheet, role: Role, given: Columns) -> Column:
    if role.name in given:
        return given[role.name]
    candidates = named_like(sheet, role, given.values())
    return candidates[0] if len(candidates) == 1 else None


def _read(
    given: tuple[str, ...] | None, most: int, sheet: Sheet, columns: Columns, units: Units, fits: Ints
) -> tuple[Trials, Units]:
    trials, units = choices.read(sheet, columns, units, fits)
    if "answer" not in columns:
        if given:
            raise InputError("Name the columns of the response and the answer, or leave this out.", at=_AT)
        return trials, units
    response, answer, responded = str(columns["response"]), str(columns["answer"]), ~np.isnan(trials["rt"])
    sheet.exclude(~responded & sheet.holds(answer, [None]), "no answer")
    names = given or usual(sheet, response, responded, answer)
    if not 1 < len(names) <= most:
        if len(names) > most:
            sheet.warnings.append(f"There are over {most} responses, so the model is of the right one and any error.")
        return trials, units
    right, chosen = _answers(sheet, answer, names), given_codes(sheet, response, names, responded)
    if not given and _in_pairs(sheet, columns, names, right, np.where(responded, chosen, right)):
        return trials, units
    return labelled(names, right, chosen) | trials, units


def labelled(names: tuple[str, ...], right: Ints, chosen: Ints) -> Trials:
    labels = np.array([*names, None], dtype=object)
    return {"answer": labels[right], "response": labels[chosen]}


def given_codes(sheet: Sheet, column: str, names: tuple[str, ...], responded: Flags) -> Ints:
    """Return each response's index, or -1 where there was none. Rows with any other response are left out."""
    chosen = codes(sheet, column, names)
    sheet.exclude(responded & (chosen < 0), f"the response is not one of {listed(names)}")
    return np.where(responded, chosen, -1)


def usual(sheet: Sheet, response: str, responded: Flags, answer: str | None = None) -> tuple[str, ...]:
    """Return every answer, and any other response that is too common to be a slip of the finger.

    Without answers, the two commonest responses count however rare they are.
    """
    given = sheet.labels(response)
    counts = np.bincount(given.codes[sheet.kept & responded], minlength=len(given.levels))
    common = [given.levels[code] for code in np.flatnonzero(counts > _RARE * counts.sum())]
    commonest = [given.levels[code] for code in np.argsort(counts)[-2:] if counts[code]]
    certain = sheet.labels(answer).among(sheet.kept)[::-1] if answer else commonest
    spelled = {cells.folded(name): name for name in [*common, *certain]}
    return tuple(sorted(spelled.values(), key=natural_order))


def codes(sheet: Sheet, column: str, names: tuple[str, ...]) -> Ints:
    """Return each label's index among the names, or -1."""
    labels, code_of = sheet.labels(column), {cells.folded(name): code for code, name in enumerate(names)}
    return np.array([code_of.get(cells.folded(level), -1) for level in labels.levels])[labels.codes]


def _answers(sheet: Sheet, column: str, names: tuple[str, ...]) -> Ints:
    right = codes(sheet, column, names)
    sheet.refuse(right < 0, column, f"is not one of the model's responses, {listed(names)}.")
    return right


def _in_pairs(sheet: Sheet, columns: Columns, names: tuple[str, ...], right: Ints, chosen: Ints) -> bool:
    """Say whether each participant has only two of the responses, as when keys are counterbalanced."""
    if len(names) == 2 or not columns.get("participant"):
        return False
    people = sheet.labels(str(columns["participant"]))
    person_of_row, met = people.codes[sheet.kept], np.zeros((len(people.levels), len(names)), dtype=bool)
    met[person_of_row, right[sheet.kept]] = met[person_of_row, chosen[sheet.kept]] = True
    if met.sum(axis=1).max() <= 2:
        return True
    has_enough = np.bincount(person_of_row, minlength=len(met)) >= _TRIALS_TO_MEET * len(names)
    for person in np.flatnonzero(~met.all(axis=1) & has_enough):
        lacking = listed(np.array(names)[~met[person]].tolist())
        raise InputError(
            f"People seem to have different responses: {quoted(people.levels[person])} never has {lacking}. "
            "Code them alike, fit them apart, or list the responses that everyone had.",
            at=_AT,
        )
    return False


def _find_answer(sheet: Sheet, given: Columns) -> Columns:
    return {"answer": look_for(sheet, ANSWER, given)}


def _read_schedule(
    given: tuple[str, ...] | None,
    made_up: tuple[str, ...],
    most: int,
    sheet: Sheet,
    columns: Columns,
    units: Units,
    fits: Ints,
) -> tuple[Trials, Units]:
    if column := columns["answer"]:
        sheet.exclude(sheet.holds(str(column), [None]), "no answer")
        names = given or usual(sheet, str(column), sheet.kept, str(column))
        if not 1 < len(names) <= most:
            allowed = f"2 to {most}" if most > 2 else "2"
            message = f"The model has {allowed} responses, and the schedule's answers are {listed(names)}. List them."
            raise InputError(message, at=_AT)
        right = _answers(sheet, str(column), names)
    else:
        names, right = made_up, np.random.default_rng(0).integers(len(made_up), size=len(fits))
    trials, units = choices.number_trials(sheet, columns, units, fits)
    return trials | {"answer": np.array(names, dtype=object)[right]}, units
