"""The client for asyncio. Arguments and results are those of the blocking client.

>>> async with await armcld.aio.connect() as client:
...     model = await client.load_model("model.tflite")
...     outputs = await model.run(array)

Cancelling a task cancels its run, so `asyncio.wait_for` serves as a timeout.
"""

import asyncio
import os
from collections.abc import AsyncGenerator, AsyncIterable, Iterable, Mapping, Sequence
from typing import Any

from numpy.typing import DTypeLike

from ._client import start_private
from ._connecting import open_socket, socket_path
from ._graph import GraphInfo, Ports, decode_info, single_operator
from ._objects import Box, DetectedObject, Frame, Labels, ObjectReader
from ._prepared import (
    Input,
    InputShapes,
    Outputs,
    Pipeline,
    Prepared,
    Source,
    as_inputs,
    given_arrays,
    source_request,
)
from ._private import PrivateDaemon
from ._protocol import Request, to_dict
from ._region import register_array, register_dma_buf
from ._session import Call, Progress, Session
from ._stream import check_window
from ._tensor import Array, Tensor

__all__ = ["Client", "Detector", "Model", "connect"]

_CONNECT_SECONDS = 30

_Item = Input | Sequence[Array]


async def connect(
    socket: str | os.PathLike[str] | None = None,
    *,
    private: bool = False,
    priority: str = "normal",
    inline: bool = False,
    reconnect: bool = False,
    name: str | None = None,
) -> "Client":
    """Connects as `armcld.connect` does. The client belongs to the running loop."""
    daemon = await asyncio.to_thread(start_private, socket) if private else None
    path = daemon.socket if daemon else socket_path(socket)
    connection = await asyncio.to_thread(open_socket, path, _CONNECT_SECONDS)
    client = Client(Session(connection, inline, reconnect, name), daemon, path, priority)
    try:
        await client._finish(client._session.hello(priority))
    except BaseException:
        await client.close()
        raise
    return client


class Client:
    """A connection, from `connect`. Any number of tasks may use it at once."""

    def __init__(
        self, session: Session, daemon: PrivateDaemon | None, path: str, priority: str
    ) -> None:
        self._session = session
        self._daemon = daemon
        self._loop = asyncio.get_running_loop()
        self._path, self._priority = path, priority
        self._restoring = asyncio.Lock()
        self._listen()

    async def __aenter__(self) -> "Client":
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Frees everything that the daemon holds for this client."""
        self._session.close()
        self._flush()
        if self._daemon:
            await asyncio.to_thread(self._daemon.stop)

    async def validate(
        self,
        source: Source,
        *,
        batch_size: int | None = None,
        input_shapes: InputShapes | None = None,
        pipeline: Pipeline | None = None,
    ) -> GraphInfo:
        """Checks a graph or a model without using the device, or raises InvalidError."""
        request = await asyncio.to_thread(
            source_request, "validate", source, input_shapes, pipeline, batch_size=batch_size
        )
        return decode_info(await self._call(*request))

    async def prepare(
        self,
        source: Source,
        *,
        batch_size: int | None = None,
        input_shapes: InputShapes | None = None,
        pipeline: Pipeline | None = None,
        precision: str | None = None,
        variants: Sequence[str] = (),
        fuse: bool = True,
        share_memory: bool = True,
        progress: Progress | None = None,
    ) -> "Model":
        """Makes a graph, or a .tflite or ONNX model as a path, bytes or "@NAME", ready to run."""
        request = await asyncio.to_thread(
            source_request,
            "prepare",
            source,
            input_shapes,
            pipeline,
            batch_size=batch_size,
            precision=precision,
            variants=variants,
            fuse=fuse,
            share_memory=share_memory,
        )
        await self._restore()
        call = self._session.start(*request)
        call.on_progress = progress
        return Model(self, Prepared(self._session, await self._finish(call), request))

    load_model = prepare

    async def load_detector(
        self,
        source: Source,
        width: int,
        height: int,
        pixel_format: str = "rgb",
        *,
        labels: Labels | None = None,
        kind_labels: Labels | None = None,
        input_shapes: InputShapes | None = None,
        precision: str | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> "Detector":
        """Makes a detector take frames of this size and format, and give objects.

        `classifier=` names a second model for the best objects, and `classify=` their labels or
        classes. The labels replace the models' own. Other options are the pipeline's.
        """
        reader = ObjectReader(width, height, pixel_format, labels, kind_labels, options)
        model = await self.prepare(
            source,
            input_shapes=input_shapes,
            pipeline=reader.pipeline,
            precision=precision,
            progress=progress,
        )
        return Detector(model, reader)

    async def run_operator(
        self, op: str, inputs: Ports, outputs: Mapping[str, Tensor], /, **params: Any
    ) -> dict[str, Array]:
        """Runs one operator once, on inputs that have `data`."""
        graph, arrays = single_operator(op, inputs, outputs, params)
        async with await self.prepare(graph) as model:
            return dict(zip(outputs, await model.run(*arrays), strict=True))

    async def shared_array(self, shape: int | Sequence[int], dtype: DTypeLike) -> Array:
        """A zeroed array that runs read and write in place, as they do its contiguous views."""
        await self._restore()
        array, call = register_array(self._session, shape, dtype)
        await self._finish(call)
        return array

    async def dma_buf_array(self, descriptor: int) -> Array:
        """A dma-buf's bytes, read-only, which runs read in place. The descriptor stays yours."""
        await self._restore()
        array, call = register_dma_buf(self._session, descriptor)
        await self._finish(call)
        return array

    async def status(self) -> dict[str, Any]:
        """The device, kernel variants, cache, clients and limits, as in the protocol's Status."""
        return to_dict(await self._call(Request(status={})))

    async def self_test(self) -> dict[str, Any]:
        """Runs each kernel variant's known-answer test, and returns the status after it."""
        return to_dict(await self._call(Request(self_test={})))

    def _listen(self) -> None:
        self._descriptor = self._session.socket.fileno()
        self._loop.add_reader(self._descriptor, self._receive)

    async def _call(self, *request: Any) -> Any:
        await self._restore()
        return await self._finish(self._session.start(*request))

    async def _restore(
        self, prepared: Prepared | None = None, arrays: Iterable[Array] = ()
    ) -> None:
        """Connects anew if that is needed and wanted, and brings back what a run is to use."""
        session = self._session
        if not session.reconnects:
            return
        async with self._restoring:
            self._receive()
            if session.failure and session.reconnects:
                connection = await asyncio.to_thread(open_socket, self._path, _CONNECT_SECONDS)
                if session.reconnects:
                    session.open(connection)
                    self._listen()
                    await self._finish(session.hello(self._priority))
                else:  # it was closed meanwhile
                    connection.close()
            for call in prepared.restore(arrays) if prepared else ():
                await self._watch(call)

    def _watch(self, call: Call) -> "asyncio.Future[None]":
        """Sends the call. The future is set at its reply, and cancelling it abandons the call."""
        future: asyncio.Future[None] = self._loop.create_future()

        def replied(_: Call) -> None:
            if not future.done():
                future.set_result(None)

        def settled(_: object) -> None:
            if future.cancelled():
                self._session.abandon(call)
                self._flush()

        call.on_reply.append(replied)
        future.add_done_callback(settled)
        self._flush()
        return future

    async def _finish(self, call: Call) -> Any:
        await self._watch(call)
        return call.value()

    def _receive(self) -> None:
        try:
            self._session.receive()
        finally:
            self._session.check()
            if self._session.failure:
                self._flush()

    def _flush(self) -> None:
        session = self._session
        # A forked child's socket is closed too, which keeps it off the parent's epoll set.
        if session.socket.fileno() < 0:
            return
        try:
            session.flush()
        finally:
            session.check()
        if session.has_output:
            self._loop.add_writer(self._descriptor, self._flush)
        else:
            self._loop.remove_writer(self._descriptor)
        if session.failure:
            self._loop.remove_reader(self._descriptor)
            session.socket.close()


class Model:
    """A prepared model or graph. `inputs` and `outputs` describe its tensors, `info` the rest."""

    def __init__(self, client: Client, prepared: Prepared) -> None:
        self._client = client
        self._prepared = prepared
        self.info = prepared.info
        self.inputs = prepared.info.inputs
        self.outputs = prepared.info.outputs

    async def __aenter__(self) -> "Model":
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Frees the model on the device, once its runs have ended."""
        if call := self._prepared.release():
            await asyncio.shield(self._client._watch(call))

    async def tune(self, progress: Progress | None = None) -> dict[str, Any]:
        """Times the kernel variants, which can take minutes, and returns the protocol's Tuning.

        Layers of the same shapes then use the quickest, in any model. `progress(done, total)` is
        called for each trial.
        """
        await self._client._restore(self._prepared)
        return to_dict(await self._client._finish(self._prepared.tune(progress)))

    async def run(
        self,
        *inputs: Input,
        out: Array | Sequence[Array] | None = None,
        priority: str | None = None,
        deadline: float | None = None,
        profile: bool = False,
        quantize: bool = False,
    ) -> Outputs:
        """Runs on one array for each input, and returns the list of output arrays."""
        arrays = self._prepared.arrange(inputs, quantize)
        await self._client._restore(self._prepared, given_arrays(arrays, out))
        run = self._prepared.start(arrays, out, (priority, deadline, profile))
        await self._client._watch(run.call)
        return self._prepared.dequantize(run.outputs()) if quantize else run.outputs()

    async def stream(
        self,
        inputs: Iterable[_Item] | AsyncIterable[_Item],
        *,
        window: int = 4,
        priority: str | None = None,
        deadline: float | None = None,
    ) -> AsyncGenerator[tuple[int, Outputs], None]:
        """Yields (position, outputs) as runs finish, even while it waits for the next input."""
        check_window(window)
        source = _numbered(inputs)
        flying: dict[asyncio.Future[Any], Any] = {}
        fetch: asyncio.Future[Any] | None = None
        exhausted = False
        try:
            while flying or not exhausted:
                if not exhausted and fetch is None and len(flying) < window:
                    fetch = asyncio.ensure_future(anext(source, None))
                waiting = [*flying, fetch] if fetch else [*flying]
                await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
                if fetch and fetch.done():
                    entry, fetch = fetch.result(), None
                    exhausted = entry is None
                    if entry:
                        position, item = entry
                        arrays = self._prepared.arrange(as_inputs(item), False)
                        await self._client._restore(self._prepared, arrays)
                        run = self._prepared.start(arrays, None, (priority, deadline, False))
                        flying[self._client._watch(run.call)] = position, run
                for future in [future for future in flying if future.done()]:
                    position, run = flying.pop(future)
                    yield position, run.outputs()
        finally:
            for future in [*flying, fetch] if fetch else flying:
                future.cancel()


class Detector:
    """From `Client.load_detector`. `model` is the pipeline, whose first input is the frame."""

    def __init__(self, model: Model, reader: ObjectReader) -> None:
        self.model = model
        self._reader = reader

    async def __aenter__(self) -> "Detector":
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Frees its models on the device."""
        await self.model.close()

    async def detect(
        self,
        frame: Frame,
        crop: Box | None = None,
        *,
        priority: str | None = None,
        deadline: float | None = None,
    ) -> list[DetectedObject]:
        """The objects in the frame, best first. A frame in a shared array is not copied."""
        inputs = self._reader.inputs(self.model.info, frame, crop)
        outputs = await self.model.run(*inputs, priority=priority, deadline=deadline)
        return self._reader.objects(self.model.info, outputs)


async def _numbered(
    inputs: Iterable[_Item] | AsyncIterable[_Item],
) -> AsyncGenerator[tuple[int, _Item], None]:
    if isinstance(inputs, AsyncIterable):
        position = 0
        async for item in inputs:
            yield position, item
            position += 1
    else:
        for entry in enumerate(inputs):
            yield entry
