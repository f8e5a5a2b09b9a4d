"""The pieces of content that a project stores once, however many of its datasets and jobs have them.

Projects share nothing, so none can learn from a reply's speed or from its usage what another holds.
"""

import hashlib
from collections.abc import Collection, Sequence

import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, insert

from cogfit_db.tables import dataset_chunks, job_chunks, shared_chunks

_CODEC = pa.Codec("zstd", compression_level=1)
_SAMPLE = 1 << 14
_WORTHWHILE = 0.8

_PRESENT = (
    sa.select(shared_chunks.c.sha256, shared_chunks.c.id)
    .where(shared_chunks.c.project_id == sa.bindparam("project"))
    .where(shared_chunks.c.sha256 == sa.any_(sa.bindparam("digests", type_=ARRAY(sa.LargeBinary))))
    .order_by(shared_chunks.c.id)
    .with_for_update(read=True, key_share=True)
)


def keep(connection: sa.Connection, project_id: int, pieces: Sequence[bytes]) -> list[int]:
    """Stores the pieces that the project lacks, and returns every piece's id. None can go before the commit."""
    digests = [hashlib.sha256(piece).digest() for piece in pieces]
    ids = dict[bytes, int]()
    while missing := {digest: piece for digest, piece in zip(digests, pieces, strict=True) if digest not in ids}:
        ids.update(connection.execute(_PRESENT, {"project": project_id, "digests": list(missing)}).all())
        # Sorted, so that two writers of the same pieces do not wait for each other both ways.
        if rows := [
            {"project_id": project_id, "sha256": digest, "size": len(piece), "data": _compressed(piece)}
            for digest, piece in sorted(missing.items())
            if digest not in ids
        ]:
            connection.execute(insert(shared_chunks).on_conflict_do_nothing(), rows)
    return [ids[digest] for digest in digests]


def _compressed(piece: bytes) -> bytes:
    """Leaves a piece as it is unless a sample shows that it will shrink, which measurements do not."""
    sample = piece[:_SAMPLE]
    if len(_CODEC.compress(sample)) > _WORTHWHILE * len(sample):
        return piece
    return min(piece, _CODEC.compress(piece, asbytes=True), key=len)


def expanded(data: bytes, size: int) -> bytes:
    """Returns a piece of `size` bytes from its stored form."""
    return data if len(data) == size else _CODEC.decompress(data, size, asbytes=True)


def release(
    connection: sa.Connection, links: sa.Table, owners: Collection[str], names: Collection[str] | None = None
) -> None:
    """Deletes what some locked datasets or jobs store, by default all of it, and the pieces that nothing else has."""
    is_theirs = links.c.owner.in_(owners) & (sa.true() if names is None else links.c.name.in_(names))
    theirs = sa.select(shared_chunks.c.id).where(shared_chunks.c.id.in_(sa.select(links.c.shared_id).where(is_theirs)))
    # This waits for whoever is adding or removing a use of them, so the look that follows misses none.
    ids = connection.scalars(theirs.order_by(shared_chunks.c.id).with_for_update()).all()
    connection.execute(links.delete().where(is_theirs))
    if ids:
        unused = (~sa.exists().where(table.c.shared_id == shared_chunks.c.id) for table in (dataset_chunks, job_chunks))
        is_listed = shared_chunks.c.id == sa.any_(sa.literal(ids, ARRAY(sa.BigInteger)))
        connection.execute(shared_chunks.delete().where(is_listed, *unused))
