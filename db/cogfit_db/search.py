"""Finding a project's jobs, and the labels by which its users find them."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

import sqlalchemy as sa

from cogfit_db.resources import Row
from cogfit_db.tables import job_inputs, jobs


def conditions(
    *,
    dataset: str | None = None,
    label: Sequence[str] = (),
    since: datetime | None = None,
    until: datetime | None = None,
    **equal: str,
) -> Iterator[sa.ColumnElement[bool]]:
    """Yields what a job must meet. The other filters are its `state`, `task` and `model`."""
    yield from (jobs.c[name] == value for name, value in equal.items())
    yield from map(_has_label, label)
    if dataset is not None:
        yield jobs.c.id.in_(sa.select(job_inputs.c.job_id).filter_by(dataset_id=dataset))
    if since:
        yield jobs.c.created_at >= since
    if until:
        yield jobs.c.created_at < until


def _has_label(label: str) -> sa.ColumnElement[bool]:
    """Takes KEY:VALUE, or a key alone. Either may hold colons of its own, so each colon is tried."""
    pairs = ({label[:k]: label[k + 1 :]} for k, letter in enumerate(label) if letter == ":")
    return sa.or_(jobs.c.labels.has_key(label), *map(jobs.c.labels.contains, pairs))


def relabel(connection: sa.Connection, job: Row, labels: Mapping[str, str]) -> Row:
    """Replaces a locked job's labels. Its `submitted_spec` keeps the first ones."""
    changed = jobs.update().filter_by(id=job.id).values(labels=labels, spec=job.spec | {"labels": labels})
    return connection.execute(changed.returning(jobs)).one()
