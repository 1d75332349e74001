"""One connection's requests and replies. Nothing here waits: the two clients do that."""

import os
import socket
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from google.protobuf.message import DecodeError

from ._errors import ConnectError, Error, ProtocolError, error_for
from ._fork import renew_after_fork
from ._protocol import VERSION, Reply, Request, enum_name, enum_number, frame

_READ_BYTES = 256 << 10
_CHUNK_BYTES = 256 << 10
_LARGEST_REPLY = 256 << 20

Progress = Callable[[int, int], object]

_INTERRUPTED = (
    "the connection was closed, because an exception such as KeyboardInterrupt came in the middle "
    "of a message; connect again"
)
_FORKED = "this client was inherited through a fork; the child process must connect by itself"


class Call:
    """An open request. `on_reply` runs when it ends, well or not."""

    __slots__ = ("abandoned", "chunks", "done", "error", "id", "on_progress", "on_reply", "reply")

    def __init__(self, request_id: int) -> None:
        self.id = request_id
        self.done = False
        self.abandoned = False
        self.reply: Any = None
        self.error: Error | None = None
        self.chunks: dict[int, bytearray] = {}
        self.on_reply: list[Callable[[Call], object]] = []
        self.on_progress: Progress | None = None

    def value(self) -> Any:
        if self.error:
            raise self.error
        return self.reply


class Session:
    """A signal handler can raise anywhere, even between a `send` and the note of what was sent.

    So `_is_changing` is set around every change to the queues. Whoever finds it left set ends the
    connection. It is never cleared by a `finally`, since an exception is what it is there to show.
    """

    def __init__(
        self, connection: socket.socket, inline: bool, reconnects: bool, name: str | None = None
    ) -> None:
        self.name = name
        self.inline = inline
        self.reconnects = reconnects
        # It counts connections. A handle is good only on the one that gave it.
        self.generation = 0
        # Bytes of tensor data that one frame may carry; the welcome sets it.
        self.chunk_bytes = 0
        self._calls: dict[int, Call] = {}
        self._last_id = 0
        self._outgoing: deque[tuple[Iterator[bytes], int | None]] = deque()
        self._unsent = memoryview(b"")
        self._descriptor: int | None = None
        self._scratch = memoryview(bytearray(_READ_BYTES))
        self._is_changing = False
        self._is_inherited = False
        self.open(connection)
        renew_after_fork(self)

    def open(self, connection: socket.socket) -> None:
        """For a new session, or one that has failed."""
        connection.setblocking(False)
        self.generation += 1
        self.socket = connection
        # Handles of collected objects. Finalizers only append, as they can run at any moment.
        self.garbage: deque[int] = deque()
        self._incoming = bytearray()
        self.failure: Error | None = None

    def close(self) -> None:
        self.reconnects = False
        self.fail(ConnectError("connection", "the client is closed"))

    def check(self) -> None:
        """Ends the connection if a change was left half done."""
        if self._is_changing:
            self.fail(ConnectError("connection", _INTERRUPTED))

    def after_fork(self) -> None:
        """Lets go of the connection, and leaves it as it is for the parent."""
        self._is_inherited = True
        self.reconnects = False
        self.failure = self.failure or ConnectError("connection", _FORKED)
        # The open calls end at the next check: their callbacks should not run inside fork().
        self._is_changing = True
        self.socket.close()
        self._drop_output()

    def refuse_if_forked(self) -> None:
        if self._is_inherited:
            raise ConnectError("connection", _FORKED)

    @property
    def has_output(self) -> bool:
        return bool(self._unsent or self._outgoing)

    def hello(self, priority: str) -> Call:
        number = enum_number("Priority", priority, "priority")
        call = self.start(
            Request(hello={"version": VERSION, "priority": number, "name": self.name})
        )
        call.on_reply.append(self._welcome)
        return call

    def _welcome(self, call: Call) -> None:
        if call.reply is not None:
            self.chunk_bytes = min(_CHUNK_BYTES, call.reply.max_frame_bytes // 2)

    def start(
        self,
        request: Any,
        payloads: Sequence[tuple[int, Any, bytes]] = (),
        descriptor: int | None = None,
    ) -> Call:
        """Queues a request. Each payload is its index, its message and its bytes.

        The session closes `descriptor`.
        """
        self.check()
        if self.failure:
            if descriptor is not None:
                os.close(descriptor)
            raise error_for(self.failure.code, self.failure.message)
        while self.garbage:
            self._queue(Request(release={"handle": self.garbage.popleft()}), (), None)
        chunked = []
        room = self.chunk_bytes
        for index, payload, data in payloads:
            if len(data) <= room:
                payload.data = data
                room -= len(data)
            else:
                payload.chunked_size = len(data)
                chunked.append((index, data))
        return self._queue(request, chunked, descriptor)

    def _queue(
        self, request: Any, chunked: Sequence[tuple[int, bytes]], descriptor: int | None
    ) -> Call:
        request.id = self._last_id = self._last_id + 1
        call = self._calls[self._last_id] = Call(self._last_id)
        # The request joins the output in one step, so an interruption leaves all of it or none.
        if chunked or descriptor is not None or self._unsent or self._outgoing:
            self._outgoing.append((self._frames(call, frame(request), chunked), descriptor))
        else:
            self._unsent = memoryview(frame(request))
        return call

    def _frames(
        self, call: Call, head: bytes, chunked: Sequence[tuple[int, bytes]]
    ) -> Iterator[bytes]:
        yield head
        for index, data in chunked:
            for offset in range(0, len(data), self.chunk_bytes):
                if call.done:
                    return
                piece = data[offset : offset + self.chunk_bytes]
                yield frame(Request(id=call.id, chunk={"index": index, "data": piece}))

    def cancel(self, call: Call) -> None:
        self.check()
        if not call.done:
            self.start(Request(cancel={"request": call.id}))

    def abandon(self, call: Call) -> None:
        """Nobody will take this call's reply, so stop its work and free what it creates."""
        call.abandoned = True
        if call.done:
            self._discard(call)
        else:
            call.on_reply.append(self._discard)
            self.cancel(call)

    def _discard(self, call: Call) -> None:
        # A region releases its own handle.
        if (
            call.reply is not None
            and call.reply.DESCRIPTOR.name == "GraphInfo"
            and call.reply.handle
        ):
            self.garbage.append(call.reply.handle)

    def flush(self) -> None:
        """Writes what the socket takes now."""
        self.check()
        if self._unsent or self._outgoing:
            self._is_changing = True
            self._write()
            self._is_changing = False

    def _write(self) -> None:
        try:
            while self._unsent or (self._outgoing and self._next_frame()):
                if self._descriptor is None:
                    sent = self.socket.send(self._unsent, socket.MSG_NOSIGNAL)
                else:
                    sent = socket.send_fds(self.socket, [self._unsent], [self._descriptor])
                    descriptor, self._descriptor = self._descriptor, None
                    os.close(descriptor)
                self._unsent = self._unsent[sent:]
        except BlockingIOError:
            pass
        except OSError as error:
            if error.errno is None:  # not the system's: a signal handler's TimeoutError, say
                raise
            # The daemon may have said why before it closed the connection.
            while self._read():
                pass
            self.fail(ConnectError("connection", f"lost the connection to armcld: {error}"))

    def _next_frame(self) -> bool:
        while self._outgoing:
            frames, self._descriptor = self._outgoing[0]
            self._outgoing[0] = frames, None
            if data := next(frames, None):
                self._unsent = memoryview(data)
                return True
            self._outgoing.popleft()
        return False

    def receive(self) -> bool:
        """Reads once and handles the complete replies. Returns whether there was anything."""
        self.check()
        self._is_changing = True
        has_read = self._read()
        self._is_changing = False
        return has_read

    def _read(self) -> bool:
        if self.failure:
            return False
        try:
            count = self.socket.recv_into(self._scratch)
        except BlockingIOError:
            return False
        except OSError as error:
            if error.errno is None:
                raise
            count = 0
        if not count:
            self.fail(ConnectError("connection", "armcld closed the connection"))
            return False
        data = self._scratch[:count]
        if not self._incoming and int.from_bytes(data[:4], "little") == count - 4:
            self._handle(bytes(data[4:]))
        else:
            self._incoming += data
            self._handle_incoming()
        return True

    def handle_replies(self) -> None:
        """Some are left over only if a progress callback raised during a read."""
        self.check()
        if self._incoming:
            self._is_changing = True
            self._handle_incoming()
            self._is_changing = False

    def _handle_incoming(self) -> None:
        incoming = self._incoming
        while len(incoming) >= 4 and not self.failure:
            end = 4 + int.from_bytes(incoming[:4], "little")
            if end > _LARGEST_REPLY:
                self.fail(ProtocolError("protocol", f"a reply of {end} bytes is not from armcld"))
            if end > len(incoming):
                break
            body = bytes(incoming[4:end])
            del incoming[:end]
            self._handle(body)

    def _handle(self, body: bytes) -> None:
        try:
            reply = Reply.FromString(body)
        except DecodeError as error:
            self.fail(ProtocolError("protocol", f"cannot decode a reply: {error}"))
            return
        kind = reply.WhichOneof("kind")
        call = self._calls.get(reply.id)
        if kind == "error":
            failure = error_for(enum_name("ErrorCode", reply.error.code), reply.error.message)
            if call:
                self._finish(call, None, failure)
            elif reply.id == 0:
                self.fail(failure)
        elif call is None or kind is None:
            return
        elif kind == "chunk":
            call.chunks.setdefault(reply.chunk.index, bytearray()).extend(reply.chunk.data)
        elif kind == "progress":
            if call.on_progress and not call.abandoned:
                # Between two replies all is in order, so the caller's function may raise.
                self._is_changing = False
                call.on_progress(reply.progress.programs_built, reply.progress.programs_total)
                self._is_changing = True
        else:
            self._finish(call, getattr(reply, kind), None)

    def _finish(self, call: Call, reply: Any, error: Error | None) -> None:
        # The call stays open to the last, so that after an interruption `fail` still ends it.
        call.reply, call.error = reply, error
        while call.on_reply:
            call.on_reply[0](call)
            del call.on_reply[0]
        call.done = True
        del self._calls[call.id]

    def fail(self, failure: Error) -> None:
        """Ends the connection and every open call. Its owner still closes the socket."""
        self._is_changing = True
        failure = self.failure = self.failure or failure
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self._drop_output()
        for call in list(self._calls.values()):
            self._finish(call, None, error_for(failure.code, failure.message))
        self._is_changing = False

    def _drop_output(self) -> None:
        descriptors = {self._descriptor, *(entry[1] for entry in self._outgoing)}
        self._descriptor = None
        self._outgoing.clear()
        self._unsent = memoryview(b"")
        for descriptor in descriptors:
            if descriptor is not None:
                os.close(descriptor)
