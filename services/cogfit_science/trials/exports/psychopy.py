"""PsychoPy logs each component of a routine under its name, as in `key_resp.rt` and `key_resp.corr`."""

import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.trials.exports.program import Program


def _unwrap_key_presses(column: str, cells: pa.Array) -> pa.Array:
    """A keyboard that stores all keys writes even one press as a list, such as `['left']`."""
    if not column.endswith((".rt", ".keys")):
        return cells
    return pc.replace_substring_regex(cells, r"^\['?([^,']+)'?\]$", r"\1")


PSYCHOPY = Program("PsychoPy", score_suffix="corr", clean_cells=_unwrap_key_presses)
