"""Installs Postgres and Redis from conda-forge, once for each user."""

import asyncio
import fcntl
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from cogfit.errors import CogfitError
from cogfit_server.home import make_passable, shared_folder

POSTGRES_MAJOR = "18"
_MARK = "installed"


def servers() -> Path:
    return shared_folder() / f"servers-{POSTGRES_MAJOR}"


def are_installed() -> bool:
    return (servers() / _MARK).exists()


def ensure_servers(report: Callable[[str], None]) -> None:
    if are_installed():
        return
    make_passable(shared_folder())
    with (shared_folder() / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if are_installed():
            return
        report(f"First start: downloading Postgres and Redis (about 55 MB) into {servers()}")
        shutil.rmtree(servers(), ignore_errors=True)  # what an interrupted install left
        cache, umask = shared_folder() / "downloads", os.umask(0o022)  # the servers' account must run them
        try:
            asyncio.run(_install(cache))
        except Exception as error:  # rattler's errors share no base class
            raise CogfitError(
                f"Could not download Postgres and Redis from conda-forge: {error}\nTry again with a network "
                "connection, or set COGFIT_DATABASE_URL and COGFIT_BROKER_URL to servers of your own."
            ) from None
        finally:
            os.umask(umask)
            shutil.rmtree(cache, ignore_errors=True)
        (servers() / _MARK).touch()


async def _install(cache: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    records = await solve(
        ["conda-forge"],
        [f"postgresql {POSTGRES_MAJOR}.*", "redis-server"],
        gateway=Gateway(cache_dir=cache / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, servers(), cache_dir=cache / "packages", show_progress=True)


if __name__ == "__main__":  # as an image is built
    ensure_servers(print)
