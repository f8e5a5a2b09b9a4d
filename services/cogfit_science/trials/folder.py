"""A folder of files as one study: which files are trials, whose each is, and which describe the people."""

import re
from collections import defaultdict
from fnmatch import fnmatchcase

from cogfit_science.files import cells, names
from cogfit_science.files.archive import Archive
from cogfit_science.files.stack import stack
from cogfit_science.files.table import SOURCE_PARTICIPANT, Annex, Dataset, ReadOptions
from cogfit_science.files.table_files import read_table
from cogfit_science.files.text import LARGEST_TABLE
from cogfit_science.files.tidy import NoRowsError
from cogfit_science.specs.errors import InputError, counted, listed
from cogfit_science.trials import people_files
from cogfit_science.trials.exports.program import Files
from cogfit_science.trials.exports.registry import PROGRAMS

# Of files that differ only in these, the first is read: programs save one run in several formats.
_FORMATS = "csv tsv iqdat parquet sav zsav xlsx xls rds rda rdata jsonl ndjson txt dat json mat"
_SUFFIXES = [f".{suffix}{compressed}" for suffix in _FORMATS.split() for compressed in ("", ".gz", ".bz2", ".xz")]
_NOTES = re.compile(r"(^|/)(~\$|readme|licen[sc]e|changes|dataset_description|metadata\.)[^/]*$", re.IGNORECASE)
_PROGRAMS_AND_MEDIA = re.compile(
    r"\.(py|r|rmd|m|js|html?|css|md|pdf|docx?|png|jpe?g|gif|bmp|wav|mp[34]|psydat|edat\d?|nii|np[yz]|1d|zip)(\.gz)?$",
    re.IGNORECASE,
)
_MEASURE = re.compile(r"(^|[\W_])(acc|accuracy|correct|corr|duration)($|[\W_])", re.IGNORECASE)
_MOST_SHOWN = 3


def of_a_program(archive: Archive) -> Files | None:
    return next(filter(None, (program.files(archive) for program in PROGRAMS if program.files)), None)


def find_files(archive: Archive, options: ReadOptions) -> Files:
    """Return the files that the option `files` picks, or else those that could be tables."""
    known = of_a_program(archive)
    if options.files:
        pattern = options.files.lower()
        if paths := [path for path in archive.sizes if any(fnmatchcase(path.lower(), x + pattern) for x in ("", "*/"))]:
            return known._replace(trials=paths) if known else Files(paths)
        raise InputError(f"No file matches. The archive has {listed(archive.sizes, 5)}.", at=("read", "files"))
    if known:
        return known
    paths = [path for path in archive.sizes if not _NOTES.search(path) and not _PROGRAMS_AND_MEDIA.search(path)]
    by_stem: dict[str, str] = {}
    for suffix in _SUFFIXES:
        for path in paths:
            if path.lower().endswith(suffix):
                by_stem.setdefault(path[: -len(suffix)], path)
    # Labs have extensions of their own, which count where they are not logs beside the usual files.
    others = defaultdict[str, list[str]](list)
    for path in paths:
        if names.stem(path) not in by_stem:
            others[path.removeprefix(names.stem(path))].append(path)
    commonest = max(others.values(), key=len, default=[])
    return Files(sorted([*by_stem.values(), *(commonest if len(commonest) > len(by_stem) else [])]))


def read_folder(archive: Archive, files: Files, options: ReadOptions) -> Dataset:
    if sum(map(archive.sizes.__getitem__, files.trials)) > LARGEST_TABLE:
        raise InputError(f"An archive's tables may have {LARGEST_TABLE >> 30} GiB together.", at=("file",))
    copies = {copy for copy, first in archive.copies(files.trials).items() if _is_one_name(copy, first)}
    paths = [path for path in files.trials if path not in copies]
    named = options.model_copy(update={"names": options.names or files.names})
    tables = {path: _read(archive, path, named) for path in paths}
    trials = paths if options.files else _of_trials(archive, tables)
    for path in trials:
        if isinstance(error := tables[path], InputError) and not isinstance(error, NoRowsError):
            raise error.within(path)

    # Where two tables of people have a column of one name, the first has its way, which in BIDS is participants.tsv.
    beside = {path: _read(archive, path, ReadOptions()) for path in files.people}
    beside |= {path: tables[path] for path in sorted(tables.keys() - set(trials))}
    people, of_people = people_files.merge({path: t for path, t in beside.items() if isinstance(t, Dataset)})
    warnings = [
        f"{counted(len(left_out), 'file')} left out as {what} ({listed(sorted(left_out), _MOST_SHOWN)})."
        for what, left_out in (("copies of others", copies), ("not trials", beside.keys() - of_people))
        if left_out
    ]
    by_path = {path: table if isinstance(table := tables[path], Dataset) else None for path in trials}
    added, parts = _from_names(
        trials, {name.casefold() for table in by_path.values() if table for name in table.columns}
    )
    return stack(by_path, added).with_annex(Annex(people=people, parts=parts, warnings=warnings))


def _is_one_name(copy: str, first: str) -> bool:
    """Different people's files may be equal by chance, if they hold only a schedule or a few scores."""
    name, in_one_folder = names.original_name(first), copy.rpartition("/")[0] == first.rpartition("/")[0]
    return names.original_name(copy) == name and (in_one_folder or any(map(str.isdigit, name)))


def _read(archive: Archive, path: str, options: ReadOptions) -> Dataset | InputError:
    content = archive.read(path, LARGEST_TABLE)
    try:
        return read_table(content, options)
    except InputError as error:
        return error


def _of_trials(archive: Archive, tables: dict[str, Dataset | InputError]) -> list[str]:
    """Pass over the tables of people, of stimuli and of means, and whatever else is no table."""
    readable = {path: table for path, table in tables.items() if isinstance(table, Dataset)}
    trials = {path: table for path, table in readable.items() if not people_files.has_a_row_each(table)}
    for has_responses in (cells.names_an_rt, _MEASURE.search):
        if measured := {path: table for path, table in trials.items() if any(map(has_responses, table.columns))}:
            trials = measured
            break
    if not trials:
        return list(tables)
    layouts = {frozenset(map(str.casefold, table.columns)) for table in trials.values()}
    extensions = {path.removeprefix(names.stem(path)) for path in trials}
    has_names = any(table.read.header_row != 0 for table in trials.values())

    def is_trials(path: str, table: Dataset | InputError) -> bool:
        if isinstance(table, Dataset):  # A run that was cut short may have one row.
            return path in trials or frozenset(map(str.casefold, table.columns)) in layouts
        # A file like the others that cannot be read must not go unnoticed.
        is_alike = path.removeprefix(names.stem(path)) in extensions
        return is_alike and (not has_names or not archive.sizes[path] or not _is_prose(archive, path))

    return [path for path, table in tables.items() if is_trials(path, table)]


def _is_prose(archive: Archive, path: str) -> bool:
    with archive.open(path) as file:
        start = file.read(2000).replace(b"\0", b"").decode("latin-1")
    return start.replace("\n", "").replace("\r", "").replace("\t", "").isprintable() and not (
        cells.names_an_rt(start) or _MEASURE.search(start)
    )


def _from_names(paths: list[str], taken: set[str]) -> tuple[dict[str, list[str]], list[str]]:
    """Return the columns that the files' names give, and which of them may tell tasks apart."""
    origins = names.origins(paths)
    owners = [origin.participant for origin in origins]
    is_bids = all(map(names.bids_subject, paths))
    # Names such as run1 and run2 say nothing of whose the runs are.
    is_nameless = len(set(owners)) == 1 and (owners[0] == "1" or not any(map(str.isdigit, owners[0])))
    if not is_bids and (len(set(owners)) == len(paths) or is_nameless):
        return {}, []
    tasks = [names.entities(path).get("task", "") for path in paths]
    columns = {
        "participant" if is_bids and "participant" not in taken else SOURCE_PARTICIPANT: owners,
        "session": [origin.session for origin in origins],
        "run": [origin.run for origin in origins],
        **({"task": tasks} if any(tasks) else {"part": [origin.part for origin in origins]}),
    }
    added = {
        f"source_{name}" if name in taken or name == "part" else name: texts
        for name, texts in columns.items()
        if any(texts)
    }
    return added, [name for name in added if name.endswith(("task", "part"))]
