"""What is wrong with a user's spec or file, and where."""

import difflib
from collections.abc import Iterable, Sequence


class InputError(Exception):
    """A mistake that the user can mend. `at` is the path to a field of the request."""

    def __init__(
        self, message: str, *, at: Sequence[str | int] = (), row: int | None = None, column: str | None = None
    ) -> None:
        if row is not None:
            message = f"Row {row}{'' if column is None else ', column ' + quoted(column)}: {message}"
        super().__init__(message)
        self.pointer = json_pointer(at) if at else None
        self.row = row
        self.column = column

    def under(self, *path: str) -> InputError:
        """Returns this error, placed in a spec that is part of a larger body."""
        self.pointer = json_pointer(path) + (self.pointer or "")
        return self

    def within(self, file: str) -> InputError:
        """Returns this error, placed in one of an archive's files."""
        self.args = (f"In {file[-150:]!r}: {self}",)
        return self


def json_pointer(path: Iterable[str | int]) -> str:
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in path)


def quoted(value: object) -> str:
    """Shows a user's value, cut short and with its control characters spelled out."""
    return repr(value[:60] + "…" if isinstance(value, str) and len(value) > 60 else value)


def listed(values: Iterable[object], most: int = 20) -> str:
    values = list(values)
    more = f" and {len(values) - most} more" if len(values) > most else ""
    return ", ".join(map(quoted, values[:most])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def choices(wrong: str, allowed: Iterable[str]) -> str:
    """Says what to write instead of a name that does not exist."""
    by_folded = {name.casefold(): name for name in allowed}
    close = difflib.get_close_matches(wrong[:200].casefold(), by_folded, n=1)
    hint = f"Did you mean {quoted(by_folded[close[0]])}? " if close else ""
    return f"{hint}Choose from {listed(by_folded.values(), most=40)}."
