"""A home on a shared disk, on a shared machine, and through a logout."""

import json
import os
import pwd
import shlex
import signal
import subprocess
import uuid

import pytest

from cogfit_server.install import servers
from tests.stack import Server, alive, cogfit, descendants, eventually, in_namespaces, send

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.geteuid() != 0, reason="needs root")]


def another_host(name, home, folder):
    """Gives the prefix of a command on a host with its own name and boot, whose lock on the home is its own too."""
    (folder / "boot").write_text(str(uuid.uuid4()))
    (folder / "lock").touch()
    return in_namespaces(
        f"""hostname {name}
        mount --bind {folder}/boot /proc/sys/kernel/random/boot_id
        mount --bind {folder}/lock {shlex.quote(str(home / "stack.lock"))}""",
        "--uts",
    )


def test_a_home_belongs_to_one_host_at_a_time(home, tmp_path):
    with Server(home, workers=1) as first, first.api() as api:
        dataset, elsewhere = api.dataset(), another_host("node-b", home, tmp_path)
        for command in (["keys", "list"], ["stop", "--force"]):
            refusal = cogfit(home, *command, prefix=elsewhere)
            assert refusal.returncode == 1
            assert f"is in use on {os.uname().nodename}" in refusal.stderr
        assert api.get("/readyz").status_code == 200
        later = api.dataset(b"participant,rt,correct\n1,0.5,1\n")
    with Server(home, workers=1, prefix=elsewhere) as second, second.api() as api:
        assert {item["id"] for item in api.get("/v1/datasets").json()["items"]} == {dataset, later}


def test_a_silent_host_keeps_its_home_until_a_person_frees_it_and_then_stops(home, tmp_path):
    with Server(home, workers=1) as first:
        elsewhere, processes = another_host("node-b", home, tmp_path), descendants(first.process)
        supervisor = descendants(first.process, "supervisor")[0]
        send(signal.SIGSTOP, supervisor, first.process)
        try:
            assert "cogfit stop --force" in cogfit(home, "keys", "list", prefix=elsewhere).stderr
            assert cogfit(home, "stop", "--force", prefix=elsewhere).returncode == 0
        finally:
            send(signal.SIGCONT, supervisor, first.process)
        assert first.process.wait(60) == 1
        assert "was taken from this host" in first.process.stderr.read()
        eventually(lambda: not alive(processes))
    assert "checkpoint starting: shutdown" not in (home / "stack.log").read_text()


def test_after_a_reboot_a_home_of_the_release_opens_and_is_closed_to_nobody(home):
    """The release ran its servers as nobody, and a power cut leaves a claim behind."""
    with Server(home, workers=1) as first, first.api() as api:
        dataset, claim = api.dataset(), json.loads((home / "host").read_text())
    (home / "host").write_text(json.dumps(claim | {"boot": "an earlier one"}))
    nobody = pwd.getpwnam("nobody")
    subprocess.run(["chown", "-R", f"{nobody.pw_uid}:{nobody.pw_gid}", home / "postgres"], check=True)

    with Server(home, workers=1) as second, second.api() as api:
        assert api.get(f"/v1/datasets/{dataset}").status_code == 200
        assert nobody.pw_uid not in {process.uids().real for process in descendants(second.process)}
        for command in (
            [servers() / "bin/psql", f"--host={second.sockets}", "--username=cogfit", "postgres", "--command=SELECT 1"],
            [servers() / "bin/redis-cli", "-e", "-s", second.sockets / "redis", "ping"],
            ["cat", home / "postgres/PG_VERSION"],
        ):
            account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            attempt = subprocess.run(command, cwd="/", capture_output=True, text=True, **account)
            assert "Permission denied" in attempt.stderr


def test_the_stack_outlasts_a_logout(home):
    """At a logout, systemd removes a user's shared memory. Here that happens in namespaces of the stack's own."""
    apart = in_namespaces("mount -t tmpfs tmpfs /dev/shm", "--ipc")
    with Server(home, workers=1, prefix=apart) as server, server.api() as api:
        assert os.readlink(f"/proc/{server.process.pid}/ns/ipc") != os.readlink("/proc/self/ns/ipc")  # noqa: PTH115
        inside = ["nsenter", f"--target={server.process.pid}", "--mount", "--ipc"]
        subprocess.run([*inside, "sh", "-ec", "ipcrm --all; find /dev/shm -mindepth 1 -delete"], check=True)
        with server.new_project() as newcomer:  # by a new connection
            assert len(newcomer.rows(newcomer.fit(newcomer.dataset()), "fits")) == 4
        assert api.get("/readyz").status_code == 200
