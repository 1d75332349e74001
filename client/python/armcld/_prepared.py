"""Turns sources and arrays into requests, and results into arrays, for both clients."""

import math
import os
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, SupportsIndex, overload

import numpy as np

from ._errors import ConnectError, InvalidError
from ._graph import Graph, decode_info
from ._model_file import read_model
from ._protocol import Request, enum_number, set_fields
from ._region import Place, Region, find_place, region_of, register_region
from ._session import Call, Progress, Session
from ._tensor import Array, Tensor, check_array, known_shape, stored_bytes

# Each key is an input's name or its position.
InputShapes = Mapping[Any, Sequence[int]]
# A graph, a model file's path, that file's bytes, or "@NAME" for a model that the daemon has.
Source = Graph | str | os.PathLike[str] | bytes | bytearray | memoryview
# The fields of the protocol's Pipeline, and "classifier" for a Source.
Pipeline = Mapping[str, Any]
# An array, or all of a run's by name.
Input = Array | Mapping[str, Array]

SourceRequest = tuple[Any, list[Any]]
# The priority, the deadline, and whether to profile.
RunOptions = tuple[str | None, float | None, bool]

# From this size on, a copy through shared memory is faster than the socket.
_BOUNCED_BYTES = 4096
_MAX_BOUNCES = 4
_MAX_REQUESTS = 64
_PAGE = 4096


@dataclass(frozen=True)
class Dispatch:
    """One kernel launch of a profiled run."""

    node: str
    kernel: str
    device_ns: int


class Outputs(list[Array]):
    """A run's output arrays, with its time in the queue and on the device.

    An output's name serves as an index too. `dispatches` is empty unless the run asked for a
    profile.
    """

    queue_ns = 0
    device_ns = 0
    dispatches: tuple[Dispatch, ...] = ()
    names: tuple[str, ...] = ()

    @overload
    def __getitem__(self, key: SupportsIndex | str) -> Array: ...
    @overload
    def __getitem__(self, key: slice) -> list[Array]: ...
    def __getitem__(self, key: SupportsIndex | str | slice) -> Array | list[Array]:
        if not isinstance(key, str):
            return super().__getitem__(key)
        if self.names.count(key) != 1:
            raise KeyError(f"{key!r} does not name one output; they are {list(self.names)}")
        return super().__getitem__(self.names.index(key))


def _read_source(source: Source) -> tuple[bytes, str | None]:
    """Its bytes, or else its name in the daemon."""
    if isinstance(source, Graph):
        return source.serialize(), None
    if not isinstance(source, (str, os.PathLike)):
        return bytes(memoryview(source)), None
    path = os.fspath(source)
    if path.startswith("@") and not os.path.exists(path):
        return b"", path[1:]
    return read_model(source), None


def _set_pipeline(message: Any, pipeline: Pipeline) -> bytes:
    """Returns the classifier's bytes."""
    fields, data = dict(pipeline), b""
    if (classifier := fields.pop("classifier", None)) is not None:
        data, name = _read_source(classifier)
        if not data and name is None:
            raise InvalidError("model", "the classifier is empty")
        fields |= {"classifier_bytes": len(data), "classifier_name": name}
    message.SetInParent()
    set_fields(message, fields, "pipeline")
    return data


def source_request(
    kind: str,
    source: Source,
    input_shapes: InputShapes | None,
    pipeline: Pipeline | None = None,
    **options: Any,
) -> SourceRequest:
    """The arguments of Session.start for "validate" or "prepare"."""
    data, name = _read_source(source)
    request = Request()
    message = getattr(request, kind)
    form = "graph" if isinstance(source, Graph) else "tflite"
    set_fields(message, {"format": form, "model_name": name}, kind)
    if name is None and isinstance(source, (str, os.PathLike)):
        message.title = Path(source).name.encode(errors="replace").decode()
    if pipeline is not None:
        data += _set_pipeline(message.options.pipeline, pipeline)
    set_fields(message.options, options, kind)
    for key, shape in (input_shapes or {}).items():
        entry = message.options.input_shapes.add()
        entry.shape.SetInParent()
        set_fields(entry, {"name" if isinstance(key, str) else "index": key}, "input_shapes")
        set_fields(entry.shape, {"dims": shape}, f"input_shapes[{key!r}]")
    return request, [(0, message.payload, data)]


def as_arrays(item: Array | Iterable[Array]) -> tuple[Array, ...]:
    return (item,) if isinstance(item, (np.ndarray, np.generic)) else tuple(item)


def as_inputs(item: Input | Iterable[Array]) -> tuple[Input, ...]:
    return (item,) if isinstance(item, Mapping) else as_arrays(item)


def given_arrays(inputs: Sequence[Array], out: Array | Sequence[Array] | None) -> Sequence[Array]:
    return inputs if out is None else (*inputs, *as_arrays(out))


def front_of(array: Array, shape: tuple[int, ...]) -> Array:
    """Where a result lies whose size depends on the data, in an array for the largest."""
    if shape[1:] == array.shape[1:]:
        return array[: shape[0]]
    return array.reshape(-1)[: math.prod(shape)].reshape(shape)


def _interface_of(message: Any) -> list[bytes]:
    parts = (*message.inputs, message.metadata, *message.outputs)
    return [part.SerializeToString() for part in parts]


class Bounce:
    """A region with a place for every tensor of one run, for the arrays that are not shared."""

    def __init__(self, region: Region, tensors: Sequence[Tensor], offsets: Sequence[int]) -> None:
        self.places = [(region.handle, offset) for offset in offsets]
        self.views: list[Array] = [
            np.ndarray(known_shape(tensor), tensor.storage, region, offset)
            for tensor, offset in zip(tensors, offsets, strict=False)
        ]


class Prepared:
    """A graph that the daemon holds. Lists of its tensors have the inputs and then the outputs."""

    def __init__(self, session: Session, message: Any, request: SourceRequest) -> None:
        self.session = session
        self.info = decode_info(message)
        source = request[0].prepare
        is_named = source.model_name or source.options.pipeline.classifier_name
        self._interface = _interface_of(message) if is_named else None
        self._request_again = request if session.reconnects else None
        self._tensors = (*self.info.inputs, *self.info.outputs)
        self._forms = [(tensor.storage, tensor.shape, tensor.nbytes) for tensor in self._tensors]
        self.output_names = tuple(tensor.name for tensor in self.info.outputs)
        self._has_run = False
        self._is_open = True
        self._adopt(message.handle)

    def _adopt(self, handle: int) -> None:
        session = self.session
        self.free_bounces: list[Bounce] = []
        self._bounces_left = 0 if session.inline else _MAX_BOUNCES
        # Building a request would be most of a run's cost in Python, and most runs repeat one.
        self._requests: dict[tuple[object, ...], tuple[Any, list[Any]]] = {}
        self._handle = handle
        self._finalizer = weakref.finalize(self, session.garbage.append, handle)
        self._generation = session.generation

    def _check_interface(self, message: Any) -> None:
        """A new daemon may have another file under a model's name."""
        if self._interface and self._interface != _interface_of(message):
            self.session.garbage.append(message.handle)
            text = "the named model now has other ports or labels; load it again"
            raise InvalidError("model", text)

    def restore(self, arrays: Iterable[object]) -> Iterator[Call]:
        """Gives a new connection the graph and the arrays' regions. Wait for each call in turn."""
        session = self.session
        if self._request_again and self._is_open and self._generation != session.generation:
            yield (call := session.start(*self._request_again))
            self._check_interface(call.value())
            self._adopt(call.value().handle)
        for region in (region_of(session, array) for array in arrays):
            if region and region.generation != session.generation:
                yield (call := region.register(os.dup(region.descriptor)))
                call.value()

    def arrange(self, inputs: Sequence[Any], quantize: bool) -> Sequence[Array]:
        """Puts named inputs in order, and quantizes those that are floats if that is asked."""
        tensors = self.info.inputs
        if (
            len(inputs) == 1
            and type(inputs[0]) is not np.ndarray
            and isinstance(inputs[0], Mapping)
        ):
            names = [tensor.name for tensor in tensors]
            if len(inputs[0]) != len(names) or set(inputs[0]) != set(names):
                message = f"the inputs are named {list(inputs[0])}; the model's are {names}"
                raise InvalidError("param", message)
            inputs = [inputs[0][name] for name in names]
        if not quantize or len(inputs) != len(tensors):
            return inputs
        return [
            tensor.quantize(array) if np.asarray(array).dtype.kind == "f" else array
            for tensor, array in zip(tensors, inputs, strict=True)
        ]

    def dequantize(self, outputs: Outputs) -> Outputs:
        outputs[:] = map(Tensor.dequantize, self.info.outputs, list(outputs))
        return outputs

    def release(self) -> Call | None:
        self.free_bounces.clear()
        self._requests.clear()
        self._is_open = False
        self.session.check()
        if (
            not self._finalizer.detach()
            or self.session.failure
            or self._generation != self.session.generation
        ):
            return None
        return self.session.start(Request(release={"handle": self._handle}))

    def tune(self, progress: Progress | None) -> Call:
        fields = {"graph": self._handle, "progress": True if progress else None}
        call = self.session.start(Request(tune=fields))
        call.on_progress = progress
        return call

    def _order_bounce(self) -> None:
        """A run never waits for a bounce region, and a model that runs once needs none."""
        if self._has_run and self._bounces_left:
            self._bounces_left -= 1
            rooms = (-(-tensor.nbytes // _PAGE) * _PAGE for tensor in self._tensors)
            offsets = list(accumulate(rooms, initial=0))

            def registered(_: Call) -> None:
                if region.handle and self._is_open:
                    self.free_bounces.append(Bounce(region, self._tensors, offsets))

            try:
                region, call = register_region(self.session, offsets[-1])
                call.on_reply.append(registered)
            except OSError as error:
                # Without shared memory the socket serves. With no errno, it is not about memory.
                if error.errno is None:
                    raise
        self._has_run = True

    def _check(self, arrays: Sequence[Array], targets: Sequence[Array] | None) -> None:
        for what, tensors, given in (
            ("input", self.info.inputs, arrays),
            ("output", self.info.outputs, targets),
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

    def _locate(
        self, arrays: Sequence[Array], targets: Sequence[Array] | None
    ) -> tuple[list[Place | None], int]:
        """Checks the arrays. Returns where each is shared, and the bytes of those that are not."""
        count = len(self.info.inputs)
        given = arrays if targets is None else (*arrays, *targets)
        if len(arrays) != count or (targets is not None and len(given) != len(self._forms)):
            self._check(arrays, targets)
        places: list[Place | None] = []
        unshared_bytes = 0
        for index, (storage, shape, size) in enumerate(self._forms):
            place = None
            if index < len(given):
                array = given[index]
                is_exact = type(array) is np.ndarray and array.dtype == storage
                is_writable = index < count or (is_exact and array.flags.writeable)
                if not (is_exact and is_writable and array.shape == shape):
                    self._check(arrays, targets)
                elif array.base is not None:
                    place = find_place(self.session, array)
            places.append(place)
            if not place:
                unshared_bytes += size
        return places, unshared_bytes

    def _request(self, places: Sequence[Place | None], options: RunOptions) -> Any:
        """The message, and its inputs' payloads."""
        priority, deadline, profile = options
        request = Request(run={"graph": self._handle, "profile": profile})
        run = request.run
        if priority is not None:
            run.priority = enum_number("Priority", priority, "priority")
        if deadline is not None:
            run.deadline_us = max(1, round(min(deadline * 1e6, 2**63)))
        for index, (place, (_, _, size)) in enumerate(zip(places, self._forms, strict=True)):
            payload = (run.inputs if index < len(self.info.inputs) else run.outputs).add()
            if place:
                span = payload.range
                span.region, span.offset, span.size = *place, size
        return request, list(run.inputs)

    def start(
        self, arrays: Sequence[Array], out: Array | Sequence[Array] | None, options: RunOptions
    ) -> "Run":
        if not self._is_open:
            raise InvalidError("unknown_handle", "the model is closed")
        # Before any copy: a child shares the bounce regions with its parent.
        self.session.refuse_if_forked()
        if self._generation != self.session.generation:
            raise ConnectError("connection", "the connection was lost as the run began")
        targets = None if out is None else as_arrays(out)
        shared, unshared_bytes = self._locate(arrays, targets)
        bounce = None
        if unshared_bytes >= _BOUNCED_BYTES:
            if self.free_bounces:
                bounce = self.free_bounces[-1]
            else:
                self._order_bounce()

        key = (*shared, bounce and bounce.places[0], options)
        if key not in self._requests:
            if len(self._requests) >= _MAX_REQUESTS:
                self._requests.clear()
            places = shared
            if bounce:
                places = [place or bounce.places[index] for index, place in enumerate(shared)]
            self._requests[key] = self._request(places, options)
        request, payloads = self._requests[key]

        inline = []
        for index, array in enumerate(arrays):
            if shared[index]:
                continue
            if bounce:
                bounce.views[index][...] = array
            else:
                inline.append((index, payloads[index], stored_bytes(self._tensors[index], array)))
        # Taken before the start, so that no interruption leaves one both free and in use.
        if bounce:
            self.free_bounces.pop()
        elif inline:
            # Some protobuf runtimes never free the bytes that a message has once held.
            del self._requests[key]
        call = self.session.start(request, inline)
        return Run(self, call, arrays, targets, shared, bounce, profile=options[2])


class Run:
    """A run in flight. It keeps its graph and its shared arrays alive until the reply."""

    def __init__(
        self,
        prepared: Prepared,
        call: Call,
        arrays: Sequence[Array],
        targets: Sequence[Array] | None,
        shared: Sequence[Place | None],
        bounce: Bounce | None,
        profile: bool,
    ) -> None:
        self.call = call
        self._profile = profile
        self._prepared = prepared
        self._arrays = arrays
        self._targets = targets
        self._shared = shared
        self._bounce = bounce
        self._outputs = Outputs()
        call.on_reply.append(self._collect)

    def outputs(self) -> Outputs:
        if self.call.error:
            raise self.call.error
        return self._outputs

    def _collect(self, call: Call) -> None:
        result = call.reply
        if result is not None and not call.abandoned:
            outputs = self._outputs
            outputs.names = self._prepared.output_names
            for index, tensor in enumerate(self._prepared.info.outputs):
                outputs.append(self._array(result, index, tensor))
            outputs.queue_ns, outputs.device_ns = result.queue_ns, result.device_ns
            if self._profile:
                outputs.dispatches = tuple(
                    Dispatch(entry.node, entry.kernel, entry.device_ns)
                    for entry in result.dispatches
                )
        if self._bounce:
            self._prepared.free_bounces.append(self._bounce)
        self._bounce, self._arrays = None, ()

    def _array(self, result: Any, index: int, tensor: Tensor) -> Array:
        position = len(self._arrays) + index
        shape = tuple(result.outputs[index].shape.dims) if tensor.variable_rows else None
        target = self._targets[index] if self._targets else None
        if target is not None and shape is not None:
            target = front_of(target, shape)
        if target is not None and self._shared[position]:
            return target

        if self._bounce:
            array = self._bounce.views[position]
            array = array if shape is None else front_of(array, shape)
        else:
            data = self.call.chunks.pop(index, None) or bytearray(
                result.outputs[index].payload.data
            )
            array = np.ndarray(shape or known_shape(tensor), tensor.storage, data)
        if target is None:
            return array.copy() if self._bounce else array
        target[...] = array
        return target
