"""A connection that sends whatever it is told to, for tests of the protocol."""

import socket

from armcld import _memfd
from armcld._protocol import Reply, Request, enum_name, frame, message_class

from .settings import TIMEOUT

__all__ = ["RawConnection", "Reply", "Request", "message_class", "sealed_memfd"]


def sealed_memfd(size, seals=_memfd.SEAL_SHRINK):
    return _memfd.sealed_memfd(size, seals)


class RawConnection:
    """Requests are keyword arguments of Request: `call(release={"handle": 7})`."""

    def __init__(self, path, hello=True):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(TIMEOUT)
        self.socket.connect(str(path))
        self._last_id = 0
        self.welcome = self.call(hello={"version": 1}).welcome if hello else None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self.socket.close()

    def send_bytes(self, data, fds=()):
        sent = socket.send_fds(self.socket, [data], list(fds)) if fds else 0
        if sent < len(data):
            self.socket.sendall(data[sent:])

    def send(self, fds=(), **fields):
        """Returns the request's id, which is a fresh one unless `id` is given."""
        if "id" not in fields:
            fields["id"] = self._last_id = self._last_id + 1
        self.send_bytes(frame(Request(**fields)), fds)
        return fields["id"]

    def _read(self, count):
        data = bytearray()
        try:
            while len(data) < count and (piece := self.socket.recv(count - len(data))):
                data += piece
        except ConnectionResetError:
            pass
        return bytes(data) if len(data) == count else None

    def receive(self):
        """The next Reply, or None once the daemon has closed the connection."""
        head = self._read(4)
        body = head and self._read(int.from_bytes(head, "little"))
        return None if body is None else Reply.FromString(body)

    def final(self):
        """The next reply that is not a chunk or a progress report."""
        while (reply := self.receive()) and reply.WhichOneof("kind") in ("chunk", "progress"):
            pass
        return reply

    def call(self, fds=(), **fields):
        self.send(fds, **fields)
        return self.final()

    @staticmethod
    def code(reply):
        """The error's short name, such as "protocol", or None for another kind of reply."""
        return enum_name("ErrorCode", reply.error.code) if reply.HasField("error") else None
