"""Ranks parameters by how much better held-out trials are predicted once people may differ in them.

    d_j  = l_j(D + {p}) - l_j(D)
    gain = sum_j d_j
    se   = sqrt(sum_j (d_j - mean d)^2)

l_j(D) is the held-out log-likelihood of the trial j (`inference.study.held_out`), when the parameters in the set D are
pooled and all the others are shared. D starts empty. Each round tries every parameter p outside it, and adds the one
with the highest gain among those whose gain is over 2 se. The rounds end when there is none.

Where people do not differ in p, its learned spread shrinks as far as the data allow. With a standard normal score z for
that spread, the gain is then about z^2 and se about z sqrt(2), so 2 se takes a z of 2.8. That is rare enough to need no
correction for the number of parameters tried.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from cogfit_science.numerics.arrays import Floats

ROUNDS = pa.schema(
    {"round": pa.int64(), "parameter": pa.string(), "gain": pa.float64(), "se": pa.float64(), "added": pa.bool_()}
)
"""The rounds so far have a row for each parameter that was tried."""

FOLDS, STANDARD_ERRORS = 5, 2


def added(rounds: pa.Table) -> list[str]:
    return list(rounds["parameter"].filter(rounds["added"]).to_pylist())


def score(number: int, before: Floats, after: Mapping[str, Floats]) -> pa.Table:
    """Returns a round's rows, from l(D) and each candidate's l. A trial counts if it has both."""
    differences = [(logliks - before)[np.isfinite(logliks - before)] for logliks in after.values()]
    gains = np.array([d.sum() for d in differences])
    errors = np.array([np.sqrt(len(d) * d.var()) if len(d) else 0 for d in differences])
    is_clear = gains > STANDARD_ERRORS * errors
    is_added = is_clear & (np.arange(len(after)) == np.where(is_clear, gains, -np.inf).argmax())
    return pa.table([[number] * len(after), list(after), gains, errors, is_added], schema=ROUNDS)


def rank(rounds: pa.Table) -> pa.Table:
    """Gives each parameter its row of the round that added it, or else of the last round."""
    last_rows = {row["parameter"]: row for row in rounds.to_pylist()}.values()
    rows: Sequence[dict[str, object]] = [
        row | {"rank": row["round"] if row["added"] else None}
        for row in sorted(last_rows, key=lambda row: (row["round"], not row["added"], -row["gain"]))
    ]
    return pa.Table.from_pylist(
        rows, pa.schema([("rank", pa.int64()), *map(ROUNDS.field, ("parameter", "gain", "se"))])
    )
