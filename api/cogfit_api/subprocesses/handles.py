"""Passes an open file over a channel.

multiprocessing's own way waits to be acknowledged, which would hold up the API, and misread a subprocess's death.
"""

import socket

from cogfit_jobs.processes import Channel


def send(channel: Channel, handle: int) -> None:
    """The sender must keep the file open until the receiver has answered, or macOS may lose it on the way."""
    with socket.fromfd(channel.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as peer:
        socket.send_fds(peer, [b"."], [handle])


def receive(channel: Channel) -> int:
    with socket.fromfd(channel.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as peer:
        if not (handles := socket.recv_fds(peer, 1, 1)[1]):
            raise EOFError
    return handles[0]
