"""E-Prime and PsychoPy log each part of a trial under its name, as in `Stim.RT` and `Stim.ACC`.

E-DataAid may add the level, as in `Stim.RT[Trial]`.
"""

import re
from typing import NamedTuple

from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Flags
from cogfit_science.specs.errors import InputError, listed, quoted
from cogfit_science.trials.choices import CORRECT
from cogfit_science.trials.practice import names_practice
from cogfit_science.trials.roles import Columns, Role, column_of, named_like
from cogfit_science.trials.sheet import Sheet

_OF_A_PART = re.compile(r"(?P<part>.+)\.(?P<measure>\w+)(?P<level>\[\w+])?")
_AT = ("columns", "rt")


class Part(NamedTuple):
    rt: str
    score: str | None
    response: str | None


def parts_of(sheet: Sheet, score: str, response: str, rt: str = "rt") -> list[Part]:
    """`score` and `response` are what stands for `rt` in the names of a part's other columns."""
    measures: dict[tuple[str, str | None], dict[str, str]] = {}
    for match in filter(None, map(_OF_A_PART.fullmatch, sheet.dataset.columns)):
        measures.setdefault((match["part"], match["level"]), {})[match["measure"].lower()] = match[0]
    parts = [Part(names[rt], names.get(score), names.get(response)) for names in measures.values() if rt in names]
    return [part for part in parts if part.score or part.response]


def roles(sheet: Sheet, given: Columns, parts: list[Part]) -> Columns:
    """Return the columns of the one part that people responded to, unless the table has a plain column of RTs."""
    if "rt" in given:
        part = next((part for part in parts if part.rt == given["rt"]), None)
    else:
        part = None if named_like(sheet, Role("rt", "")) else _answered(sheet, given, parts)
    if part is None:
        return {}
    if part.score and not given.get("answer") and (sheet.words(part.score) & cells.YES or not part.response):
        return {"rt": part.rt, "correct": part.score}
    has_score = given.get("correct") or named_like(sheet, CORRECT)
    return {"rt": part.rt} if has_score else {"rt": part.rt, "response": part.response}


def _answered(sheet: Sheet, given: Columns, parts: list[Part]) -> Part:
    # PsychoPy may repeat a part's columns under the name of each loop that it is in.
    parts = [part for part in parts if not any(part.rt.endswith(f".{other.rt}") for other in parts)]
    counts = {part: int((sheet.parsed(part.rt) > 0).sum()) for part in parts}
    if not (answered := [part for part in parts if counts[part] or sheet.words(part.rt) - cells.MISSING - {"0"}]):
        part = next((part for part in parts if part.score), parts[0])
        rows = f"{(~sheet.equals(part.rt, '')).sum() or len(sheet.rows):,}"
        message = f"{quoted(part.rt)} would hold the RTs, but it is 0 or blank on all {rows} trials"
        raise InputError(f"{message}, so no response was logged. Check which keys the experiment allowed.", at=_AT)
    most = max(counts.values())
    for is_likelier in (
        lambda part: part.score and part.score == given.get("correct"),
        lambda part: part.score and sheet.words(part.score) & cells.YES,
        lambda part: not names_practice(part.rt),
        # A key that only goes on to the next screen is always the same, and is seldom pressed.
        lambda part: not part.response or len(sheet.words(part.response) - cells.MISSING) > 1,
        lambda part: 20 * counts[part] >= most,
    ):
        answered = list(filter(is_likelier, answered)) or answered
    if len(answered) > 1:
        names = listed(part.rt for part in answered)
        raise InputError(f"More than one column could be rt: {names}. Name the right one.", at=_AT)
    return answered[0]


def not_run(sheet: Sheet, columns: Columns) -> Flags | None:
    """A part's columns are blank in the rows in which it did not run."""
    if not _OF_A_PART.fullmatch(rt := str(columns["rt"])):
        return None
    if score := column_of(columns.get("correct")):
        return sheet.holds(score, [None])
    return sheet.holds(rt, [None]) & sheet.equals(str(columns["response"]), "")
