"""Turns sources and arrays into requests, and results into arrays, for both clients."""

import math
import os
import weakref
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import InvalidError
from ._graph import Graph, decode_info
from ._protocol import Request, enum_number, set_fields
from ._region import Region, bind_range, bind_shared, register_region
from ._session import Call, Session
from ._tensor import Array, Tensor, check_array, known_shape, stored_bytes

# A graph, a .tflite file's path, or that file's bytes.
Source = Graph | str | os.PathLike[str] | bytes | bytearray | memoryview

# From this size on, a copy through shared memory is faster than the socket.
_STAGED_BYTES = 4096
_MAX_STAGES = 4
_PAGE = 4096


@dataclass(frozen=True)
class Dispatch:
    """One kernel launch of a profiled run."""

    node: str
    kernel: str
    device_ns: int


class Outputs(list[Array]):
    """A run's output arrays, with its time in the queue and on the device.

    `dispatches` is empty unless the run asked for a profile.
    """

    queue_ns = 0
    device_ns = 0
    dispatches: tuple[Dispatch, ...] = ()


def source_request(kind: str, source: Source, **options: Any) -> tuple[Any, list[Any]]:
    """The arguments of Session.start for "validate" or "prepare"."""
    if isinstance(source, Graph):
        data, name = source.serialize(), "graph"
    elif isinstance(source, (str, os.PathLike)):
        data, name = Path(source).read_bytes(), "tflite"
    else:
        data, name = bytes(memoryview(source)), "tflite"
    request = Request()
    message = getattr(request, kind)
    set_fields(message, {"format": name}, kind)
    set_fields(message.options, options, kind)
    return request, [(0, message.payload, data)]


def as_arrays(item: Array | Iterable[Array]) -> tuple[Array, ...]:
    return (item,) if isinstance(item, (np.ndarray, np.generic)) else tuple(item)


class Stage:
    """A region with a place for each large tensor of one run that is not shared already."""

    def __init__(self, region: Region, places: dict[Tensor, int]) -> None:
        self.region = region
        self.views: dict[Tensor, tuple[Array, int]] = {
            tensor: (np.ndarray(known_shape(tensor), tensor.storage, region, offset), offset)
            for tensor, offset in places.items()
        }

    def bind(self, tensor: Tensor, payload: Any) -> Array:
        view, offset = self.views[tensor]
        bind_range(payload, self.region, offset, view.nbytes)
        return view


class Prepared:
    """A graph that the daemon holds."""

    def __init__(self, session: Session, message: Any) -> None:
        self.session = session
        self.info = decode_info(message)
        self._handle = message.handle
        self._finalizer = weakref.finalize(self, session.garbage.append, message.handle)
        self._places: dict[Tensor, int] = {}
        self._stage_bytes = 0
        for tensor in () if session.inline else (*self.info.inputs, *self.info.outputs):
            if tensor.nbytes >= _STAGED_BYTES:
                self._places[tensor] = self._stage_bytes
                self._stage_bytes += -(-tensor.nbytes // _PAGE) * _PAGE
        self._free_stages: list[Stage] = []
        self._stages_asked = 0
        self._has_run = False

    def release(self) -> Call | None:
        self._free_stages.clear()
        if not self._finalizer.detach() or self.session.failure:
            return None
        return self.session.start(Request(release={"handle": self._handle}))

    def _take_stage(self) -> Stage | None:
        """A run never waits for a stage: without one it goes inline, and one is ordered."""
        if self._free_stages:
            return self._free_stages.pop()
        if self._has_run and self._stages_asked < _MAX_STAGES:
            self._stages_asked += 1
            with suppress(OSError):
                region, call = register_region(self.session, self._stage_bytes)
                call.on_reply.append(lambda _: self._add_stage(region))
        self._has_run = True
        return None

    def _add_stage(self, region: Region) -> None:
        if region.handle and self._finalizer.alive:
            self._free_stages.append(Stage(region, self._places))

    def _check(self, arrays: Sequence[Array], out: Sequence[Array] | None) -> None:
        if not self._finalizer.alive:
            raise InvalidError("unknown_handle", "the model is closed")
        for what, tensors, given in (
            ("input", self.info.inputs, arrays),
            ("output", self.info.outputs, out),
        ):
            if given is None:
                continue
            if len(given) != len(tensors):
                message = f"the model has {len(tensors)} {what}s, but {len(given)} were given"
                raise InvalidError("param", message)
            for index, tensor in enumerate(tensors):
                check_array(tensor, given[index], f"{what} {index} ({tensor.name})")
                if what == "output" and not given[index].flags.writeable:
                    raise InvalidError("param", f"output {index} ({tensor.name}) is read-only")

    def start(
        self,
        arrays: Sequence[Array],
        out: Array | Sequence[Array] | None,
        priority: str | None,
        deadline: float | None,
        profile: bool,
    ) -> "Run":
        targets = None if out is None else as_arrays(out)
        self._check(arrays, targets)
        request = Request()
        message = request.run
        message.graph = self._handle
        if priority is not None:
            message.priority = enum_number("Priority", priority, "priority")
        if deadline is not None:
            message.deadline_us = max(1, round(deadline * 1e6))
        if profile:
            message.profile = True

        session = self.session
        inputs = []
        for index, tensor in enumerate(self.info.inputs):
            payload = message.inputs.add()
            if not bind_shared(session, arrays[index], tensor.storage, payload):
                inputs.append((index, tensor, payload))
        outputs = []
        landings: list[Array | None] = [None] * len(self.info.outputs)
        for index, tensor in enumerate(self.info.outputs):
            payload = message.outputs.add()
            if targets and bind_shared(session, targets[index], tensor.storage, payload):
                landings[index] = targets[index]
            elif tensor in self._places:
                outputs.append((index, tensor, payload))

        stage = None
        if outputs or any(tensor in self._places for _, tensor, _ in inputs):
            stage = self._take_stage()
        inline = []
        for index, tensor, payload in inputs:
            if stage and tensor in self._places:
                stage.bind(tensor, payload)[...] = arrays[index]
            else:
                inline.append((index, payload, stored_bytes(tensor, arrays[index])))
        if stage:
            for index, tensor, payload in outputs:
                landings[index] = stage.bind(tensor, payload)
        return Run(self, session.start(request, inline), arrays, targets, landings, stage)


class Run:
    """A run in flight. It keeps its graph and its shared arrays alive until the reply."""

    def __init__(
        self,
        prepared: Prepared,
        call: Call,
        arrays: Sequence[Array],
        targets: Sequence[Array] | None,
        landings: Sequence[Array | None],
        stage: Stage | None,
    ) -> None:
        self.call = call
        self._prepared = prepared
        self._arrays = arrays
        self._targets = targets
        self._landings = landings
        self._stage = stage
        self._outputs = Outputs()
        call.on_reply.append(self._collect)

    def outputs(self) -> Outputs:
        self.call.value()
        return self._outputs

    def _collect(self, call: Call) -> None:
        result = call.reply
        if result is not None and not call.abandoned:
            outputs = self._outputs
            outputs.extend(self._array(*entry) for entry in enumerate(result.outputs))
            outputs.queue_ns, outputs.device_ns = result.queue_ns, result.device_ns
            if result.dispatches:
                outputs.dispatches = tuple(
                    Dispatch(entry.node, entry.kernel, entry.device_ns)
                    for entry in result.dispatches
                )
        if self._stage:
            self._prepared._free_stages.append(self._stage)
        self._stage, self._arrays, self._landings = None, (), ()

    def _array(self, index: int, output: Any) -> Array:
        tensor = self._prepared.info.outputs[index]
        shape = tuple(output.shape.dims)
        target = self._targets[index] if self._targets else None
        array = landing = self._landings[index]
        if array is None:
            data = self.call.chunks.get(index) or bytearray(output.payload.data)
            array = np.frombuffer(data, tensor.storage, math.prod(shape)).reshape(shape)
        elif array.shape != shape:
            array = array[: shape[0]]
        if target is None:
            return array if landing is None else array.copy()
        if target is landing:
            return array
        if target.shape != shape:
            target = target[: shape[0]]
        target[...] = array
        return target
