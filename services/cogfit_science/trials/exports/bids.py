"""BIDS keeps trials in `_events.tsv` and `_beh.tsv`, and people in `participants.tsv` and `phenotype/`.

A file's name gives its participant, session, run and task, which `trials/folder.py` makes into columns.
"""

import re

from cogfit_science.files import names
from cogfit_science.files.archive import Archive
from cogfit_science.trials.exports.program import Files, Program

_TRIALS = re.compile(r"_(events|beh)\.tsv(\.gz)?$")
_PEOPLE = re.compile(r"(^|/)(participants|phenotype/[^/]+)\.tsv$")
_NOT_RAW = re.compile(r"(^|/)(derivatives|sourcedata|code)/")


def _files(archive: Archive) -> Files | None:
    paths = [path for path in archive.sizes if _TRIALS.search(path) and names.bids_subject(path)]
    people = sorted(filter(_PEOPLE.search, archive.sizes), key=lambda path: ("phenotype/" in path, len(path)))
    return Files([path for path in paths if not _NOT_RAW.search(path)] or paths, tuple(people)) if paths else None


BIDS = Program("BIDS", recognises=lambda sheet: False, files=_files)
