"""Shared memory: sealed memfds that the daemon maps too, and the arrays that lie in them."""

import fcntl
import math
import mmap
import os
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._errors import DtypeError
from ._protocol import Request
from ._session import Call, Session
from ._tensor import Array

# A region's handle, and an offset in it.
Place = tuple[int, int]


class Region(mmap.mmap):
    """Arrays keep their region alive, and the daemon's side is released after the last."""

    session: Session
    address: int
    # 0 until the daemon has accepted the region.
    handle = 0


def register_region(session: Session, size: int) -> tuple[Region, Call]:
    descriptor = os.memfd_create("armcld", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
    try:
        os.ftruncate(descriptor, max(size, 1))
        fcntl.fcntl(descriptor, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW)
        region = Region(descriptor, max(size, 1))
    except BaseException:
        os.close(descriptor)
        raise
    region.session = session
    region.address = np.frombuffer(region, np.uint8).ctypes.data

    def registered(call: Call) -> None:
        if call.reply is not None:
            region.handle = call.reply.handle
            weakref.finalize(region, session.garbage.append, region.handle)

    call = session.start(Request(register_region={}), descriptor=descriptor)
    call.on_reply.append(registered)
    return region, call


def register_array(
    session: Session, shape: int | Sequence[int], dtype: DTypeLike
) -> tuple[Array, Call]:
    dims = tuple(np.ravel(shape).tolist())
    storage = np.dtype(dtype)
    if storage.kind not in "iuf":
        raise DtypeError("dtype", f"a shared array holds integers or floats, not {storage}")
    region, call = register_region(session, math.prod(dims) * storage.itemsize)
    return np.ndarray(dims, storage, region), call


def find_place(session: Session, array: Array) -> Place | None:
    """Where the array lies, if the daemon can use it there."""
    base: Any = array.base
    while isinstance(base, np.ndarray):
        base = base.base
    if type(base) is Region and base.session is session and array.size and array.flags.c_contiguous:
        return base.handle, array.__array_interface__["data"][0] - base.address
    return None
