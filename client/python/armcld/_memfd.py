"""Sealed memory files. Some builds of Python, such as conda's, lack the names for them."""

import ctypes
import fcntl
import os

SEAL_SHRINK, SEAL_GROW = 2, 4
_ADD_SEALS = 1033
_CLOEXEC, _ALLOW_SEALING = 1, 2
_libc = ctypes.CDLL(None, use_errno=True)


def sealed_memfd(size: int, seals: int = SEAL_SHRINK | SEAL_GROW) -> int:
    descriptor: int = _libc.memfd_create(b"armcld", _CLOEXEC | _ALLOW_SEALING)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    try:
        os.ftruncate(descriptor, size)
        fcntl.fcntl(descriptor, _ADD_SEALS, seals)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor
