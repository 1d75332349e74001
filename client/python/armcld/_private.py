"""A daemon that serves one client."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import weakref
from pathlib import Path

from ._errors import ConnectError

_START_SECONDS = 60
_STOP_SECONDS = 30


def _stop(process: subprocess.Popen[bytes], folder: Path, owner: int) -> None:
    if os.getpid() != owner:
        return
    process.terminate()
    try:
        process.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
    shutil.rmtree(folder, ignore_errors=True)


class PrivateDaemon:
    """Runs $ARMCLD_DAEMON, else the `armcld` on the PATH, until `stop` is called."""

    def __init__(self) -> None:
        wanted = os.environ.get("ARMCLD_DAEMON") or "armcld"
        program = shutil.which(wanted)
        if program is None:
            message = f"cannot find {wanted!r}: put armcld on the PATH or name it in ARMCLD_DAEMON"
            raise ConnectError("connection", message)
        folder = Path(tempfile.mkdtemp(prefix="armcld-"))
        self.socket = str(folder / "socket")
        self._log = folder / "log"
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [program, "--socket", self.socket, "--config", os.devnull, "--exit-with-parent"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.stop = weakref.finalize(self, _stop, self._process, folder, os.getpid())
        self._await_socket()

    def _await_socket(self) -> None:
        give_up = time.monotonic() + _START_SECONDS
        while self._process.poll() is None and time.monotonic() < give_up:
            with socket.socket(socket.AF_UNIX) as probe:
                if probe.connect_ex(self.socket) == 0:
                    return
            time.sleep(0.005)
        log = self._log.read_text(errors="replace").strip()
        self.stop()
        raise ConnectError("connection", f"the private daemon did not start: {log}")
