"""A systemd unit for `cogfit serve`, and the word to systemd that it is up."""

import os
import socket
import sys
from contextlib import suppress
from pathlib import Path

from cogfit_server.account import is_root
from cogfit_server.home import Home

_UNIT = """\
[Unit]
Description=cogfit
After=network.target remote-fs.target
StartLimitIntervalSec=0

[Service]
Type=notify
Environment={home_setting}
# Settings go in this file, as lines of COGFIT_NAME=VALUE.
EnvironmentFile=-{settings_file}
ExecStart={serve}
# This stops the workers before Postgres, so that they can hand their work back.
ExecStop=-{stop}
KillMode=mixed
Restart=always
RestartSec=2
# A job that runs out of memory must fail alone.
OOMPolicy=continue
# The first start downloads the servers and compiles the default model.
TimeoutStartSec=20min
# Do not add PrivateTmp: other commands reach this stack through sockets in /tmp.

[Install]
WantedBy={target}
"""


def unit(host: str, port: int, workers: int | None) -> str:
    """Writes a unit for this installation, account and home: a system unit for root, and otherwise a user's."""
    home, program = Home().path, _quoted(str(Path(sys.argv[0]).absolute()))
    options = [f"--host={host}", f"--port={port}", *([f"--workers={workers}"] if workers else [])]
    return _UNIT.format(
        home_setting=_quoted(f"COGFIT_HOME={home}"),
        settings_file=str(home / "settings.env").replace("%", "%%"),
        serve=" ".join([program, "serve", *map(_quoted, options)]),
        stop=f"{program} stop",
        target="multi-user.target" if is_root() else "default.target",
    )


def _quoted(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"' if set(word) & set(" \t'\"\\") else escaped


def notify_ready() -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.sendto(b"READY=1", "\0" + address[1:] if address.startswith("@") else address)
