"""Who and what a job left out, from its table `excluded`."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.reporting.columns import described
from cogfit_science.reporting.phrases import counted_subject, some

_NOBODY = ("the file has no rows", "a repeat of the header", "a summary row")
"""Rows with these reasons have a label in the participant's column that is no person's."""
_MOST_REASONS, _MOST_NAMES = 3, 5


def absent(excluded: pa.Table, present: Collection[str]) -> dict[str, str]:
    """Returns those who have excluded rows and are not present, each with the commonest reason."""
    reasons, others = dict[str, str](), set(present)
    for row in _tally(excluded, ["participant", "reason"]).to_pylist():
        if row["participant"] and row["participant"] not in others and row["reason"] not in _NOBODY:
            reasons.setdefault(row["participant"], row["reason"])
    return reasons


def people_in_words(reasons: Mapping[str, str], noun: str = "participant") -> str:
    """Takes the reason for each one who was left out."""
    if not reasons:
        return f"No {noun} was left out."
    names = defaultdict[str, list[str]](list)
    for name, reason in reasons.items():
        names[reason.rstrip(".")].append(f"“{name}”")
    groups = sorted(names.items(), key=lambda group: -len(group[1]))
    parts = [f"{some(who, _MOST_NAMES)} ({reason})" for reason, who in groups[:_MOST_REASONS]]
    if rest := sum(len(who) for _, who in groups[_MOST_REASONS:]):
        parts.append(f"{rest:,} more for other reasons")
    return f"{counted_subject(len(reasons), noun)} left out: {'; '.join(parts)}."


def rows_in_words(excluded: pa.Table) -> str:
    """It is empty if no row was left out."""
    if not len(excluded):
        return ""
    tallies = _tally(excluded, ["reason"]).to_pylist()
    parts = [f"{row['count']:,} ({row['reason']})" for row in tallies[:_MOST_REASONS]]
    if rest := sum(row["count"] for row in tallies[_MOST_REASONS:]):
        parts.append(f"{rest:,} for other reasons")
    total = f"In all, {counted_subject(len(excluded), 'row')} left out"
    return f"{total}: {tallies[0]['reason']}." if len(tallies) == 1 else f"{total}: {some(parts, len(parts))}."


def tables(excluded: pa.Table) -> dict[str, pa.Table]:
    """Returns the counts for each reason, then any for each participant, and then the table itself."""
    made = {"The reasons": described(_tally(excluded, ["reason"]), source="excluded")}
    if "participant" in excluded.column_names:
        by_person = _tally(excluded.filter(excluded["participant"].is_valid()), ["participant", "reason"])
        if len(by_person) and pc.max(by_person["count"]).as_py() > 1:
            made["The reasons for each participant"] = by_person
    return made | {"Each one": excluded}


def _tally(excluded: pa.Table, keys: list[str]) -> pa.Table:
    counts = excluded.group_by(keys, use_threads=False).aggregate([([], "count_all")])
    return counts.select([*keys, "count_all"]).rename_columns([*keys, "count"]).sort_by([("count", "descending")])
