"""Finding the device, and the program cache through damage and hostile folders."""

import fcntl
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from serving import assert_runs, config_file, mounted, send_prepare, transposer, worker_of

import armcld
import harness
from harness.layer import layer

slow = pytest.mark.slow


def serve(daemon):
    """The status after a checked run."""
    with daemon.connect() as client:
        assert_runs(client.prepare(transposer()))
        status = client.status()
    assert status["device"]["worker_restarts"] == 0
    return status


def entries(cache):
    return sorted(cache.glob("v1/*.entry"))


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    with harness.Daemon(cache_dir=cache) as daemon:
        assert serve(daemon)["programs_compiled"] == 1
    return cache


@pytest.fixture
def cache(filled, tmp_path):
    return Path(shutil.copytree(filled, tmp_path / "cache"))


def list_devices(**variables):
    command = [harness.BUILD / "daemon/armcld", "--list-devices"]
    environment = harness.environment(variables)
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_selectors(start_daemon):
    device = harness.device_status()["device"]
    line = next(line for line in list_devices().stdout.splitlines() if device["name"] in line)
    for selector in (line.partition(":")[0], device["type"].upper(), device["name"].swapcase()[1:]):
        with start_daemon(device=selector).connect() as client:
            assert harness.daemon.wait_for_device(client)["device"]["name"] == device["name"]


def test_a_selector_that_matches_nothing_lists_the_devices(start_daemon):
    daemon = start_daemon(device="abacus", wait=False)
    assert daemon.process.wait(harness.TIMEOUT) != 0
    assert "'abacus'" in daemon.log()
    assert harness.device_status()["device"]["name"] in daemon.log()


def test_without_a_driver_it_says_what_to_install(tmp_path):
    done = list_devices(OCL_ICD_VENDORS=tmp_path, OCL_ICD_FILENAMES=None)
    assert done.returncode != 0
    assert "pocl-opencl-icd" in done.stderr


def test_programs_are_kept_in_memory_and_on_disk(start_daemon, cache):
    daemon = start_daemon(cache_dir=cache)
    serve(daemon)
    status = serve(daemon)
    assert (status["programs_compiled"], status["cache"]["programs_loaded"]) == (0, 1)
    assert status["cache"]["bytes"] == sum(entry.stat().st_size for entry in entries(cache))


def flip(entry, at):
    data = bytearray(entry.read_bytes())
    data[at] ^= 1
    entry.write_bytes(data)


DAMAGE = {
    "truncated": lambda entry: os.truncate(entry, entry.stat().st_size // 2),
    "flipped": lambda entry: flip(entry, entry.stat().st_size // 2),
    "another version": lambda entry: flip(entry, 8),
    "empty": lambda entry: entry.write_bytes(b""),
    "fifo": lambda entry: (entry.unlink(), os.mkfifo(entry)),
}


@pytest.mark.parametrize(
    "damage", [pytest.param(name, marks=() if name == "flipped" else slow) for name in DAMAGE]
)
def test_a_damaged_entry_is_rebuilt(start_daemon, cache, damage):
    for entry in entries(cache):
        DAMAGE[damage](entry)
    assert serve(start_daemon(cache_dir=cache))["programs_compiled"] == 1
    assert serve(start_daemon(cache_dir=cache))["programs_compiled"] == 0


def test_another_driver_version_has_its_own_entries(start_daemon, cache):
    assert serve(start_daemon(cache_dir=cache, env=layer(driver="99")))["programs_compiled"] == 1
    assert serve(start_daemon(cache_dir=cache))["programs_compiled"] == 0


def test_the_drivers_own_files_are_never_used_again(start_daemon, cache, tmp_path):
    first = start_daemon(cache_dir=cache, env={"TMPDIR": tmp_path})
    serve(first)
    (folder,) = tmp_path.glob("armcld-driver-*")
    lock = os.open(folder, os.O_RDONLY)
    first.stop(signal.SIGKILL)
    # The worker holds this until its last thread has left the driver.
    fcntl.flock(lock, fcntl.LOCK_EX)
    os.close(lock)
    for file in folder.rglob("*"):
        if file.is_file():
            file.write_bytes(b"damaged")
    second = start_daemon(cache_dir=cache, env={"TMPDIR": tmp_path})
    assert serve(second)["programs_compiled"] == 0
    second.stop()
    assert not list(tmp_path.glob("armcld-driver-*"))


def test_the_drivers_machine_code_files_are_carried_over_unless_damaged(
    start_daemon, cache, tmp_path
):
    def restart():
        daemon = start_daemon(cache_dir=cache, env={"TMPDIR": tmp_path})
        worker_of(daemon)
        (folder,) = tmp_path.glob("armcld-driver-*")
        return daemon, folder / "kept/a/b/code"

    daemon, file = restart()
    file.parent.mkdir(parents=True)
    file.write_bytes(b"machine code")
    daemon.stop()
    daemon, file = restart()
    assert file.read_bytes() == b"machine code"
    daemon.stop()
    for entry in entries(cache):
        flip(entry, -1)
    assert not restart()[1].exists()


def test_a_read_only_cache_is_still_read(start_daemon, cache):
    wrapper = mounted('mount --bind -o ro "$0" "$0"', cache)
    status = serve(start_daemon(cache_dir=cache, wrapper=wrapper))
    assert (status["programs_compiled"], status["cache"]["writable"]) == (0, False)


@slow
def test_a_full_cache_keeps_serving(start_daemon, tmp_path):
    wrapper = mounted('mount -t tmpfs -o size=4k full "$0" && echo >"$0/filler"', tmp_path)
    daemon = start_daemon(cache_dir=tmp_path, wrapper=wrapper)
    assert not serve(daemon)["cache"]["writable"]
    assert "No space left" in daemon.log()
    assert not list(Path(f"/proc/{daemon.pid}/root{tmp_path}/v1").iterdir())


@slow
def test_a_temporary_folder_that_fills_is_an_error(start_daemon, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    wrapper = mounted('mount -t tmpfs -o size=40m small "$0"', scratch)
    daemon = start_daemon(cache_dir=tmp_path, wrapper=wrapper, env={"TMPDIR": scratch})
    filler = Path(f"/proc/{daemon.pid}/root{scratch}/filler")
    with daemon.connect() as client:
        harness.daemon.wait_for_device(client)
        filler.write_bytes(bytes(36 << 20))
        with pytest.raises(armcld.Error, match=r"armcld-driver-\w+ is full") as refusal:
            client.prepare(transposer())
        assert refusal.value.code == "out_of_memory"
    filler.unlink()
    assert serve(daemon)["device"]["worker_restarts"] == 0


@slow
def test_a_folder_that_cannot_be_made_keeps_serving(start_daemon, tmp_path):
    (tmp_path / "v1").touch()
    assert not serve(start_daemon(cache_dir=tmp_path))["cache"]["writable"]


@slow
def test_two_daemons_fill_one_folder_at_once(start_daemon, tmp_path):
    daemons = [start_daemon(cache_dir=tmp_path) for _ in range(2)]
    connections = [daemon.raw() for daemon in daemons]
    for raw in connections:
        send_prepare(raw, transposer())
    for daemon in daemons:
        assert serve(daemon)["programs_compiled"] <= 1, "two clients should share one build"
    assert serve(start_daemon(cache_dir=tmp_path))["programs_compiled"] == 0
    assert sorted((tmp_path / "v1").iterdir()) == entries(tmp_path)


def test_the_least_recently_used_entries_make_room(start_daemon, cache, tmp_path):
    kept, stranger = entries(cache), cache / "v1/notes.txt"
    old = cache / "v1" / f"{0:032x}.entry"
    for file in (old, stranger):
        file.write_bytes(bytes(4 << 20))
        os.utime(file, (1, 1))
    settings = config_file(tmp_path, cache_bytes=4 << 20)
    assert serve(start_daemon("--config", settings, cache_dir=cache))["programs_compiled"] == 0
    assert entries(cache) == kept
    assert stranger.exists()


def test_a_build_failure_carries_the_log(start_daemon, tmp_path):
    daemon = start_daemon(cache_dir=tmp_path, env=layer(refuse_source="kernel"))
    with daemon.connect() as client:
        with pytest.raises(armcld.Error, match=r"(?s)move\.cl.*refused by the test layer"):
            client.prepare(transposer())
        assert client.status()["device"]["worker_restarts"] == 0
