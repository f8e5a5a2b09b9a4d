"""Which of an archive's files are scans, and whose each is."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from cogfit_science.files.folder import shared_start
from cogfit_science.specs.errors import InputError, listed, quoted

_SUFFIXES = (".ptseries.nii", ".pconn.nii", ".1d", ".npy", ".npz", ".mat", ".tsv", ".csv", ".txt")
_NOT_SCANS = re.compile(
    r"readme|licen[sc]e|changes|^participants\.|phenotyp|confounds|motion|movement|outliers|coverage|_design|_qc"
    r"|dseg\.|atlas\.|labels\.|subjects?_?(ids?|list)",
    re.IGNORECASE,
)
_FLATTENED = re.compile(r"(^|/)netmats[^/]*\.txt$", re.IGNORECASE)
_IDS = re.compile(r"(subjects?_?(ids?|list)|(^|/)ids)[^/]*\.txt$", re.IGNORECASE)
_BIDS_SUBJECT = re.compile(r"(?:^|[/_])(sub-[a-z0-9]+)", re.IGNORECASE)
_RUN = re.compile(
    r"(?<![a-z0-9])((run|ses|session|rest)[-_]?\d+|ses-[a-z0-9]+|dir-[a-z]+|(?-i:LR|RL|AP|PA))(?![a-z0-9])", re.I
)
_SEPARATORS = re.compile(r"[/_.\s-]+")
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


def find_scans(paths: Collection[str], pattern: str | None, matrices: bool) -> Scans:
    """`matrices` picks XCP-D's matrices where it has time series too."""
    matcher = _matcher(pattern) if pattern else None
    if matcher:
        chosen = [path for path in paths if suffix(path) and matcher.search(path[-300:])]
    else:
        chosen = likely(paths, matrices) if len(paths) > 1 else list(paths)
    if not chosen:
        raise InputError(f"No scans were found among {listed(paths, 5)}.", at=_AT)

    if flattened := [path for path in chosen if _FLATTENED.search(path)]:
        ids = list(filter(_IDS.search, paths))
        if len(flattened) > 1 or len(ids) != 1:
            present = f"This has {listed(flattened + ids, 6)}"
            raise InputError(f"One netmats file must come with one list of subject ids. {present}.", at=_AT)
        return Scans({}, sorted({*paths} - {*flattened, *ids}), Flattened(flattened[0], ids[0]))

    for entity in ("seg", "atlas", "task", "space", "stat", "measure"):
        if len(values := {value for path in chosen for value in re.findall(f"_({entity}-[^_.]+)", path)}) > 1:
            example = f'"files": "*_{min(values)}_*{suffix(chosen[0])}"'
            raise InputError(
                f"The scans are of several kinds ({listed(sorted(values), 6)}). Pick one, as {example}.", at=_AT
            )
    if matcher and "participant" in matcher.groupindex:
        owners = [match["participant"] for path in chosen if (match := matcher.search(path[-300:]))]
    else:
        owners = _owners(chosen)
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
    if len(formats) == 2 and counts[formats[0]] == counts[formats[1]] > 1:
        endings = " and ".join(map(str, formats))
        raise InputError(f'Both {endings} files could be the scans. Pick one, as "files": "*{formats[0]}".', at=_AT)
    return [path for path in paths if suffix(path) == formats[0]]


def _owners(paths: list[str]) -> list[str]:
    """Name each path's participant: BIDS's subject, or else what tells the paths apart, but for runs and sessions."""
    if all(subjects := list(map(_BIDS_SUBJECT.findall, paths))):
        return [in_path[-1] for in_path in subjects]
    stems = (_RUN.sub("", path[: len(path) - len(suffix(path) or "")]) for path in paths)
    words = [tuple(filter(None, _SEPARATORS.split(stem))) for stem in stems]
    if len(set(words)) == 1:
        return [max(words[0][::-1], key=lambda word: sum(map(str.isdigit, word)), default="1")] * len(paths)
    shortest = min(map(len, words))
    before = min(shared_start(words), shortest - 1)
    after = min(shared_start([parts[::-1] for parts in words]), shortest - 1 - before)
    # A folder and the file in it often both carry the id.
    return ["_".join(dict.fromkeys(parts[max(before, 0) : len(parts) - max(after, 0)])) or "1" for parts in words]
