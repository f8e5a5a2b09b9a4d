"""The lab programs whose exports are read as they are. A new program needs a file here, and a place in this list."""

from cogfit_science.trials.exports import (
    bids,
    eprime,
    fastdm,
    gorilla,
    inquisit,
    jspsych,
    labjs,
    opensesame,
    psychopy,
    psytoolkit,
)
from cogfit_science.trials.exports.program import Program
from cogfit_science.trials.sheet import Sheet

PROGRAMS = (
    gorilla.GORILLA,
    jspsych.JSPSYCH,
    labjs.LABJS,
    inquisit.INQUISIT,
    psychopy.PSYCHOPY,
    eprime.EPRIME,
    opensesame.OPENSESAME,
    fastdm.FASTDM,
    psytoolkit.PSYTOOLKIT,
    bids.BIDS,
)
PLAIN = Program("", recognises=lambda sheet: True)


def recognise(sheet: Sheet) -> Program:
    """Return the program that wrote a table, which has by then prepared its columns."""
    program = next(program for program in (*PROGRAMS, PLAIN) if program.recognises(sheet))
    sheet.program = program.name
    if program.prepare:
        program.prepare(sheet)
    return program
