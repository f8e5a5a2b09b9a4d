"""Choice trials: an RT, and whether the response was right."""

import unicodedata
from collections.abc import Callable

import numpy as np

from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Flags, Floats, Ints, Trials
from cogfit_science.specs.errors import InputError, listed, quoted
from cogfit_science.trials import deadlines, doubts, unanswered
from cogfit_science.trials.doubts import Outcomes
from cogfit_science.trials.roles import (
    Columns,
    Marked,
    Role,
    TrialFormat,
    Unit,
    Units,
    look_for,
    named_like,
    not_found,
    yes_or_no,
)
from cogfit_science.trials.sheet import Labels, Sheet
from cogfit_science.trials.times import in_seconds, infer_unit

RT = Role(
    "rt",
    "Response time; blank, NA, 0 or negative for no response",
    "rts rtms rtsec responsetime responsetimems reactiontime reactiontimems latency latencyms",
    last_resort="resptime rtsecs rtseconds reactiontimes responsetimes",
)
CORRECT = Role(
    "correct",
    "Whether the response was right",
    "iscorrect acc accuracy corr",
    "correctness wascorrect responsecorrect respcorrect trialcorrect",
    yes_or_no=True,
)
RESPONSE = Role("response", "The response given; with answer, it stands in for correct", "resp choice")
ANSWER = Role("answer", "The right response", "correctanswer correctresponse correctresp corrans cresp")

NO_RESPONSE = "no response"
"""The reason for leaving out a blank."""

_LONGEST_RT = 1e9
_LEAST_SIGNED = 5
_FEW_CHOICES = 4
_YES_NO_KEYS = ({"y", "n"}, {"yes", "no"}, {"t", "f"})


def find(sheet: Sheet, given: Columns) -> Columns:
    if (rt := look_for(sheet, RT, given)) is None:
        raise not_found(sheet, RT)
    return {"rt": rt} | find_score(sheet, given | {"rt": rt})


def find_score(sheet: Sheet, given: Columns) -> Columns:
    # Naming the answer asks for a comparison; otherwise a column of scores comes first.
    if (given.get("correct") or not given.get("answer")) and (correct := look_for(sheet, CORRECT, given)):
        if "correct" not in given:
            _rule_out_answer(sheet, str(correct))
        return {"correct": correct, "response": given.get("response")}
    response, answer = look_for(sheet, RESPONSE, given), look_for(sheet, ANSWER, given)
    if response is None and given.get("answer"):
        raise not_found(sheet, RESPONSE)
    if (response is None or answer is None) and (errors := _column_of_errors(sheet)):
        return {"correct": Marked(column=errors, values=[False]), "response": given.get("response")}
    if response is None or answer is None:
        raise not_found(sheet, CORRECT, ", or else name both response and answer")
    if response == answer:
        raise InputError("The response and the answer must be different columns.", at=("columns", "answer"))
    return {"response": response, "answer": answer}


def _column_of_errors(sheet: Sheet) -> str | None:
    column = next(filter(None, map(sheet.column_like, ("error", "errors", "err", "incorrect"))), None)
    words = sheet.words(column) - cells.MISSING if column else set()
    return column if words & cells.NO and words <= cells.YES | cells.NO else None


def _rule_out_answer(sheet: Sheet, column: str) -> None:
    """In a yes-or-no task, a column named correct may hold the right response and not the score."""
    scores = sheet.words(column) - cells.MISSING
    if scores in _YES_NO_KEYS and any(
        sheet.words(name) - cells.MISSING == scores for name in named_like(sheet, RESPONSE)
    ):
        raise InputError(
            f"{quoted(column)} holds the same values as the responses, so it may be the score or the right "
            "answer. Name it as correct, or as answer.",
            at=("columns", "correct"),
        )


def read(sheet: Sheet, columns: Columns, units: Units, fits: Ints, *, for_model: bool = True) -> tuple[Trials, Units]:
    """Without a model, a trial that has no RT still has a score, where leaving it out would bias accuracy."""
    rt, unit = read_rts(sheet, str(columns["rt"]), units)
    right, wrong = (rows & sheet.kept for rows in _verdicts(sheet, columns))
    responses = [str(columns["response"])] if columns.get("response") else named_like(sheet, RESPONSE, columns.values())
    rt[unanswered.timed_out(sheet, rt, right, responses[0] if len(responses) == 1 else None)] = np.nan
    outcomes = Outcomes(sheet.kept & (rt > 0), right, wrong)
    # A raw export, or a blank response, shows that the errors without an RT were timeouts.
    had_none = (
        sheet.program
        or any(sheet.holds(name, unanswered.NO_KEY)[wrong].all() for name in responses)
        or (sheet.parsed(str(columns["rt"]))[wrong] > 0).any()
    )
    missed, limits = deadlines.read(sheet, columns, rt, unit)
    doubts.require_one_rt_column(sheet, columns, outcomes)
    doubts.require_scores(columns, outcomes)
    if for_model:
        doubts.require_right_answers(columns, outcomes)
        doubts.require_choices(sheet, columns, outcomes)
        missed &= ~outcomes.withheld
        if not limits:
            doubts.require_rts(columns, outcomes)
            doubts.require_errors(columns, outcomes, had_no_response=bool(had_none))
        sheet.exclude(outcomes.withheld, "it called for no response")
    elif outcomes.withheld.any() or (outcomes.errors_are_untimed and not had_none):
        missed |= (right | wrong) & ~outcomes.timed
    sheet.kept &= ~missed  # they need no response and no score, so they are set aside while those are read
    sheet.exclude(~(rt > 0), NO_RESPONSE)
    correct = np.where(missed, outcomes.withheld, read_score(sheet, columns))
    sheet.kept |= missed
    return {"rt": np.where(missed, np.nan, rt), "correct": correct, **limits}, Units(rt=unit)


def read_rts(sheet: Sheet, column: str, units: Units) -> tuple[Floats, Unit | None]:
    is_endless = sheet.starts_with(column, "(?i)inf") and sheet.holds(column, ["inf", "infinity"])
    sheet.kept, kept = sheet.kept & ~(sheet.timed_out | is_endless), sheet.kept
    rt, sheet.kept = sheet.numbers(column), kept
    rt[sheet.timed_out | unanswered.coded(np.abs(rt), kept)] = np.nan
    # Anticipations are slightly negative, and a code is one value. Negative RTs as large as the rest carry a sign.
    negative, positive = -rt[kept & (rt < 0)], rt[kept & (rt > 0)]
    if len(np.unique(negative)) >= _LEAST_SIGNED and len(positive) and 2 * np.median(negative) > np.median(positive):
        sheet.warnings.append(f"{len(negative):,} RTs are negative but as long as the rest, so their sign was dropped.")
        rt = np.abs(rt)
    sheet.refuse(rt > _LONGEST_RT, column, "is too long for an RT. Is this a column of clock times?")
    unit = infer_unit(rt[sheet.kept & (rt > 0)], units.rt, "rt")
    return in_seconds(rt, unit), unit


def _verdicts(sheet: Sheet, columns: Columns) -> tuple[Flags, Flags]:
    """Return the rows that are plainly right, and those that are plainly wrong. Nothing is refused yet."""
    if isinstance(score := columns.get("correct"), Marked):
        return score.rows(sheet)
    if score:
        return sheet.holds(score, [True]), sheet.holds(score, [False])
    answers = sheet.labels(str(columns["answer"]))
    is_same = _same(sheet.labels(str(columns["response"])), answers, cells.folded)
    has_answer = ~answers.where(cells.MISSING.__contains__)
    # PsychoPy's answer is None where no key should be pressed.
    return is_same & (has_answer | answers.where("none".__eq__)), ~is_same & has_answer


def read_score(sheet: Sheet, columns: Columns) -> Flags:
    if not (scores := columns.get("correct")):
        return _compare(sheet, str(columns["response"]), str(columns["answer"]))
    if response := columns.get("response"):
        sheet.exclude(sheet.holds(str(response), unanswered.NO_KEY), NO_RESPONSE)
    correct, missing = yes_or_no(sheet, CORRECT, scores)
    sheet.exclude(missing, "not scored")
    return correct


def _compare(sheet: Sheet, response: str, answer: str) -> Flags:
    given, right = sheet.labels(response), sheet.labels(answer)
    correct = _same(given, right, cells.folded)
    # "None" or "." is a response like any other in a task where it can be the answer.
    words = {cells.folded(level) for level in right.among(sheet.kept & correct)} - {"", "na", "nan"}
    missing = unanswered.NO_KEY - words
    sheet.exclude(given.where(missing.__contains__), NO_RESPONSE)
    sheet.exclude(right.where((cells.MISSING - words).__contains__), "no answer")

    responses, answers = (set(map(cells.folded, labels.among(sheet.kept))) for labels in (given, right))
    # Codes such as 1/2 against 0/1 match now and then by accident.
    shifted = len(responses) == len(answers) <= _FEW_CHOICES and responses != answers
    if sheet.kept.any() and (shifted or not correct[sheet.kept].any()):
        raise InputError(
            f"The responses and the answers seem to be coded differently: {quoted(response)} has "
            f"{listed(sorted(responses), 6)}, and {quoted(answer)} has {listed(sorted(answers), 6)}. "
            "Code them alike, or give a column for correct.",
            at=("columns", "answer"),
        )
    if len(near := sheet.rows[sheet.kept & ~correct & _same(given, right, _letters)]):
        sheet.warnings.append(
            f"{len(near):,} responses differ from the answer only in accents or punctuation, and count as errors "
            f"(rows {listed(near.tolist(), 5)})."
        )
    return correct


def _same(first: Labels, second: Labels, form: Callable[[str], str]) -> Flags:
    """Return the rows in which two columns have the same text, once both are put in this `form`."""
    index: dict[str, int] = {}
    first_codes, second_codes = (
        np.array([index.setdefault(form(text), len(index)) for text in labels.levels])[labels.codes]
        for labels in (first, second)
    )
    same: Flags = first_codes == second_codes
    return same


def _letters(text: str) -> str:
    decomposed = unicodedata.normalize("NFD", cells.folded(text))
    return "".join(filter(str.isalnum, decomposed)) if any(map(str.isalpha, text)) else text


def number_trials(sheet: Sheet, columns: Columns, units: Units, fits: Ints) -> tuple[Trials, Units]:
    """Read a schedule that has nothing but its rows, by numbering each fit's from 1."""
    rows = np.flatnonzero(sheet.kept)
    rows = rows[np.argsort(fits[rows], kind="stable")]
    trial = np.zeros(len(fits), dtype=np.int64)
    trial[rows] = np.arange(len(rows)) - np.searchsorted(fits[rows], fits[rows]) + 1
    return {"trial": trial}, units


def _find_with_deadline(sheet: Sheet, given: Columns) -> Columns:
    deadline = deadlines.find(sheet, given)
    return find(sheet, given) | deadline


ROLES = (RT, CORRECT, RESPONSE, ANSWER)
_SCHEDULE = TrialFormat((), lambda sheet, given: {}, number_trials)
CHOICES = TrialFormat((*ROLES, deadlines.DEADLINE), _find_with_deadline, read, _SCHEDULE, takes_deadline=True)
