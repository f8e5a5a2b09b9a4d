"""Which of an archive's files are scans, and whose each is."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import takewhile
from typing import NamedTuple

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


class Scans(NamedTuple):
    files: dict[str, list[str]]
    """Each participant's."""
    passed_over: list[str]
    flattened: tuple[str, str] | None = None
    """Or else: a file with everyone's matrix, a row each, and the file of their ids."""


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
            found = f"This has {listed(flattened + ids, 6)}"
            raise InputError(f"One netmats file must come with one list of subject ids. {found}.", at=_AT)
        return Scans({}, sorted({*paths} - {*flattened, *ids}), (flattened[0], ids[0]))

    for entity in ("seg", "atlas", "task", "space", "stat", "measure"):
        if len(values := {found for path in chosen for found in re.findall(f"_({entity}-[^_.]+)", path)}) > 1:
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
    """XCP-D's own kind of file, if there is any; or else all those of the commonest format."""
    paths = [path for path in paths if suffix(path) and not _NOT_SCANS.search(path.rpartition("/")[2])]
    for ending in ("_relmat.tsv", "_timeseries.tsv")[:: 1 if matrices else -1]:
        if found := [path for path in paths if path.endswith(ending)]:
            return found
    if any(map(_FLATTENED.search, paths)):
        return list(filter(_FLATTENED.search, paths))
    formats = Counter(map(suffix, paths)).most_common(2)
    if len(formats) == 2 and formats[0][1] == formats[1][1] > 1:
        endings = " and ".join(str(ending) for ending, _ in formats)
        raise InputError(f'Both {endings} files could be the scans. Pick one, as "files": "*{formats[0][0]}".', at=_AT)
    return [path for path in paths if suffix(path) == formats[0][0]]


def _shared_start(words: list[tuple[str, ...]]) -> int:
    return len(list(takewhile(lambda place: len(set(place)) == 1, zip(*words, strict=False))))


def _owners(paths: list[str]) -> list[str]:
    """BIDS's subject; or else what tells the paths apart, once the marks of runs and sessions are taken out."""
    if all(subjects := list(map(_BIDS_SUBJECT.findall, paths))):
        return [found[-1] for found in subjects]
    stems = (_RUN.sub("", path[: len(path) - len(suffix(path) or "")]) for path in paths)
    words = [tuple(filter(None, _SEPARATORS.split(stem))) for stem in stems]
    if len(set(words)) == 1:
        return [max(words[0][::-1], key=lambda word: sum(map(str.isdigit, word)), default="1")] * len(paths)
    shortest = min(map(len, words))
    before = min(_shared_start(words), shortest - 1)
    after = min(_shared_start([own[::-1] for own in words]), shortest - 1 - before)
    # A folder and the file in it often both carry the id.
    return ["_".join(dict.fromkeys(own[max(before, 0) : len(own) - max(after, 0)])) or "1" for own in words]
