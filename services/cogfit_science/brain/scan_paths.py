"""Which of an archive's files are scans, and whose each is."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

from cogfit_science.files import names
from cogfit_science.files.archive import Archive
from cogfit_science.specs.errors import InputError, listed, quoted

_SUFFIXES = (".ptseries.nii", ".pconn.nii", ".1d", ".npy", ".npz", ".mat", ".tsv", ".csv", ".txt")
_NOT_SCANS = re.compile(
    r"readme|licen[sc]e|changes|^participants\.|phenotyp|confounds|motion|movement|outliers|coverage|_design|_qc"
    r"|dseg\.|atlas\.|labels\.|subjects?_?(ids?|list)",
    re.IGNORECASE,
)
_FLATTENED = re.compile(r"(^|/)netmats[^/]*\.txt$", re.IGNORECASE)
_IDS = re.compile(r"(subjects?_?(ids?|list)|(^|/)ids)[^/]*\.txt$", re.IGNORECASE)
_CONN = re.compile(r"(^|/)(results)?ROI_(Subject\d+_)?Condition\d+\.mat$")
_SHORTENED = re.compile(r"_desc-\d+volumes")
_LONG_NUMBER = re.compile(r"\d{5,}")
_WHOSE = re.compile(r"(?<=sub-)[a-z0-9]+|(?<=Subject)\d+|[a-z_]*\d{5,}|acq-(LR|RL|AP|PA)", re.IGNORECASE)
_KINDS = ("seg", "atlas", "task", "space", "stat", "measure", "reg", "desc")
_OF_A_RUN = ("sub", "ses", "task", "acq", "dir", "run")
_PLACEHOLDER = "{participant}"
_AT = ("files",)


class Flattened(NamedTuple):
    """The paths of a file that has everyone's matrix, a row each, and of the file of their ids."""

    matrices: str
    ids: str


class Scans(NamedTuple):
    files: dict[str, list[str]]
    """Each participant has these paths. It is empty if the scans are `flattened`."""
    passed_over: list[str]
    flattened: Flattened | None = None


def suffix(path: str) -> str | None:
    return next((ending for ending in _SUFFIXES if path.lower().endswith(ending)), None)


def find_scans(archive: Archive, pattern: str | None, matrices: bool) -> Scans:
    """`matrices` picks XCP-D's matrices where it has time series too."""
    paths, matcher = archive.sizes, _matcher(pattern) if pattern else None
    if matcher:
        chosen = [path for path in paths if suffix(path) and matcher.search(path[-300:])]
    else:
        chosen = likely(paths, matrices) if len(paths) > 1 else list(paths)
        if len(formats := sorted(set(map(str, map(suffix, chosen))))) > 1:
            endings = " and ".join(formats)
            raise InputError(f'Both {endings} files could be the scans. Pick one, as "files": "*{formats[0]}".', at=_AT)
    if not chosen:
        raise InputError(f"No scans were found among {listed(paths, 5)}.", at=_AT)

    if flattened := [path for path in chosen if _FLATTENED.search(path)]:
        ids = list(filter(_IDS.search, paths))
        if len(flattened) > 1 or len(ids) != 1:
            present = f"This has {listed(flattened + ids, 6)}"
            raise InputError(f"One netmats file must come with one list of subject ids. {present}.", at=_AT)
        return Scans({}, sorted({*paths} - {*flattened, *ids}), Flattened(flattened[0], ids[0]))

    copies = archive.copies(chosen)
    chosen = _without_summaries([path for path in chosen if path not in copies])
    is_named = bool(matcher and "participant" in matcher.groupindex)
    if matcher and is_named:
        owners = [match["participant"] for path in chosen if (match := matcher.search(path[-300:]))]
    else:
        owners = [origin.participant for origin in names.origins(chosen)]
    _one_kind(chosen, owners, is_named=is_named)
    files: dict[str, list[str]] = {}
    for owner, path in zip(owners, chosen, strict=True):
        files.setdefault(owner[-200:], []).append(path)
    return Scans(files, sorted({*paths} - {*chosen}))


def _matcher(pattern: str) -> re.Pattern[str]:
    """Each wildcard but the last stops at the first place that it can, so that no pattern takes long."""
    if pattern.count(_PLACEHOLDER) > 1:
        raise InputError(f"A pattern may have one {_PLACEHOLDER}; got {quoted(pattern)}.", at=_AT)
    if f"{_PLACEHOLDER}*" in pattern or f"*{_PLACEHOLDER}" in pattern:
        raise InputError(f"Put text between a star and {_PLACEHOLDER}, to show where the id ends.", at=_AT)
    start, *rest = re.split(rf"(\*+|{re.escape(_PLACEHOLDER)})", pattern)
    parts = [
        ("(?P<participant>[^/]+?)" if wildcard == _PLACEHOLDER else "[^/]*?") + re.escape(text)
        for wildcard, text in zip(rest[::2], rest[1::2], strict=True)
    ]
    middle = "".join(f"(?>{part})" for part in parts[:-1])
    return re.compile(f"(?:^|/){re.escape(start)}{middle}{''.join(parts[-1:])}$", re.IGNORECASE)


def likely(paths: Collection[str], matrices: bool) -> list[str]:
    """Return XCP-D's files if there are any, or else all those of the commonest format."""
    paths = [path for path in paths if suffix(path) and not _NOT_SCANS.search(path.rpartition("/")[2])]
    for ending in ("_relmat.tsv", "_timeseries.tsv")[:: 1 if matrices else -1]:
        if of_xcpd := [path for path in paths if path.endswith(ending)]:
            return of_xcpd
    if any(map(_FLATTENED.search, paths)):
        return list(filter(_FLATTENED.search, paths))
    counts = Counter(map(suffix, paths))
    formats = [ending for ending, _ in counts.most_common(2)]
    is_tied = len(formats) == 2 and counts[formats[0]] == counts[formats[1]] > 1
    return [path for path in paths if suffix(path) in formats[: 1 + is_tied]]


def _one_kind(paths: list[str], owners: list[str], *, is_named: bool) -> None:
    """A person's files may differ only in session and run, or as a pattern that names the ids allows."""
    shapes = [_shape(path, owner) for path, owner in zip(paths, owners, strict=True)]
    by_owner = defaultdict[str, set[str]](set)
    for path, owner, shape in zip(paths, owners, shapes, strict=True):
        # One person may be under a name of their own in each pipeline's folder.
        key = (
            owner
            if is_named or names.bids_subject(path)
            else next(iter(_LONG_NUMBER.findall(path.rpartition("/")[2])), owner)
        )
        by_owner[key].add(shape if names.bids_subject(path) or not is_named else "")
    kinds = {tuple(names.entities(path).get(entity) for entity in _KINDS) for path in paths}
    if len(kinds) > 1 or any(len(of_owner) > 1 for of_owner in by_owner.values()):
        counts = Counter(shapes)
        words = [set(re.split(r"[/_]", shape)) for shape in counts]
        differing = sorted(set.union(*words) - set.intersection(*words))
        example = json.dumps(counts.most_common(1)[0][0][-200:])
        raise InputError(
            f'The scans are of several kinds ({listed(differing, 8)}). Pick one, as "files": {example}.', at=_AT
        )


def _shape(path: str, owner: str) -> str:
    """Return a pattern for the files that differ from this one in participant, session and run alone."""
    shape = _WHOSE.sub("*", names.without_occasion(path, "*"))
    return re.sub(r"\*(?:[-_]?\*)+", "*", re.sub(rf"(?<![a-zA-Z0-9]){re.escape(owner)}(?![a-zA-Z0-9])", "*", shape))


def _without_summaries(paths: list[str]) -> list[str]:
    """Pass over what pipelines make of other scans: all runs joined, a shortened run, or everyone's matrices."""
    plain = set(paths)
    of_runs = {re.sub(r"_(run|dir)-[a-zA-Z0-9]+", "", path) for path in paths if re.search("_(run|dir)-", path)}
    has_people = any(_CONN.search(path) and "Subject" in path for path in paths)
    return [
        path
        for path in paths
        if path not in of_runs
        and not ((whole := _SHORTENED.sub("", path)) != path and whole in plain)
        and not (has_people and not ("Subject" in path and _CONN.search(path)))
    ]


def is_from_a_pipeline(path: str) -> bool:
    return path.endswith(("_relmat.tsv", "_timeseries.tsv")) or bool(_CONN.search(path))


def outliers_of(path: str, siblings: Collection[str]) -> str | None:
    """Return the file in which XCP-D lists the volumes of this run that it censored."""
    run, lists = list(map(names.entities(path).get, _OF_A_RUN)), (o for o in siblings if o.endswith("_outliers.tsv"))
    return next((other for other in lists if list(map(names.entities(other).get, _OF_A_RUN)) == run), None)
