"""What commands and the supervisor say to each other, as lines of JSON.

supervisor   environment, api_socket, workers          The stack is ready.
command      request: serve, host, port, environment   Run an API on this port.
supervisor   url                                       That API is up.
command      request: withdraw                         End that API when this command leaves.
command      request: stop                             Stop, whoever is attached.
supervisor   stopped, requested                        Every part has ended, perhaps at such a request.
supervisor   error, is_usage                           The start, or a request, failed.
"""

import json
import socket
from contextlib import suppress
from typing import Any

from cogfit.errors import CogfitError, UsageError

Message = dict[str, Any]


def send(peer: socket.socket, message: Message) -> None:
    with suppress(OSError):  # It has left, which the next read will show.
        peer.sendall(json.dumps(message).encode() + b"\n")


def send_error(peer: socket.socket, error: Exception) -> None:
    send(peer, {"error": str(error), "is_usage": isinstance(error, UsageError)})


def receive(peer: socket.socket) -> Message | None:
    """Waits for a message, and raises it if it is an error. Returns None once the peer has hung up."""
    # Without a buffer, so that the next message stays where `select` can see it.
    with suppress(ConnectionResetError), peer.makefile("rb", buffering=0) as stream:
        if (line := stream.readline()).startswith(b"{") and line.endswith(b"\n"):
            message: Message = json.loads(line)
            if "error" in message:
                raise (UsageError if message.get("is_usage") else CogfitError)(message["error"])
            return message
    return None
