"""Fixtures for the tests that go through a daemon."""

import subprocess
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))
sys.path.insert(0, str(Path(__file__).parents[1] / "client/python"))

import harness


def pytest_report_header():
    try:
        return f"device: {harness.device_status()['device']['name']}"
    except Exception as error:
        return f"device: none ({error})"


def show_log(text):
    """pytest shows it only if the test has failed."""
    print(f"The daemon's log ends:\n{text[-4000:]}")


@pytest.fixture(scope="session")
def shared():
    return harness.require_shared()


@pytest.fixture(scope="session")
def session_daemon():
    with harness.Daemon() as running:
        yield running


@pytest.fixture
def daemon(session_daemon):
    """The daemon that all tests share. A sanitizer report fails the test that caused it."""
    if session_daemon.process.poll() is not None:
        session_daemon.start()
    logged = len(session_daemon.log())
    yield session_daemon
    show_log(session_daemon.log()[logged:])
    session_daemon.check_log()
    assert session_daemon.process.poll() is None, f"the daemon died:\n{session_daemon.log()}"


@pytest.fixture
def client(daemon):
    with daemon.connect() as connected:
        yield connected


@pytest.fixture
def start_daemon():
    """start_daemon(*args, env=None, cache_dir=None) gives a daemon for this test alone."""
    started = []

    def start(*args, **options):
        started.append(harness.Daemon(*args, **options))
        return started[-1]

    yield start
    for running in started:
        running.stop()
        show_log(running.log())
    for running in started:
        running.close()


@pytest.fixture
def armclctl(daemon):
    """Runs the command line with ARMCLD_SOCKET naming the shared daemon. `env` adds variables."""

    def run(*args, env=None, **options):
        options = {"capture_output": True, "text": True, "timeout": harness.TIMEOUT, **options}
        environment = harness.environment({"ARMCLD_SOCKET": daemon.socket, **(env or {})})
        command = [harness.BUILD / "client/armclctl", *map(str, args)]
        done = subprocess.run(
            command, env=environment, check=options.pop("check", False), **options
        )
        harness.check_sanitizers(str(done.stderr))
        return done

    return run


@pytest.fixture
def untested_cache(tmp_path):
    """A cache of the test's own, with the shared one's programs but not its passes."""
    (tmp_path / "cache/v1").mkdir(parents=True)
    for entry in harness.CACHE.glob("v1/*.entry"):
        if entry.stat().st_size > 1024:
            (tmp_path / "cache/v1" / entry.name).symlink_to(entry)
    return tmp_path / "cache"
