"""The table `items`, which gathers what each learner's trials say of an item.

Learner i's estimate of an item's difficulty is drawn towards what was expected of it. Its own trials have the weight
r_i in it, which is its reliability, and contribute m_i. So over n learners, with v_i for each estimate's variance,

    difficulty = sum_i m_i / sum_i r_i,
    its variance = max(n / (n - 1) sum_i (m_i - r_i difficulty)^2, sum_i r_i v_i) / (sum_i r_i)^2.

The first term allows for learners who find different items hard. The second is the least that their trials allow.
"""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from cogfit_science.numerics.arrays import Floats
from cogfit_science.trials import limits

RATE = "rate_of_forgetting"


def summarise(tables: Mapping[str, pa.Table]) -> dict[str, pa.Table]:
    """An item has a row for each level of `by`."""
    from scipy.special import stdtrit

    if "learner_items" not in tables:
        return {}
    each = tables["learner_items"]
    labels = each.select(range(1, each.column_names.index("item") + 1))
    items = limits.numbered((column.to_numpy() for column in labels.columns), len(each))
    columns, learners = dict[str, Floats](), np.bincount(items)
    with np.errstate(invalid="ignore", divide="ignore"):
        if "difficulty" in each.column_names:
            expected, errors, shares = (each[name].to_numpy() for name in ("expected", "se", "reliability"))
            means, weights = each["difficulty"].to_numpy() - (1 - shares) * expected, np.bincount(items, shares)
            difficulty = np.where(
                weights > 0, np.bincount(items, means) / weights, np.bincount(items, expected) / learners
            )
            scatter = np.bincount(items, (means - shares * difficulty[items]) ** 2) * learners / (learners - 1).clip(1)
            se = np.sqrt(np.maximum(scatter, np.bincount(items, shares * errors**2))) / weights
            arms = se * stdtrit(np.where(learners > 1, learners - 1, np.inf), 0.975)
            columns |= {"difficulty": difficulty, "se": se, "lower": difficulty - arms, "upper": difficulty + arms}
        if RATE in each.column_names:
            rates = each[RATE].to_numpy()
            columns[RATE] = np.bincount(items, np.nan_to_num(rates)) / np.bincount(items, ~np.isnan(rates))
    table = labels.take(np.unique(items, return_index=True)[1]).append_column("learners", pa.array(learners))
    for name, column in columns.items():
        table = table.append_column(name, pa.array(column, from_pandas=True))
    return {"items": table}
