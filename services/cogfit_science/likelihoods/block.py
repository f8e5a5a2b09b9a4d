"""The arrays in which a distribution's kernel gets a block of trials, and gives back its terms.

The kernel's three arguments are its inputs, the decision times and its outputs. Each is made of rows of BLOCK numbers,
with a column for each trial, so that loops over trials vectorise. The constants here are offsets into them.
"""

from enum import IntEnum

BLOCK = 192
"""Long enough to spread a block's set-up, yet its rows stay in the cache. It holds whole sums of two or three terms."""
VECTOR = 8
"""Trials are padded to a multiple of this, the most numbers that a CPU takes at once."""
MOST_PARAMETERS = 10
MOST_ACCUMULATORS = 12
NEVER = 1e30
"""The time that stands for no deadline."""


class Function(IntEnum):
    """What is asked of a distribution at each decision time t."""

    DENSITY = 0
    """The density of ln t for the response that was given: t f(t)."""
    SURVIVOR = 1
    """The chance of no response by t."""
    CUMULATIVE = 2
    """The chance of a response by t. It is asked only of a model whose data may lack RTs."""


# The inputs start with the block's settings. A row for each parameter follows, of which only the first number is set
# unless BY_TRIAL is. RESPONSE and ANSWER are indices of responses.
SIZE, FUNCTION, OPTION, RESPONSE, ANSWER, BY_TRIAL = range(6)
PARAMETERS = VECTOR
INPUTS = PARAMETERS + MOST_PARAMETERS * BLOCK

# The rows of times are t, ln t and 1 / t. Where an accumulator has not set out, t is 1, and 1 / t is 0.
TIME, LOG_TIME, PER_TIME, TIMES = range(0, 4 * BLOCK, BLOCK)

# The function is VALUE e^EXPONENT, which is how far tails escape underflow. Its derivatives in ln t and in each
# parameter are to be multiplied by e^EXPONENT too.
EXPONENT, VALUE, D_LOG_TIME, D_PARAMETERS = range(0, 4 * BLOCK, BLOCK)
OUTPUTS = D_PARAMETERS + MOST_PARAMETERS * BLOCK
