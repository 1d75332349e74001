"""Version 1 clients must work for ever. Add files to protocol_v1/, but never change one."""

import os
import re
from pathlib import Path
from string import Template

import pytest
from google.protobuf import descriptor_pb2, message_factory, text_format
from google.protobuf.message import Message

import harness

FOLDER = Path(__file__).with_name("protocol_v1")


def schema(path):
    return descriptor_pb2.FileDescriptorSet.FromString(path.read_bytes()).file[0]


THEN = schema(FOLDER / "schema.binpb")
NOW = schema(harness.ROOT / "client/python/armcld/armcld.binpb")


@pytest.fixture(scope="module")
def messages():
    # Under another name, since some versions of protobuf keep one pool for all such calls.
    renamed = type(THEN).FromString(THEN.SerializeToString().replace(b"armcld.", b"frozen."))
    return {
        name.split(".")[-1]: kind for name, kind in message_factory.GetMessages([renamed]).items()
    }


def promises(file):
    for enum in file.enum_type:
        for value in enum.value:
            yield enum.name, value.name, value.number
    for message in file.message_type:
        for field in message.field:
            oneof = (
                message.oneof_decl[field.oneof_index].name if field.HasField("oneof_index") else ""
            )
            kind = field.label, field.type, field.type_name, field.options.packed
            yield message.name, field.name, field.number, *kind, field.default_value, oneof


def test_the_schema_has_only_grown():
    assert not set(promises(THEN)) - set(promises(NOW))
    required = descriptor_pb2.FieldDescriptorProto.LABEL_REQUIRED
    assert all(field.label != required for message in NOW.message_type for field in message.field)


def test_the_documented_hello(daemon):
    with daemon.raw(hello=False) as raw:
        raw.send_bytes(bytes.fromhex("06000000 0801 1202 0801"))
        reply = raw.receive()
    assert (reply.id, reply.welcome.version) == (1, 1)


def includes(got, recorded):
    """Whether the reply has all that the recording has. It may have more."""
    if isinstance(recorded, Message):
        present = {field.name: value for field, value in got.ListFields()}
        return all(
            field.name in present and includes(present[field.name], value)
            for field, value in recorded.ListFields()
        )
    if hasattr(recorded, "extend"):
        return len(got) == len(recorded) and all(map(includes, got, recorded))
    return got == recorded


def quoted(data):
    return '"' + "".join(f"\\{byte:03o}" for byte in data) + '"'


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.txt")), ids=lambda path: path.stem)
def test_recorded_exchange(daemon, messages, path):
    """`>` is a request and `<` a final reply. `NAME =` gives a Graph, `NAME :` bytes in hex.

    $NAME stands for those bytes, or for the handle that a reply had in that place.
    Each register_region sends a new memfd that holds the bytes 0 to 255.
    """
    names = {}
    entries = re.findall(r"^(\w*) ?([<>=:]) (.*(?:\n .*)*)", path.read_text(), re.M)
    assert entries
    with daemon.raw(hello=False) as raw:
        for name, kind, text in entries:
            if kind == ":":
                names[name] = quoted(bytes.fromhex(text))
            elif kind == "=":
                names[name] = quoted(
                    text_format.Parse(text, messages["Graph"]()).SerializeToString()
                )
            elif kind == ">":
                request = text_format.Parse(Template(text).substitute(names), messages["Request"]())
                body = request.SerializeToString()
                fds = [harness.sealed_memfd(256)] if request.HasField("register_region") else []
                for fd in fds:
                    os.write(fd, bytes(range(256)))
                raw.send_bytes(len(body).to_bytes(4, "little") + body, fds)
                for fd in fds:
                    os.close(fd)
            else:
                got = messages["Reply"].FromString(raw.final().SerializeToString())
                if handle := re.search(r"handle: \$(\w+)", text):
                    names[handle[1]] = got.graph.handle or got.region.handle
                recorded = text_format.Parse(Template(text).substitute(names), messages["Reply"]())
                assert includes(got, recorded), f"recorded:\n{recorded}\ngot:\n{got}"
