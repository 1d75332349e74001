"""Daemons under test."""

import functools
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import armcld

from .raw import RawConnection
from .settings import BUILD, CACHE, DEVICE, TIMEOUT, environment

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: ")


def check_sanitizers(log):
    assert not SANITIZER_REPORT.search(log), f"a sanitizer reported:\n{log}"


class Daemon:
    """`args` come last and so override the defaults. `wrapper` is a command to run it under."""

    def __init__(
        self, *args, env=None, cache_dir=None, device=DEVICE, wrapper=(), wait=True, build=BUILD
    ):
        # Not pytest's folder, whose path can be too long for a socket.
        self.folder = Path(tempfile.mkdtemp(prefix="armcld-test-"))
        args = [str(arg) for arg in args]
        self.socket = str(self.folder / "socket")
        if "--socket" in args:
            self.socket = args[args.index("--socket") + 1]
        self.device = device
        self.cache_dir = Path(cache_dir or CACHE)
        self._command = [*wrapper, build / "daemon/armcld", "--socket", self.socket]
        self._command += ["--cache-dir", self.cache_dir, *(["--device", device] if device else [])]
        self._command += ["--config", "/dev/null", "--exit-with-parent", *args]
        self._environment = environment(env)
        self._checked = 0
        self.process = None
        try:
            self.start(wait)
        except BaseException:
            self.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    @property
    def pid(self):
        return self.process.pid

    def start(self, wait=True):
        """Starts it, or starts it again on the same socket after `stop`."""
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                self._command,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        give_up = time.monotonic() + TIMEOUT
        while wait:
            with socket.socket(socket.AF_UNIX) as probe:
                if probe.connect_ex(self.socket) == 0:
                    return
            alive = self.process.poll() is None and time.monotonic() < give_up
            assert alive, f"the daemon did not start:\n{self.log()}"
            time.sleep(0.005)

    def connect(self, **options):
        return armcld.connect(self.socket, **{"timeout": TIMEOUT, **options})

    def raw(self, hello=True):
        return RawConnection(self.socket, hello)

    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def check_log(self):
        log = self.log()
        new, self._checked = log[self._checked :], len(log)
        check_sanitizers(new)

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(how)
        try:
            return self.process.wait(60)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
            raise AssertionError(f"the daemon did not stop:\n{self.log()}") from None

    def close(self):
        try:
            if self.process:
                self.stop()
                self.check_log()
        finally:
            shutil.rmtree(self.folder, ignore_errors=True)


def wait_for_device(client):
    """The status, once the worker has opened the device or has failed to."""
    give_up = time.monotonic() + 60
    while not (status := client.status())["device"]["up"] and time.monotonic() < give_up:
        if status["device"]["fault"] and "starting" not in status["device"]["fault"]:
            break
        time.sleep(0.02)
    assert status["device"]["up"], f"the device is down: {status['device']['fault']}"
    return status


@functools.cache
def device_status():
    """The status of a fresh daemon, for use before there are fixtures."""
    with Daemon() as daemon, daemon.connect() as client:
        return wait_for_device(client)
