"""E-Prime logs each object of a trial under its name, as in `Stim.RT` and `Stim.ACC`.

E-DataAid may add the level, as in `Stim.RT[Trial]`. The program's text logs are read by `files/eprime.py`.
"""

from cogfit_science.trials.exports.program import Program

EPRIME = Program("E-Prime", score_suffix="acc")
