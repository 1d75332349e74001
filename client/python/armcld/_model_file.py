"""Reads a model file. The daemon opens no path, so an ONNX model's external weights follow it."""

import os
from collections.abc import Iterator
from pathlib import Path

from ._errors import InvalidError
from ._protocol import message_class

_MAX_BYTES = 1 << 30
# The daemon refuses a model that nests deeper.
_MAX_DEPTH = 64
# The messages of onnx.proto that lead to a tensor's external_data, and the fields that do.
_STEPS = {
    "model": {7: "graph"},
    "graph": {1: "node", 5: "tensor"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph"},
    "tensor": {13: "entry"},
}
_VARINT, _LENGTH = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for shift, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * shift
        if byte < 0x80:
            return value, at + shift + 1
    return 0, len(data)


def _fields(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    """Those that have a length. A damaged message is left for the daemon to describe."""
    at = 0
    while at < len(data):
        key, at = _varint(data, at)
        if key & 7 in _FIXED_BYTES:
            at += _FIXED_BYTES[key & 7]
            continue
        if key < 8 or key & 7 not in (_VARINT, _LENGTH):
            return
        value, at = _varint(data, at)
        if key & 7 == _LENGTH:
            yield key >> 3, data[at : at + value]
            at += value


def _locations(data: memoryview, kind: str, depth: int = 0) -> Iterator[bytes]:
    if kind == "entry":
        entry = dict(_fields(data))
        if bytes(entry.get(1, b"")) == b"location" and 2 in entry:
            yield bytes(entry[2]).partition(b"\0")[0]
    elif depth < _MAX_DEPTH:
        for number, content in _fields(data):
            if number in _STEPS[kind]:
                yield from _locations(content, _STEPS[kind][number], depth + 1)


def _read_beside(model: Path, location: str, room: int) -> bytes:
    folder = model.parent.resolve()
    path, about = (folder / location).resolve(), f"{model} keeps weights in {location!r}"
    if location.startswith("/") or not path.is_relative_to(folder):
        raise InvalidError("model", f"{about}, which is outside its folder; they must lie inside")
    if not path.is_file():
        raise InvalidError("model", f"{about}, which is missing or not a regular file")
    if path.stat().st_size >= room:
        raise InvalidError("limit", f"{about}; a model and its weights must be under 1 GiB")
    return path.read_bytes()


def read_model(path: str | os.PathLike[str]) -> bytes:
    model = Path(path)
    parts = [model.read_bytes()]
    if parts[0][:1] != b"\x08" or parts[0][4:8] == b"TFL3" or b"location" not in parts[0]:
        return parts[0]
    room = _MAX_BYTES - len(parts[0])
    for location in dict.fromkeys(_locations(memoryview(parts[0]), "model")):
        name = location.decode(errors="replace")
        file = {"location": name, "data": _read_beside(model, name, room)}
        parts.append(message_class("ExternalFiles")(files=[file]).SerializeToString())
        room -= len(parts[-1])
    return b"".join(parts)
