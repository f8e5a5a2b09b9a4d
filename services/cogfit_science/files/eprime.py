"""E-Prime's text logs, which have a frame of named values for each trial, block and session."""

import re

from cogfit_science.files.records import Record, from_records
from cogfit_science.files.table import Dataset, ReadOptions


def is_eprime(text: str) -> bool:
    return bool(re.match(r"\s*\*\*\* Header Start", text))


def export_header(records: list[list[str]]) -> int | None:
    """Find the names in an export of E-DataAid's, which puts rows of types, roles and levels above them."""
    filled = [index for index, record in enumerate(records[:20]) if any(record)]
    for index, header in zip(filled[:4], filled[2:], strict=False):
        if "VARIABLE" in records[index] and {"EXPNAME", "SUBJECT", "LOG_LEVEL"} & set(records[index]):
            return header
    return None


def read_eprime(text: str, options: ReadOptions) -> Dataset:
    """A frame is logged when it ends, so a block's comes after its trials', and hands its values down to them."""
    header: Record = {}
    rows, depths = list[Record](), list[int]()
    frame, level = header, 1
    for line in map(str.strip, text.split("\n")):
        key, colon, value = line.partition(":")
        if line == "*** LogFrame Start ***":
            frame = {}
        elif line == "*** LogFrame End ***":
            first = len(rows)
            while first and depths[first - 1] > level:
                first -= 1
                rows[first], depths[first] = frame | rows[first], level
            if first == len(rows):
                rows.append(frame)
                depths.append(level)
        elif key == "Level" and value.strip().isdecimal():
            level = int(value)
        elif colon and key != "LevelName":
            frame[key] = value.strip()
    return from_records([header | row for row in rows], options)
