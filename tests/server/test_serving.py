"""`cogfit serve` outlasts the death of any one of its processes, and still stops when it is asked to."""

import os
import shlex
import shutil
import signal
import socket
import subprocess

import httpx
import pytest

from cogfit_server.home import Home
from tests.stack import EXAMPLE, Server, alive, cogfit, descendants, eventually, read_until, send, start
from tests.support.deployment import free_port


def answers(url):
    try:
        return httpx.get(f"{url}/readyz", timeout=30).status_code == 200
    except httpx.TransportError:
        return False


@pytest.mark.slow
def test_a_part_that_is_killed_during_the_first_start_is_started_again(home):
    with start(home, "serve", "--port", 0, "--workers", 1) as command:
        try:
            postgres, *_ = eventually(lambda: descendants(command, "--listen_addresses"))
            send(signal.SIGKILL, postgres, command)
            assert answers(read_until(command, r"Serving on (\S+)")[1])
        finally:
            command.send_signal(signal.SIGINT)
            command.communicate(timeout=60)


@pytest.mark.slow
@pytest.mark.also_spawned
def test_the_service_outlasts_its_api_its_supervisor_and_its_command(home):
    with Server(home, workers=1) as server, server.api() as api:
        dataset = api.dataset()
        expected = api.rows(api.fit(dataset, seed=1), "estimates")

        (victim,) = descendants(server.process, "public-api")[:1]
        send(signal.SIGKILL, victim, server.process)
        eventually(lambda: not alive([victim]))
        assert httpx.get(f"{server.url}/healthz", timeout=60).status_code == 200  # It waits, and is not refused.

        earlier = descendants(server.process)
        send(signal.SIGKILL, descendants(server.process, "supervisor")[0], server.process)
        read_until(server.process, "Starting")
        starting = eventually(lambda: descendants(server.process, "parts worker"))[0]
        assert (home / "sockets").readlink() == server.sockets.parent  # so that other commands carry on
        send(signal.SIGTERM, starting, server.process)  # Nor does a death during the restart end the service.
        assert read_until(server.process, r"Serving on (\S+)")[1] == server.url
        eventually(lambda: not alive(earlier))
        assert api.rows(api.fit(dataset, seed=1), "estimates") == expected

        processes = descendants(server.process)
        try:
            server.process.kill()
            server.process.wait()
            assert cogfit(home, "keys", "list").returncode == 0  # The last command to leave does not stop it.
            assert api.rows(api.fit(dataset, seed=1), "estimates") == expected
            with Server(home, workers=1, port=httpx.URL(server.url).port) as successor:
                assert answers(successor.url)
                assert "postgres" in [process.name() for process in alive(processes)]
            assert alive(processes) == []
        finally:
            cogfit(home, "stop")


@pytest.mark.slow
def test_a_second_serve_has_its_own_port_and_settings_and_stop_ends_all(home):
    with Server(home, workers=1) as first:
        with Server(home, workers=1, max_upload_bytes=100) as second, second.api() as limited, first.api() as api:
            assert (limited.upload(EXAMPLE).status_code, api.upload(EXAMPLE).status_code) == (413, 201)
            second.process.send_signal(signal.SIGHUP)
            assert second.process.wait(30) == 0
        assert (answers(first.url), answers(second.url)) == (True, False)

        taken = cogfit(home, "serve", "--port", httpx.URL(first.url).port)
        invalid = cogfit(home, "serve", "--port", 0, max_attempts="many")
        assert (taken.returncode, invalid.returncode) == (2, 2)
        assert "Cannot listen on" in taken.stderr
        assert "COGFIT_MAX_ATTEMPTS" in invalid.stderr

        processes = descendants(first.process)
        assert cogfit(home, "stop").returncode == 0
        assert alive(processes) == []
        assert first.process.wait(30) == 0
    assert cogfit(home, "stop").returncode == 0


def test_a_port_that_is_taken_is_refused_before_anything_starts(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cogfit(home, "serve", "--port", taken.getsockname()[1])
    assert (result.returncode, home.exists()) == (2, False)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_unit(home, tmp_path):
    (unit := tmp_path / "cogfit.service").write_text(cogfit(home.with_name('100% "a" lab'), "systemd").stdout)
    verdict = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (verdict.returncode, verdict.stderr) == (0, "")


@pytest.mark.slow
def test_the_units_commands_say_when_it_is_ready_and_stop_it_after_a_kill(home):
    """The test plays systemd's part."""
    text = cogfit(home, "systemd", "--port", port := free_port(), "--workers", 1).stdout
    unit = dict(line.split("=", 1) for line in text.splitlines() if "=" in line and line[0] != "#")
    assert (unit["Type"], unit["Restart"]) == ("notify", "always")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address := str(home.parent / "notify"))
        manager.settimeout(300)
        settings = dict(word.split("=", 1) for word in shlex.split(unit["Environment"])) | {"NOTIFY_SOCKET": address}
        with subprocess.Popen(shlex.split(unit["ExecStart"]), env=os.environ | settings) as service:
            try:
                assert manager.recv(100) == b"READY=1"
                assert answers(f"http://127.0.0.1:{port}")
                processes = descendants(service)
            finally:
                service.kill()
                subprocess.run(shlex.split(unit["ExecStop"].removeprefix("-")), env=os.environ | settings, check=True)
    assert alive(processes) == []
    assert not (home / "host").exists()


def test_a_long_log_is_moved_aside_while_it_is_written(home, monkeypatch):
    monkeypatch.setenv("COGFIT_HOME", str(home))
    home.mkdir()
    with Home().log.open("ab", buffering=0) as log:
        log.write(older := b"x" * (17 << 20))
        Home().rotate_log()
        log.write(b"newer")
        Home().rotate_log()
    assert [(home / name).read_bytes() for name in ("stack.log.1", "stack.log")] == [older, b"newer"]
