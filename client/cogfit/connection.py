"""HTTP calls to a service, retried safely, in plain JSON."""

import hashlib
import io
import json
import re
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any, cast

import httpx

from cogfit.errors import CogfitError, UsageError, from_problem

Json = dict[str, Any]

ENDED = ("succeeded", "failed", "cancelled")
_AWAY = (502, 503, 504)
_WORTH_ASKING = 1 << 18  # A smaller file is sent as quickly as a question about it.


class Connection:
    def __init__(self, url: str, key: str, *, socket: Path | None = None, patience: float = 120) -> None:
        """With `socket`, requests go to that unix socket whatever the URL's host.

        Once the service has answered, an outage of up to `patience` seconds is ridden out.
        """
        if not re.fullmatch(r"https?://([\w.-]+|\[[\w:.]+])(:\d{1,5})?(/[!-~]*)?", url):
            raise UsageError(f"{url!r} is not the URL of a service, such as http://127.0.0.1:8000.")
        self.patience, self._has_answered = patience, False
        self.http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"},
            transport=httpx.HTTPTransport(uds=str(socket), verify=False) if socket else None,  # no TLS to load
            timeout=httpx.Timeout(900, connect=10),
        )

    def _send(self, method: str, path: str, *, stream: bool, **options: Any) -> httpx.Response:
        """A POST's retries all have one Idempotency-Key, so that it takes effect once."""
        request = self.http.build_request(method, path, **options)
        if method == "POST":
            request.headers.setdefault("Idempotency-Key", secrets.token_hex(16))
        pause, left = 0.05, self.patience
        while True:
            try:
                response = self.http.send(request, stream=stream)
                if response.status_code not in _AWAY or not (self._has_answered and left > 0):
                    self._has_answered = True
                    return response
                response.close()
            except httpx.TransportError:
                if not (self._has_answered and left > 0):
                    raise
            time.sleep(pause)
            pause, left = min(2 * pause, 2), left - pause

    @contextmanager
    def _response(self, method: str, path: str, *, stream: bool = True, **options: Any) -> Iterator[httpx.Response]:
        try:
            with closing(self._send(method, path, stream=stream, **options)) as response:
                if response.headers.get("content-type") == "application/problem+json":
                    raise from_problem(json.loads(response.read()))
                if not response.is_success:
                    raise CogfitError(f"{response.url} answered {response.status_code} {response.reason_phrase}.")
                yield response
        except httpx.TransportError as error:
            raise CogfitError(f"No answer from the service at {self.http.base_url}: {error}") from None

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        with self._response(method, path, stream=False, **options) as response:
            return response

    def get(self, path: str, **options: Any) -> Json:
        body: Json = self.request("GET", path, **options).json()
        return body

    def post(self, path: str, body: Json, headers: Json | None = None) -> Json:
        headers = {"Content-Type": "application/json", **(headers or {})}
        reply: Json = self.request("POST", path, content=_json(body), headers=headers).json()
        return reply

    def upload(self, path: Path, read: Json | None = None) -> Json:
        with readable(path) as file:
            return self.send(path.name, file, read)

    def send(self, name: str, file: IO[bytes], read: Json | None) -> Json:
        """Makes a dataset. A large file that the project has already is not sent again."""
        name = name.encode(errors="replace").decode()
        if file.seekable() and file.seek(0, io.SEEK_END) >= _WORTH_ASKING:
            file.seek(0)
            sha256 = hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()
            try:
                return self.post("/v1/datasets/copies", {"sha256": sha256, "name": name, "read": read or {}})
            except UsageError as error:
                if error.problem["status"] != 404:
                    raise
        form = {"files": {"file": (name, file)}, "data": {"read": _json(read or {})}}
        dataset: Json = self.request("POST", "/v1/datasets", **form).json()
        return dataset

    def submit(self, spec: Json, wait: float = 0) -> Json:
        return self.post("/v1/jobs", spec, {"Prefer": f"wait={wait}"})

    def submit_pipeline(self, spec: Json) -> dict[str, Json]:
        """Queues a job for each step, and returns them by name."""
        jobs: dict[str, Json] = self.post("/v1/pipelines", spec)["steps"]
        return jobs

    def wait(self, job: Json, on_progress: Callable[[Json], None] = lambda job: None) -> Json:
        """Returns the job once it has succeeded, and raises if it ends in any other way."""
        seconds = 0.25  # The end is told at once. Each look at the progress takes some time from the workers.
        while job["state"] not in ENDED:
            on_progress(job)
            job = self.get(job["links"]["self"], headers={"Prefer": f"wait={seconds}"})
            seconds = min(seconds + 0.125, 1)
        on_progress(job)
        if job["state"] != "succeeded":
            raise from_problem(job["error"]) if job["error"] else CogfitError("The job was cancelled.")
        return job

    def cancel(self, job: Json) -> Json:
        cancelled: Json = self.request("POST", f"{job['links']['self']}/cancel").json()
        return cancelled

    def items(self, path: str, **query: Any) -> Iterator[Json]:
        """Yields the items of a list, fetching page after page."""
        query = {name: value for name, value in query.items() if value is not None}
        while True:
            page = self.get(path, params=query)
            yield from page["items"]
            if page["next_cursor"] is None:
                return
            query["cursor"] = page["next_cursor"]

    def rows(self, job: Json, table: str, most: int | None = None) -> list[Json]:
        return list(islice(self.items(job["links"][table], limit=most or 10_000), most))

    def download(self, path: str, file: IO[bytes], **query: Any) -> None:
        with self._response("GET", path, params=query) as response:
            file.writelines(response.iter_bytes())

    def save(self, path: str, target: Path, **query: Any) -> None:
        """Downloads under another name at first, so that part of a file is never taken for the whole."""
        draft = target.with_name(f".{target.name}.partial")
        try:
            with draft.open("wb") as file:
                self.download(path, file, **query)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def readable(path: Path) -> IO[bytes]:
    try:
        return path.open("rb")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


def _json(value: object) -> str:
    """Encodes JSON, in which NumPy's and pandas' values become plain ones, and YAML's dates become text."""
    return json.dumps(value, default=lambda odd: odd.tolist() if hasattr(odd, "tolist") else str(odd))
