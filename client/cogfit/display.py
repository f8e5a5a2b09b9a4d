"""What the command line shows. Results go to standard output, and all else to standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


def printable(text: str) -> str:
    """Escapes control characters, since labels come from users' files and must not steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


@contextmanager
def progress(wanted: bool = True) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Shows a bar on a terminal or in a notebook, and elsewhere a line for each tenth of the job."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    console, shown, stage = Console(stderr=True), -1, None
    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    is_live = console.is_terminal or console.is_jupyter
    with Progress(*columns, console=console, disable=not (wanted and is_live)) as bar:
        task = bar.add_task("Queued")

        def update(job: dict[str, Any]) -> None:
            nonlocal shown, stage
            if wanted and stage != (stage := job["progress"].get("stage")) and stage:
                say(stage)
            done, total = job["progress"]["done"], max(job["progress"]["total"], 1)
            bar.update(task, completed=done, total=total, description=job["state"].capitalize())
            if wanted and not is_live and shown != (shown := 10 * done // total):
                say(f"Progress: {100 * done // total}%")

        yield update


def print_rows(rows: list[dict[str, Any]]) -> None:
    """Prints rows aligned on a terminal, and between tabs in a pipe."""
    if sys.stdout.isatty():
        return print_table(rows)
    for row in [*map(list, rows[:1]), *(row.values() for row in rows)]:
        print("\t".join(_cell(value).replace("\n", " ") for value in row))
    return None


def print_table(rows: list[dict[str, Any]]) -> None:
    """Prints aligned columns, with the labels before `parameter` on each fit's first row only."""
    if not rows:
        return
    names = list(rows[0])
    labels = names.index("parameter") if "parameter" in names and "rank" not in names else 0
    lines, previous = [list(map(printable, names))], None
    for row in rows:
        cells = [_cell(row[name]) for name in names]
        fit = cells[:labels]
        if fit == previous:
            cells[:labels] = [""] * labels
        elif previous:
            lines.append([""] * len(names))
        lines.append(cells)
        previous = fit
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    numeric = [any(isinstance(row[name], float) for row in rows) for name in names]
    layout = "  ".join(f"{{:{'>' if right else '<'}{w}}}" for right, w in zip(numeric, widths, strict=True))
    print("\n".join(layout.format(*line).rstrip() for line in lines))


def _cell(value: str | float | None) -> str:
    if isinstance(value, float):
        return f"{value:.1e}" if 0 < abs(value) < 0.0005 else f"{value:.3f}"  # A p-value is never 0.000.
    return "" if value is None else printable(str(value))
