"""What the columns of a report's tables mean. The meanings are Arrow metadata, so they stay with a table's columns."""

from collections import defaultdict
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

_MEANING, _SOURCE = b"cogfit.meaning", b"cogfit.source"

_COMMON = {
    "estimate": "The best estimate",
    "se": "Its standard error",
    "lower": "The 95% interval",
    "upper": "The 95% interval",
    "median": "Half of the participants are above this, and half below",
    "25%": "The middle half of the participants lie between these",
    "75%": "The middle half of the participants lie between these",
    "n": "How many values there are",
    "n_trials": "How many trials counted",
    "n_participants": "How many participants counted",
    "n_parameters": "How many parameters are free. One that is shared or pooled counts as a fraction in each fit",
    "loglik": "The log-likelihood. Higher is better",
    "aic": "Akaike's information criterion. Lower is better",
    "bic": "The Bayesian information criterion, which charges more than AIC for each parameter. Lower is better",
    "fitted": "Whether the fit could be made",
    "converged": "Whether the method settled on its answer",
    "df": "The test's degrees of freedom",
    "statistic": "The estimate over its standard error",
    "p": "The chance of so large a result if there is no effect, not corrected for the number of tests",
    "p_adjusted": "The p value, corrected for the number of tests",
    "ess": "How many independent draws the sampler's draws are worth",
    "rhat": "How far the chains disagree. 1 is full agreement. Over 1.01 is too far for a mean, and 1.05 for the rest",
    "scale": "The scale of the row's numbers: log, logit, or identity for the parameter's own",
    "p_positive": "The posterior probability that it is above 0",
    "bayes_factor": "The evidence for an effect against none. Over 3 favours an effect, and under 1/3 favours none",
    "bayes_factor_narrow": "The Bayes factor under a prior half as wide",
    "bayes_factor_wide": "The Bayes factor under a prior twice as wide",
    "se_log_bayes_factor": "The sampler's error in the Bayes factor's natural log",
    "row": "The row's number in the file",
}
_STATUSES = {
    "estimated": "set by the data",
    "fixed": "set by the spec or by default",
    "shared": "one value for everyone",
    "pooled": "drawn towards the others' values",
    "derived": "computed from other parameters",
    "at_bound": "the best value is on a bound",
    "trade_off": "it trades off with another parameter, so that neither is set",
    "unconverged": "the chains disagree, so it cannot be relied on",
    "prior": "set more by the prior than by the data",
    "unidentified": "the data do not determine it",
}


def described(table: pa.Table, meanings: Mapping[str, str] | None = None, source: str = "") -> pa.Table:
    """Gives columns their meanings, where they have no common one or another. An empty meaning says nothing.

    `source` names the job's table whose rows these are, so that a warning can link to them.
    """
    meanings = meanings or {}
    fields = [f.with_metadata({_MEANING: meanings[f.name]}) if f.name in meanings else f for f in table.schema]
    return pa.Table.from_arrays(table.columns, schema=pa.schema(fields, {_SOURCE: source}))


def source_of(table: pa.Table) -> str:
    return str((table.schema.metadata or {}).get(_SOURCE, b"").decode())


def meanings_of(table: pa.Table) -> dict[str, str]:
    """Returns the meaning of each column that needs one."""
    meanings = {}
    for field, column in zip(table.schema, table.columns, strict=True):
        if _MEANING in (field.metadata or {}):
            meanings[field.name] = field.metadata[_MEANING].decode()
        elif field.name == "status":
            present = pc.unique(column).to_pylist()
            meanings[field.name] = "; ".join(f"{name}: {words}" for name, words in _STATUSES.items() if name in present)
        elif field.name == "scale" or not pa.types.is_string(field.type):  # A user's factor may have a common name.
            meanings[field.name] = _COMMON.get(field.name, "")
    return {name: meaning for name, meaning in meanings.items() if meaning}


def legend(table: pa.Table) -> dict[str, str]:
    """Returns the columns' meanings, with one entry for those that share a meaning."""
    names = defaultdict[str, list[str]](list)
    for name, meaning in meanings_of(table).items():
        names[meaning].append(name)
    return {", ".join(alike): meaning for meaning, alike in names.items()}


def without_blanks(table: pa.Table) -> pa.Table:
    """Drops the columns that have no value in any row."""
    is_used = [column.null_count < len(table) or not len(table) for column in table.columns]
    return table.select([index for index, used in enumerate(is_used) if used])
