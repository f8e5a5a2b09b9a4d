"""What a user can see of a job, in a form that is the same for the release and for the current code."""

import hashlib
import json

_FIELDS = ("task", "state", "progress", "spec", "warnings", "tables", "figures", "files", "finished_at")


def digest(content):
    return hashlib.sha256(content if isinstance(content, bytes) else json.dumps(content).encode()).hexdigest()


def hashes(api, job, rendered):
    """Hashes a finished job's fields, provenance, tables and files, and the figures or report named in `rendered`."""
    path = job["links"]["self"]
    parts = [*(f"files/{name}" for name in job["files"]), *rendered]
    return {
        "job": digest({name: job[name] for name in _FIELDS}),
        "provenance": digest(api.get(f"{path}/provenance").raise_for_status().json()),
        **{f"tables/{name}": digest(api.rows(job, name)) for name in job["tables"]},
        **{part: digest(api.get(f"{path}/{part}").raise_for_status().content) for part in parts},
    }
