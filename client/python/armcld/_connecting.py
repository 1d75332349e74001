"""Opening the socket, and saying what to do when that fails."""

import grp
import os
import socket
import stat
from pathlib import Path

from ._errors import ConnectError

DEFAULT_SOCKET = "/run/armcld/armcld.sock"


def socket_path(path: str | os.PathLike[str] | None) -> str:
    return os.fspath(path or os.environ.get("ARMCLD_SOCKET") or DEFAULT_SOCKET)


def open_socket(path: str, timeout: float | None) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(timeout)
        connection.connect(path)
    except OSError as error:
        connection.close()
        if isinstance(error, PermissionError):
            advice = _explain_denial(Path(path))
        else:
            advice = "is the daemon running? ARMCLD_SOCKET names another socket"
        reason = error.strerror or error
        message = f"cannot reach armcld at {path}: {reason} ({advice})"
        raise ConnectError("connection", message) from None
    return connection


def _explain_denial(path: Path) -> str:
    # If the socket cannot even be seen, the obstacle is the last folder that can.
    obstacle = next((part for part in (path, *path.parents) if os.path.exists(part)), None)
    if obstacle is None:
        return "the working folder is closed to this user"
    file = obstacle.stat()
    try:
        group = grp.getgrgid(file.st_gid).gr_name
    except KeyError:
        group = str(file.st_gid)
    needed = stat.S_IXGRP if stat.S_ISDIR(file.st_mode) else stat.S_IWGRP
    if file.st_gid == 0 or not file.st_mode & needed:
        return (
            f"{obstacle} has group {group} and mode {stat.S_IMODE(file.st_mode):04o}; "
            "its owner must open it to a group of this user's"
        )
    return (
        f"only members of group {group} may use {obstacle}. "
        f"Join it with 'sudo usermod -aG {group} $USER', then log in again"
    )
