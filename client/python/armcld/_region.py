"""Shared memory: memfds and dma-bufs that the daemon maps too, and the arrays that lie in them."""

import math
import mmap
import os
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._errors import DtypeError
from ._memfd import sealed_memfd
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
    generation = 0
    # Kept only for a later connection.
    descriptor: int

    def register(self, descriptor: int) -> Call:
        """The session closes the descriptor."""
        session = self.session

        def registered(call: Call) -> None:
            if call.reply is not None:
                self.handle, self.generation = call.reply.handle, session.generation
                weakref.finalize(self, session.garbage.append, self.handle)

        call = session.start(Request(register_region={}), descriptor=descriptor)
        call.on_reply.append(registered)
        return call


def register_region(session: Session, size: int, lasts: bool = False) -> tuple[Region, Call]:
    descriptor = sealed_memfd(max(size, 1))
    return _share(session, descriptor, max(size, 1), mmap.ACCESS_WRITE, lasts)


def register_dma_buf(session: Session, descriptor: int) -> tuple[Array, Call]:
    size = os.lseek(descriptor, 0, os.SEEK_END)
    region, call = _share(session, os.dup(descriptor), size, mmap.ACCESS_READ, session.reconnects)
    return np.ndarray(size, np.uint8, region), call


def _share(
    session: Session, descriptor: int, size: int, access: int, lasts: bool
) -> tuple[Region, Call]:
    """Takes the descriptor."""
    try:
        region = Region(descriptor, size, access=access)
        if lasts:
            region.descriptor = os.dup(descriptor)
            weakref.finalize(region, os.close, region.descriptor)
    except BaseException:
        os.close(descriptor)
        raise
    region.session = session
    region.address = np.frombuffer(region, np.uint8).ctypes.data
    return region, region.register(descriptor)


def register_array(
    session: Session, shape: int | Sequence[int], dtype: DTypeLike
) -> tuple[Array, Call]:
    dims = tuple(np.ravel(shape).tolist())
    storage = np.dtype(dtype)
    if storage.kind not in "iufb":
        raise DtypeError(
            "dtype", f"a shared array holds integers, floats or Booleans, not {storage}"
        )
    region, call = register_region(session, math.prod(dims) * storage.itemsize, session.reconnects)
    return np.ndarray(dims, storage, region), call


def region_of(session: Session, array: object) -> Region | None:
    base: Any = array
    while isinstance(base, np.ndarray):
        base = base.base
    return base if type(base) is Region and base.session is session else None


def find_place(session: Session, array: Array) -> Place | None:
    """Where the array lies, if the daemon can use it there."""
    region = region_of(session, array.base)
    if (
        region
        and region.generation == session.generation
        and array.size
        and array.flags.c_contiguous
    ):
        return region.handle, array.__array_interface__["data"][0] - region.address
    return None
