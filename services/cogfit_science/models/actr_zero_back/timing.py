"""The fixed times of the model's productions and modules, in milliseconds, and what a contaminant is."""

REQUEST = 185.0
"""The time from an onset to the retrieval request, or to storing a cue."""
FIRST_CUE = 785.0
"""The first cue takes longer to store, since the imaginal buffer has yet to be set up."""
PRODUCTION = 50.0
NOTICE = 85.0
"""The time from the end of a stimulus to seeing that it has gone, which interrupts a retrieval."""

FIRST_PRESS, SAME_KEY, OTHER_KEY = 210.0, 60.0, 160.0

CONTAMINANT_MISSES = 0.25
"""The share of contaminants that are misses. The rest press either key at any time while the stimulus is shown."""
