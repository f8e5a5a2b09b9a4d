"""An archive of the Human Connectome Project's `WM_run*_TAB.txt` files, as one table of zero-back events."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

import pyarrow as pa

from cogfit_science.files import cells, names
from cogfit_science.files.archive import Archive
from cogfit_science.files.delimited import read_delimited
from cogfit_science.files.table import FILE, ROW, Dataset, ReadOptions
from cogfit_science.specs.errors import InputError, listed, quoted
from cogfit_science.trials.selection import ONE_PERSON

NEITHER_KEY = "other"

_NAME = re.compile(r"(?:(.+?)[_-])??(?:[37]T_)?(?:tfMRI_)?WM_run(\d{1,3})_TAB\.txt", re.IGNORECASE)
_HCP_FOLDER = re.compile(
    r"MNINonLinear|Results|[rt]fMRI_.*|unprocessed|[37]T|LINKED_DATA|EPRIME|WM|LR|RL|func|beh|ses-.*", re.IGNORECASE
)
_HCP_ID = re.compile(r"(?<!\d)\d{6}(?!\d)")
_LARGEST_FILE = 16 << 20

_PROCEDURE, _LOAD, _CATEGORY, _ITEM = "Procedure[Block]", "BlockType", "StimType", "Stimulus[Block]"
_TYPE, _KEY, _RT, _ONSET, _CUE_ONSET = "TargetType", "Stim.RESP", "Stim.RT", "Stim.OnsetTime", "CueTarget.OnsetTime"
_NEEDED = (_PROCEDURE, _LOAD, _CATEGORY, _ITEM, _TYPE, _KEY, _RT, _ONSET, _CUE_ONSET)
_KEYS = {"2": "target", "3": "nontarget"}
_AT = ("file",)


class _Event(NamedTuple):
    """One row of the table, as text."""

    kind: str
    onset: str = ""
    category: str = ""
    item: str = ""
    trial_type: str = ""
    response: str = ""
    rt: str = ""


_TWO_BACK, _OTHER = _Event("2-back"), _Event("other")


def is_task_file(path: str) -> bool:
    return bool(_NAME.fullmatch(path.rpartition("/")[2]))


def read_archive(archive: Archive, options: ReadOptions) -> Dataset:
    runs: dict[tuple[str, int], tuple[PurePosixPath, pa.Table]] = {}
    read = options = options.model_copy(update={"delimiter": options.delimiter or "\t"})
    for path in map(PurePosixPath, filter(is_task_file, archive.sizes)):
        (participant, run), text = _identify(path), archive.read(str(path), _LARGEST_FILE)
        try:
            dataset = read_delimited(text, options, only=_NEEDED)
            events, read = _events(dataset, participant, run), dataset.read
        except InputError as error:
            raise error.within(str(path)) from None
        # HCP ships each file twice, with the raw and with the processed scans.
        other, same = runs.setdefault((participant, run), (path, events))
        if not same.equals(events):
            both = f"{str(other)[-150:]!r} and {str(path)[-150:]!r}"
            advice = "Put each participant's files in a folder of their own."
            raise InputError(f"{both} differ, but both are run {run} of {quoted(participant)}. {advice}", at=_AT)
    ordered = (runs[key] for key in sorted(runs))
    tables = [events.append_column(FILE, pa.repeat(str(path), len(events))) for path, events in ordered]
    return Dataset(pa.concat_tables(tables).combine_chunks(), read.model_copy(update={"decimal": None}))


def _identify(path: PurePosixPath) -> tuple[str, int]:
    """The participant is BIDS's subject, the file name's prefix, a folder named as HCP's ids are, or the innermost."""
    named = _NAME.fullmatch(path.name)
    assert named
    if subject := names.bids_subject(str(path)):
        return subject, int(named[2])
    folders = [name for name in path.parent.parts if not _HCP_FOLDER.fullmatch(name)]
    label = named[1] or [ONE_PERSON, *folders, *filter(_HCP_ID.fullmatch, folders)][-1]
    return (_HCP_ID.findall(label) or [label])[-1], int(named[2])


def _events(dataset: Dataset, participant: str, run: int) -> pa.Table:
    if absent := [name for name in _NEEDED if name not in dataset.columns]:
        raise InputError(f"These columns of HCP's are missing: {listed(absent)}.", at=_AT)
    events: list[_Event] = []
    last_cue: int | None = None
    columns = (dataset.cells[name].to_pylist() for name in _NEEDED)
    for procedure, load, category, item, trial_type, key, rt, onset, cue_onset in zip(*columns, strict=True):
        procedure, load = procedure.casefold(), load.casefold()
        if procedure == "cue0backproc":
            event, last_cue = _Event("cue", cue_onset, category, item), len(events)
        elif procedure == "trialsproc" and load != "2-back":
            key = cells.folded(key)
            response = "" if key in cells.MISSING else _KEYS.get(key, NEITHER_KEY)
            event = _Event("stimulus" if load == "0-back" else load, onset, category, item, trial_type, response, rt)
            if last_cue is not None and cells.folded(events[last_cue].category) in cells.MISSING:
                events[last_cue] = events[last_cue]._replace(category=category)
        else:
            event = _TWO_BACK if procedure in ("cue2backproc", "trialsproc") else _OTHER
        events.append(event)
    whose = {"participant": [participant] * len(events), "session": [str(run)] * len(events)}
    fields = whose | dict(zip(_Event._fields, zip(*events, strict=True), strict=True))
    return pa.table({ROW: dataset.cells[ROW]} | {name: pa.array(field, pa.string()) for name, field in fields.items()})
