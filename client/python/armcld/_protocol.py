"""The protocol's message classes, and conversions that are driven by their descriptors."""

import re
from collections.abc import Mapping
from functools import cache
from importlib import resources
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.message import Message

from ._errors import InvalidError, error_for

VERSION = 1

# The classes live in a pool of their own, so that an application's generated code cannot clash.
_compiled = resources.files(__package__).joinpath("armcld.binpb").read_bytes()
_classes = message_factory.GetMessages(descriptor_pb2.FileDescriptorSet.FromString(_compiled).file)


def message_class(name: str) -> Any:
    return _classes[f"armcld.v1.{name}"]


Request = message_class("Request")
Reply = message_class("Reply")


def frame(message: Any) -> bytes:
    body: bytes = message.SerializeToString()
    return len(body).to_bytes(4, "little") + body


@cache
def enum_numbers(enum: str) -> dict[str, int]:
    """Maps short names, such as "relu6" for ACTIVATION_RELU6, to numbers."""
    prefix = re.sub("(?<=.)([A-Z])", r"_\1", enum).upper() + "_"
    values = Request.DESCRIPTOR.file.enum_types_by_name[enum].values
    numbers = {value.name.removeprefix(prefix).lower(): value.number for value in values}
    numbers.pop("unspecified", None)
    return numbers


def enum_number(enum: str, name: object, what: str) -> int:
    numbers = enum_numbers(enum)
    if isinstance(name, str) and name.lower() in numbers:
        return numbers[name.lower()]
    code = enum.lower() if enum in ("Activation", "Dtype") else "param"
    raise error_for(code, f"{what} is {name!r}; it must be one of {', '.join(numbers)}")


def enum_name(enum: str, number: int) -> str:
    return next((name for name, n in enum_numbers(enum).items() if n == number), "unknown")


def _is_list(message: Any, name: str) -> bool:
    return hasattr(getattr(message, name), "extend")


def set_fields(message: Any, values: Mapping[str, Any], owner: str) -> None:
    """Sets a message of numbers and enums from Python values. None leaves the default."""
    fields = message.DESCRIPTOR.fields_by_name
    for name, value in values.items():
        if isinstance(value, str) and f"{name}_mode" in fields:
            name = f"{name}_mode"
        if name not in fields:
            known = ", ".join(fields) or "none"
            raise InvalidError("param", f"{owner} has no parameter {name!r}; it has {known}")
        if value is not None:
            _set_field(message, fields[name], value, f"{owner}: {name}")


def _set_field(message: Any, field: Any, value: Any, what: str) -> None:
    if field.enum_type:
        value = enum_number(field.enum_type.name, value, what)
    try:
        if _is_list(message, field.name):
            getattr(message, field.name).extend(np.ravel(value).tolist())
        else:
            setattr(message, field.name, value.item() if isinstance(value, np.generic) else value)
    except (TypeError, ValueError) as error:
        raise InvalidError("param", f"{what} cannot be {value!r}: {error}") from None


def to_dict(message: Any) -> dict[str, Any]:
    """Every field by its name in the protocol, absent ones with their defaults."""

    def convert(field: Any, value: Any) -> Any:
        if isinstance(value, Message):
            return to_dict(value)
        return enum_name(field.enum_type.name, value) if field.enum_type else value

    result: dict[str, Any] = {}
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if field.message_type and field.message_type.name == "Limit":
            result[field.name] = {limit.name: limit.value for limit in value}
        elif _is_list(message, field.name):
            result[field.name] = [convert(field, item) for item in value]
        else:
            result[field.name] = convert(field, value)
    return result
