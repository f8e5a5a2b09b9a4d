"""Applies what is known of the program that wrote a table: its columns, its screens and its tasks."""

from collections.abc import Collection

from cogfit_science.files import cells
from cogfit_science.files.table import SOURCE_PARTICIPANT
from cogfit_science.numerics.arrays import Ints
from cogfit_science.trials import doubts
from cogfit_science.trials.exports.program import Program
from cogfit_science.trials.exports.screens import named_screens
from cogfit_science.trials.participants import find_participant
from cogfit_science.trials.roles import (
    PARTICIPANT,
    STUDY,
    Columns,
    TrialFormat,
    check_given,
    column_of,
    look_for,
    not_found,
)
from cogfit_science.trials.sheet import Sheet


def find_columns(sheet: Sheet, program: Program, form: TrialFormat, named: Columns) -> Columns:
    given = check_given(sheet, (PARTICIPANT, *form.roles, STUDY), named)
    usual = program.roles(sheet, given) if program.roles and form.has_rts else {}
    usual = {
        role.name: usual[role.name]
        for role in form.roles
        if role.name in usual and usual[role.name] not in given.values()
    }
    if given.get("answer"):  # This asks for a comparison, in place of the program's score.
        usual.pop("correct", None)
    columns: Columns = {"participant": find_participant(sheet, program, given), **form.find(sheet, usual | given)}
    # Pooling people unasked would give a wrong result, so any unclaimed column leaves a doubt. A bare
    # schedule has no responses to pool.
    unclaimed = set(sheet.dataset.columns) - set(map(column_of, columns.values()))
    is_unsure = columns["participant"] is None and "participant" not in given and unclaimed and form.schedule
    if is_unsure and not program.has_one_person:
        raise not_found(sheet, PARTICIPANT, ", or give null if the file holds one person")
    study = look_for(sheet, STUDY, given)
    if isinstance(study, str) and "study" not in given:
        # A column of that name more often says which study a row is from.
        words = sheet.words(study) - cells.MISSING
        study = study if words & cells.NO and words <= cells.YES | cells.NO else None
    return columns | {"study": study}


def exclude_screens(sheet: Sheet, program: Program, columns: Columns, form: TrialFormat) -> None:
    """Where earlier events bear on later ones, a row without a score may be a cue or a study trial."""
    if not columns.get("rt"):
        return
    if program.timeouts and (timed_out := program.timeouts(sheet, columns)) is not None:
        sheet.timed_out = timed_out
    if not form.history:
        for rule in filter(None, (program.screens, named_screens)):
            if (rows := rule(sheet, columns)) is not None:
                sheet.exclude(rows, "not a trial")


def require_one_task(sheet: Sheet, program: Program, columns: Columns, fits: Ints, used: Collection[str]) -> None:
    """A column that the spec has `used` has been seen to."""
    # What follows an id in a file's name matters only where that id is the participant.
    is_by_name = columns["participant"] == SOURCE_PARTICIPANT
    parts = [name for name in sheet.dataset.annex.parts if name != "source_part" or is_by_name]
    tasks = filter(None, [*parts, program.task and sheet.column_like(program.task)])
    doubts.require_one_task(sheet, [name for name in tasks if cells.folded(name) not in used], fits)
