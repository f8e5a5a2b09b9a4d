"""What the paths of a study's files say: whose each file is, and of which session, run and kind."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

_ENTITY = re.compile(r"(?:^|(?<=[/_]))([a-z]+)-([a-z0-9+]+)(?=$|[/_.])", re.IGNORECASE)
_BIDS_SUBJECT = re.compile(r"(?:^|[/_])(sub-[a-z0-9]+)", re.IGNORECASE)
_APART = r"(?:(?<![a-z0-9])|(?<=\d)(?=[a-z]))(?:{})(?![a-z0-9])"
_SESSION = re.compile(_APART.format(r"(?:session|sess|ses|day|visit)[-_ ]?(\d+)|ses-([a-z0-9]+)"), re.IGNORECASE)
_RUN = re.compile(_APART.format(r"(?:run|block|rest)[-_ ]?(\d+)|dir-([a-z]+)|(?-i:(LR|RL|AP|PA))"), re.IGNORECASE)
_NUMBERED = re.compile(r"(?:s|p|pp|vp|id|sub|subj|subject|participant)[-_ ]?\d+|sub-[a-z0-9]+", re.IGNORECASE)
_WORD = re.compile(rf"(?:{_NUMBERED.pattern})(?![a-z0-9])|[^/_.\s-]+", re.IGNORECASE)
_EXTENSION = re.compile(r"(\.(ptseries|pconn))?\.\w{1,8}(\.(gz|bz2|xz))?$", re.IGNORECASE)
_COPY = re.compile(r" ?\(\d+\)$|[ _-]+(copy|kopie|copie|backup)( ?\d+)?$|^copy of ", re.IGNORECASE)


class Origin(NamedTuple):
    """A field is empty where the path does not say."""

    participant: str
    session: str
    run: str
    part: str
    """This is whatever else tells one participant's files apart, such as a task or a pipeline."""


def stem(path: str) -> str:
    return _EXTENSION.sub("", path)


def original_name(path: str) -> str:
    """Return a file's name without the marks that a file manager gives a copy."""
    return _COPY.sub("", stem(path).rpartition("/")[2])


def bids_subject(path: str) -> str | None:
    return next(reversed(_BIDS_SUBJECT.findall(path)), None)


def entities(path: str) -> dict[str, str]:
    """Return BIDS's pairs, such as `task-rest`, from a path's name and from its folders of subject and session."""
    folders, _, name = path.rpartition("/")
    return {key: value for key, value in _ENTITY.findall(folders) if key in ("sub", "ses")} | dict(
        _ENTITY.findall(name)
    )


def without_occasion(path: str, mark: str) -> str:
    return _RUN.sub(mark, _SESSION.sub(mark, path))


def origins(paths: Sequence[str]) -> list[Origin]:
    """The participant is BIDS's subject, or else what tells the paths apart, but for their sessions and runs."""
    words = [tuple(_WORD.findall(without_occasion(stem(path), "_"))) for path in paths]
    subjects = list(map(bids_subject, paths))
    if all(subjects):
        owners = list(map(str, subjects))
        parts = [tuple(word for word in of_path if word != owner) for of_path, owner in zip(words, owners, strict=True)]
    else:
        owners, parts = _owners(words)
    in_all = {word for word, count in Counter(w for part in parts for w in set(part)).items() if count == len(paths)}
    return [
        Origin(owner[-200:], _mark(_SESSION, path), _mark(_RUN, path), "_".join(w for w in part if w not in in_all))
        for path, owner, part in zip(paths, owners, parts, strict=True)
    ]


def _mark(pattern: re.Pattern[str], path: str) -> str:
    return "_".join(dict.fromkeys(match[match.lastindex or 0] for match in pattern.finditer(stem(path))))


def _owners(words: list[tuple[str, ...]]) -> tuple[list[str], list[tuple[str, ...]]]:
    """Split each path's words into its participant, and what follows an id that several paths have."""
    no_parts = [()] * len(words)
    if len(set(words)) == 1:
        return [max(words[0][::-1], key=lambda word: sum(map(str.isdigit, word)), default="1")] * len(words), [
            *no_parts
        ]
    shortest = min(map(len, words))
    before = max(min(shared_start(words), shortest - 1), 0)
    ends = [next((k + 1 for k in range(before, len(path)) if _NUMBERED.fullmatch(path[k])), 0) for path in words]
    heads = [path[before:end] for path, end in zip(words, ends, strict=True)]
    if all(ends) and len(set(heads)) < len(set(words)):
        parts = [tuple(w for w in path[end:] if w != path[end - 1]) for path, end in zip(words, ends, strict=True)]
        return list(map("_".join, heads)), parts
    after = max(min(shared_start([path[::-1] for path in words]), shortest - 1 - before), 0)
    # A folder and the file in it often both carry the id.
    return ["_".join(dict.fromkeys(path[before : len(path) - after])) or "1" for path in words], [*no_parts]


def labels(paths: Sequence[str]) -> list[str]:
    """Return each path without its extension, and without the folders and the name that all share."""
    splits = [tuple(stem(path).split("/")) for path in paths]
    if len(paths) == 1:
        return [splits[0][-1]]
    first, last = shared_start(splits), shared_start([parts[::-1] for parts in splits])
    return ["/".join(parts[first : len(parts) - last] or parts)[-200:] for parts in splits]


def shared_start(splits: list[tuple[str, ...]]) -> int:
    """Count the parts with which all these split paths begin."""
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*splits, strict=False))))
