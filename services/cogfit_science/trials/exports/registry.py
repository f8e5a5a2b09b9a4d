"""The lab programs whose exports are read as they are. A new program needs a file here, and a place in this list."""

from cogfit_science.trials.exports import eprime, jspsych, opensesame, psychopy

PROGRAMS = (
    eprime.EPRIME,
    psychopy.PSYCHOPY,
    jspsych.JSPSYCH,
    opensesame.OPENSESAME,
)
