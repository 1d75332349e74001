"""The blocking client."""

import os
import threading
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from numpy.typing import DTypeLike

from ._connecting import open_socket, socket_path
from ._errors import InvalidError
from ._graph import GraphInfo, Ports, decode_info, single_operator
from ._objects import Box, DetectedObject, Frame, Labels, ObjectReader
from ._prepared import (
    Input,
    InputShapes,
    Outputs,
    Pipeline,
    Prepared,
    Run,
    Source,
    as_inputs,
    given_arrays,
    source_request,
)
from ._private import PrivateDaemon
from ._protocol import Request, to_dict
from ._region import register_array, register_dma_buf
from ._session import Call, Progress, Session
from ._stream import Feeder, ThreadFeeder, check_window, may_block, results
from ._tensor import Array, Tensor
from ._waiter import Waiter


def connect(
    socket: str | os.PathLike[str] | None = None,
    *,
    private: bool = False,
    priority: str = "normal",
    timeout: float | None = None,
    inline: bool = False,
    reconnect: bool = False,
    name: str | None = None,
) -> "Client":
    """Connects to `socket`, else $ARMCLD_SOCKET, else /run/armcld/armcld.sock.

    `private` starts a daemon that ends with the client. `priority` ("high", "normal" or "low")
    is for runs that name none. `timeout`, in seconds, bounds every wait. `inline` keeps ordinary
    arrays out of shared memory, for a socket that is forwarded and cannot pass descriptors.
    With `reconnect`, models and shared arrays outlast a restart of the daemon. `name` is what the
    status and the metrics call this connection.
    """
    daemon = start_private(socket) if private else None
    path = daemon.socket if daemon else socket_path(socket)
    session = Session(open_socket(path, timeout), inline, reconnect, name)
    client = Client(session, daemon, timeout, path, priority)
    try:
        client._call_as_is(lambda: session.hello(priority))
    except BaseException:
        client.close()
        raise
    return client


def start_private(socket: object) -> PrivateDaemon:
    if socket is not None:
        raise InvalidError("param", f"a private daemon has its own socket; {socket} was given too")
    return PrivateDaemon()


class Client:
    """A connection, from `connect`. Threads may share it; a forked child must make its own.

    `timeout` is the longest wait for any reply, in seconds, or None.
    """

    def __init__(
        self,
        session: Session,
        daemon: PrivateDaemon | None,
        timeout: float | None,
        path: str,
        priority: str,
    ) -> None:
        self.timeout = timeout
        self._session = session
        self._daemon = daemon
        self._waiter = Waiter(session)
        self._path, self._priority = path, priority
        self._restoring = threading.RLock()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees everything that the daemon holds for this client. Shared arrays stay readable."""
        with self._waiter.lock:
            self._session.close()
            self._session.socket.close()
        if self._daemon:
            self._daemon.stop()

    def validate(
        self,
        source: Source,
        *,
        batch_size: int | None = None,
        input_shapes: InputShapes | None = None,
        pipeline: Pipeline | None = None,
    ) -> GraphInfo:
        """Checks a graph or a model without using the device, or raises InvalidError."""
        request = source_request("validate", source, input_shapes, pipeline, batch_size=batch_size)
        return decode_info(self._call(lambda: self._session.start(*request)))

    def prepare(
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
        """Makes a graph, or a .tflite or ONNX model as a path, bytes or "@NAME", ready to run.

        `batch_size` replaces a model's own, and `input_shapes` sets its open sizes, such as
        `{"image": (1, 320, 320, 3)}`; a key may also be an input's position. `variants` forces
        kernel variants, named as in `status`. `fuse` and `share_memory` (between intermediates)
        can be turned off to debug. `pipeline` makes a model take a camera's frames.
        `precision="f16"` stores and multiplies floats in half.
        `progress(built, total)` is called while programs are compiled.
        """
        request = source_request(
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

        def start() -> Call:
            call = self._session.start(*request)
            call.on_progress = progress
            return call

        return Model(self, Prepared(self._session, self._call(start), request))

    load_model = prepare

    def load_detector(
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
        model = self.prepare(
            source,
            input_shapes=input_shapes,
            pipeline=reader.pipeline,
            precision=precision,
            progress=progress,
        )
        return Detector(model, reader)

    def run_operator(
        self, op: str, inputs: Ports, outputs: Mapping[str, Tensor], /, **params: Any
    ) -> dict[str, Array]:
        """Runs one operator once, on inputs that have `data`. To repeat it, prepare a Graph."""
        graph, arrays = single_operator(op, inputs, outputs, params)
        with self.prepare(graph) as model:
            return dict(zip(outputs, model.run(*arrays), strict=True))

    def shared_array(self, shape: int | Sequence[int], dtype: DTypeLike) -> Array:
        """A zeroed array that runs read and write in place, as they do its contiguous views."""
        self._restore()
        with self._waiter.lock:
            array, call = register_array(self._session, shape, dtype)
        self._waiter.wait(lambda: call.done, self.timeout)
        call.value()
        return array

    def dma_buf_array(self, descriptor: int) -> Array:
        """A dma-buf's bytes, read-only, which runs read in place. The descriptor stays yours."""
        self._restore()
        with self._waiter.lock:
            array, call = register_dma_buf(self._session, descriptor)
        self._waiter.wait(lambda: call.done, self.timeout)
        call.value()
        return array

    def status(self) -> dict[str, Any]:
        """The device, kernel variants, cache, clients and limits, as in the protocol's Status."""
        return to_dict(self._call(lambda: self._session.start(Request(status={}))))

    def self_test(self) -> dict[str, Any]:
        """Runs each kernel variant's known-answer test, and returns the status after it."""
        return to_dict(self._call(lambda: self._session.start(Request(self_test={}))))

    def _call(self, start: Callable[[], Call]) -> Any:
        self._restore()
        return self._call_as_is(start)

    def _restore(self, prepared: Prepared | None = None, arrays: Iterable[Array] = ()) -> None:
        """Connects anew if that is needed and wanted, and brings back what a run is to use."""
        session, waiter = self._session, self._waiter
        if not session.reconnects:
            return
        with self._restoring:
            waiter.catch_up()
            if session.failure and session.reconnects:
                connection = open_socket(self._path, self.timeout)
                with waiter.lock:
                    session.socket.close()
                    session.open(connection)
                    hello = session.hello(self._priority)
                self._call_as_is(lambda: hello)
            steps = prepared.restore(arrays) if prepared else iter(())
            while True:
                with waiter.lock:
                    if not (call := next(steps, None)):
                        return
                waiter.wait(partial(getattr, call, "done"), self.timeout, call)

    def _call_as_is(self, start: Callable[[], Call]) -> Any:
        with self._waiter.lock:
            call = start()
        self._waiter.wait(lambda: call.done, self.timeout, call)
        return call.value()


class Model:
    """A prepared model or graph. `inputs` and `outputs` describe its tensors, `info` the rest."""

    def __init__(self, client: Client, prepared: Prepared) -> None:
        self._client = client
        self._prepared = prepared
        self.info = prepared.info
        self.inputs = prepared.info.inputs
        self.outputs = prepared.info.outputs

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the model on the device, once its runs have ended."""
        client = self._client
        with client._waiter.lock:
            call = self._prepared.release()
        if call:
            client._waiter.wait(lambda: call.done, client.timeout)

    def tune(self, progress: Progress | None = None) -> dict[str, Any]:
        """Times the kernel variants, which can take minutes, and returns the protocol's Tuning.

        Layers of the same shapes then use the quickest, in any model. `progress(done, total)` is
        called for each trial.
        """
        self._client._restore(self._prepared)
        return to_dict(self._client._call_as_is(lambda: self._prepared.tune(progress)))

    def run(
        self,
        *inputs: Input,
        out: Array | Sequence[Array] | None = None,
        priority: str | None = None,
        deadline: float | None = None,
        profile: bool = False,
        quantize: bool = False,
    ) -> Outputs:
        """Runs on one array for each input, and returns the list of output arrays.

        `out` gives the arrays to fill. The run raises DeadlineError if it cannot start within
        `deadline` seconds. `profile` asks for the time of each dispatch. The inputs may be one
        mapping from their names. `quantize` takes and gives real values for quantized tensors.
        """
        client, arrays = self._client, self._prepared.arrange(inputs, quantize)
        if client._session.reconnects:
            client._restore(self._prepared, given_arrays(arrays, out))
        with client._waiter.lock:
            run = self._prepared.start(arrays, out, (priority, deadline, profile))
        client._waiter.wait(lambda: run.call.done, client.timeout, run.call)
        return self._prepared.dequantize(run.outputs()) if quantize else run.outputs()

    def submit(
        self,
        *inputs: Input,
        out: Array | Sequence[Array] | None = None,
        priority: str | None = None,
        deadline: float | None = None,
        profile: bool = False,
    ) -> "PendingRun":
        """Sends a run and returns at once. Leave shared arrays alone until it is done."""
        client, arrays = self._client, self._prepared.arrange(inputs, False)
        if client._session.reconnects:
            client._restore(self._prepared, given_arrays(arrays, out))
        with client._waiter.lock:
            run = self._prepared.start(arrays, out, (priority, deadline, profile))
        client._waiter.wait(lambda: not client._session.has_output, client.timeout, run.call)
        return PendingRun(client, run)

    def stream(
        self,
        inputs: Iterable[Input | Sequence[Array]],
        *,
        window: int = 4,
        priority: str | None = None,
        deadline: float | None = None,
    ) -> Generator[tuple[int, Outputs], None, None]:
        """Yields (position, outputs) as runs finish, with up to `window` of them in flight.

        Each item is an array, or a sequence of them for a model with several inputs. An error
        ends the stream and cancels the runs in flight. `inputs` is read on another thread, unless
        it is a list, a tuple or an array, or `window` is 1.
        """
        check_window(window)
        runs = (
            self.submit(*as_inputs(item), priority=priority, deadline=deadline) for item in inputs
        )
        feeder = ThreadFeeder(runs) if window > 1 and may_block(inputs) else Feeder(runs)
        yield from results(self._client, feeder, window)


class Detector:
    """From `Client.load_detector`. `model` is the pipeline, whose first input is the frame."""

    def __init__(self, model: Model, reader: ObjectReader) -> None:
        self.model = model
        self._reader = reader

    def __enter__(self) -> "Detector":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees its models on the device."""
        self.model.close()

    def detect(
        self,
        frame: Frame,
        crop: Box | None = None,
        *,
        priority: str | None = None,
        deadline: float | None = None,
    ) -> list[DetectedObject]:
        """The objects in the frame, best first. A frame in a shared array is not copied."""
        inputs = self._reader.inputs(self.model.info, frame, crop)
        outputs = self.model.run(*inputs, priority=priority, deadline=deadline)
        return self._reader.objects(self.model.info, outputs)


class PendingRun:
    """A run that `Model.submit` has sent."""

    def __init__(self, client: Client, run: Run) -> None:
        self._client = client
        self._run = run

    def done(self) -> bool:
        """Whether `result` would return without waiting."""
        self._client._waiter.catch_up(self._run.call)
        return self._run.call.done

    def result(self, timeout: float | None = None) -> Outputs:
        """Waits for the outputs. After a TimedOutError the run goes on, and can be waited for."""
        client, call = self._client, self._run.call
        client._waiter.wait(lambda: call.done, client.timeout if timeout is None else timeout)
        return self._run.outputs()

    def cancel(self) -> None:
        """Asks the daemon to drop the run. Unless it is too late, `result` then raises."""
        with self._client._waiter.lock:
            self._client._session.cancel(self._run.call)
            self._client._session.flush()
