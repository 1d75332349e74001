"""One connection's requests and replies. Nothing here waits: the two clients do that."""

import os
import socket
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from google.protobuf.message import DecodeError

from ._errors import ConnectError, Error, ProtocolError, error_for
from ._protocol import VERSION, Reply, Request, enum_name, enum_number, frame

DEFAULT_SOCKET = "/run/armcld/armcld.sock"
_READ_BYTES = 256 << 10
_CHUNK_BYTES = 256 << 10
_LARGEST_REPLY = 256 << 20

Progress = Callable[[int, int], object]


def socket_path(path: str | os.PathLike[str] | None) -> str:
    return os.fspath(path or os.environ.get("ARMCLD_SOCKET") or DEFAULT_SOCKET)


def connect_error(path: str, error: OSError) -> ConnectError:
    if isinstance(error, PermissionError):
        advice = "is this user in the socket's group?"
    else:
        advice = "is the daemon running? ARMCLD_SOCKET names another socket"
    reason = error.strerror or error
    return ConnectError("connection", f"cannot reach armcld at {path}: {reason} ({advice})")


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
    def __init__(self, connection: socket.socket, inline: bool) -> None:
        connection.setblocking(False)
        self.socket = connection
        self.inline = inline
        self.failure: Error | None = None
        # Bytes of tensor data that one frame may carry; the welcome sets it.
        self.chunk_bytes = 0
        # Handles of collected objects. Finalizers only append, as they can run at any moment.
        self.garbage: deque[int] = deque()
        self._calls: dict[int, Call] = {}
        self._last_id = 0
        self._outgoing: deque[tuple[Iterator[bytes], int | None]] = deque()
        self._unsent = memoryview(b"")
        self._descriptor: int | None = None
        self._incoming = bytearray()
        self._scratch = memoryview(bytearray(_READ_BYTES))

    @property
    def has_output(self) -> bool:
        return bool(self._unsent or self._outgoing)

    def hello(self, priority: str) -> Call:
        number = enum_number("Priority", priority, "priority")
        call = self.start(Request(hello={"version": VERSION, "priority": number}))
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
        try:
            while self._unsent or (self._outgoing and self._next_frame()):
                if self._descriptor is None:
                    sent = self.socket.send(self._unsent, socket.MSG_NOSIGNAL)
                else:
                    sent = socket.send_fds(self.socket, [self._unsent], [self._descriptor])
                    os.close(self._descriptor)
                    self._descriptor = None
                self._unsent = self._unsent[sent:]
        except BlockingIOError:
            pass
        except OSError as error:
            # The daemon may have said why before it closed the connection.
            while self.receive():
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
        if self.failure:
            return False
        try:
            count = self.socket.recv_into(self._scratch)
        except BlockingIOError:
            return False
        except OSError:
            count = 0
        if not count:
            self.fail(ConnectError("connection", "armcld closed the connection"))
            return False
        data = self._scratch[:count]
        if not self._incoming and int.from_bytes(data[:4], "little") == count - 4:
            self._handle(bytes(data[4:]))
        else:
            self._incoming += data
            self.handle_replies()
        return True

    def handle_replies(self) -> None:
        """Some are left over only if an exception, such as a callback's, interrupted a read."""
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
                call.on_progress(reply.progress.programs_built, reply.progress.programs_total)
        else:
            self._finish(call, getattr(reply, kind), None)

    def _finish(self, call: Call, reply: Any, error: Error | None) -> None:
        del self._calls[call.id]
        call.reply, call.error, call.done = reply, error, True
        while call.on_reply:
            call.on_reply.pop(0)(call)

    def fail(self, failure: Error) -> None:
        """Ends the connection and every open call. Its owner still closes the socket."""
        if self.failure:
            return
        self.failure = failure
        for descriptor in (self._descriptor, *(entry[1] for entry in self._outgoing)):
            if descriptor is not None:
                os.close(descriptor)
        self._descriptor = None
        self._outgoing.clear()
        self._unsent = memoryview(b"")
        for call in list(self._calls.values()):
            self._finish(call, None, error_for(failure.code, failure.message))
