"""What one project can do to a service, by mistake or by sheer size, and a watch on what that does to another."""

import io
import socket
import time
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from threading import Event

import httpx
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

_SHEET = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006/relationships"


def repeating_parquet() -> bytes:
    """A million rows repeat one cell of 10,000 characters, in 5 kB."""
    column = pa.DictionaryArray.from_arrays(np.zeros(1_000_000, np.int32), ["x" * 10_000])
    pq.write_table(pa.table({"note": column}), sink := io.BytesIO(), store_schema=False)
    return sink.getvalue()


def repeating_workbook() -> bytes:
    """Every row of a sheet has the same shared string of 30,000 characters."""
    rows = "".join(f'<row r="{k}"><c r="A{k}" t="s"><v>0</v></c></row>' for k in range(1, 40_000))
    links = {"worksheet": "worksheets/sheet1.xml", "sharedStrings": "sharedStrings.xml"}
    related = "".join(f'<Relationship Id="{k}" Type="{_OFFICE}/{k}" Target="{path}"/>' for k, path in links.items())
    sheets = '<sheets><sheet name="data" sheetId="1" r:id="worksheet"/></sheets>'
    book = f'<Relationship Id="book" Type="{_OFFICE}/officeDocument" Target="xl/workbook.xml"/>'
    parts = {
        "_rels/.rels": f'<Relationships xmlns="{_PACKAGE}">{book}</Relationships>',
        "xl/workbook.xml": f'<workbook xmlns="{_SHEET}" xmlns:r="{_OFFICE}">{sheets}</workbook>',
        "xl/_rels/workbook.xml.rels": f'<Relationships xmlns="{_PACKAGE}">{related}</Relationships>',
        "xl/sharedStrings.xml": f'<sst xmlns="{_SHEET}"><si><t>{"x" * 30_000}</t></si></sst>',
        "xl/worksheets/sheet1.xml": f'<worksheet xmlns="{_SHEET}"><sheetData>{rows}</sheetData></worksheet>',
    }
    with zipfile.ZipFile(sink := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in parts.items():
            archive.writestr(path, content)
    return sink.getvalue()


def hollow_csv() -> bytes:
    """A thousand headers stand over rows of two cells."""
    return (",".join(f"c{k}" for k in range(1000)) + "\n" + "1,2\n" * 50_000).encode()


EXPANDING: dict[str, Callable[[], bytes]] = {
    "parquet": repeating_parquet,
    "xlsx": repeating_workbook,
    "csv": hollow_csv,
}


def many_trials(people: int, trials: int, seed: int = 0) -> bytes:
    """Makes a large CSV file quickly, of trials that follow no model."""
    rng, count = np.random.default_rng(seed), people * trials
    columns = {
        "participant": pa.array([f"p{k}" for k in range(people)]).take(np.arange(count) // trials),
        "trial": np.arange(count) % trials + 1,
        "condition": pa.array(["easy", "hard"]).take(rng.integers(0, 2, count)),
        "correct": (rng.random(count) < 0.8).astype(int),
        "rt": (0.3 + rng.lognormal(-0.7, 0.5, count)).round(3),
    }
    pyarrow.csv.write_csv(pa.table(columns), sink := io.BytesIO(), pyarrow.csv.WriteOptions(quoting_style="none"))
    return sink.getvalue()


def long_history(showings: int, items: int = 3) -> bytes:
    """One person practises a few items, each very often."""
    rng = np.random.default_rng(showings)
    rows = (
        f"p,i{k % items},{5 * k},{0.6 + rng.lognormal(-0.5, 0.4):.3f},{rng.random() < 0.85:d}"
        for k in range(items * showings)
    )
    return "\n".join(["participant,item,onset,rt,correct", *rows]).encode()


@contextmanager
def stalled_download(client: httpx.Client, path: str) -> Iterator[None]:
    """Asks for a file, and stops reading once its reply has begun."""
    with socket.create_connection((client.base_url.host, client.base_url.port), timeout=600) as connection:
        head = f"GET {path} HTTP/1.1\r\nHost: cogfit\r\nAuthorization: {client.headers['authorization']}\r\n\r\n"
        connection.sendall(head.encode())
        assert connection.recv(12) == b"HTTP/1.1 200"
        yield


@dataclass
class Strain:
    """These are the growth of the API's process and of all its processes, in MiB, and the times of a list."""

    growth: float = 0
    growth_in_all: float = 0
    list_seconds: list[float] = field(default_factory=list)


@contextmanager
def watched(api: psutil.Process, bystander: httpx.Client) -> Iterator[Strain]:
    """Follows the API's memory, while another project lists its jobs again and again."""

    def sizes() -> tuple[float, float]:
        private = 0
        for process in (api, *api.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                private += (memory := process.memory_info()).rss - memory.shared
        return api.memory_info().rss / 2**20, private / 2**20

    def watch_memory() -> None:
        while not done.wait(0.05):
            alone, in_all = sizes()
            strain.growth = max(strain.growth, alone - idle[0])
            strain.growth_in_all = max(strain.growth_in_all, in_all - idle[1])

    def keep_listing() -> None:
        while not (done.wait(0.1) and strain.list_seconds):
            start = time.perf_counter()
            bystander.get("/v1/jobs").raise_for_status()
            strain.list_seconds.append(time.perf_counter() - start)

    strain, done, idle = Strain(), Event(), sizes()
    with ThreadPoolExecutor(2) as pool:
        watchers = [pool.submit(watch_memory), pool.submit(keep_listing)]
        try:
            yield strain
        finally:
            done.set()
    for watcher in watchers:
        watcher.result()
