"""Tensors: what the daemon is told about an array, and what it says about one."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import DtypeError, InvalidError
from ._protocol import enum_name, enum_number, set_fields

Array = NDArray[Any]

# Plain types come first, so that they are the ones an array's own type selects.
_STORAGE: dict[str, np.dtype[Any]] = {
    name: np.dtype(code)
    for name, code in {
        "F32": "<f4",
        "F16": "<f2",
        "U8": "u1",
        "S8": "i1",
        "U16": "<u2",
        "S16": "<i2",
        "U32": "<u4",
        "S32": "<i4",
        "S64": "<i8",
        "QASYMM8": "u1",
        "QASYMM8_SIGNED": "i1",
        "QSYMM8_PER_CHANNEL": "i1",
        "QSYMM16": "<i2",
        "QASYMM16": "<u2",
        "BOOL": "?",
    }.items()
}


@dataclass(frozen=True, eq=False)
class Tensor:
    """An element type with its quantization. Nodes that name the same object are connected.

    `dtype` is a name such as "F32" or "QASYMM8". `shape` may be left out where `data` gives it
    or a node writes the tensor. `scale` is a sequence, along `axis`, for per-channel weights.
    `data` holds stored values, of exactly the `storage` type. In the daemon's answers,
    `variable_rows` says that the size along `variable_axis` is only an upper bound, and
    `open_axes` lists the sizes of a model's input that its file leaves open.
    """

    dtype: str
    shape: Sequence[int] | None = None
    _: KW_ONLY
    scale: float | Sequence[float] | None = None
    zero_point: int | None = None
    axis: int | None = None
    data: Array | None = field(default=None, repr=False)
    name: str = ""
    variable_rows: bool = False
    open_axes: tuple[int, ...] = ()
    variable_axis: int = 0

    def __post_init__(self) -> None:
        enum_number("Dtype", self.dtype, f"{self._label}: dtype")
        object.__setattr__(self, "dtype", self.dtype.upper())
        shape = getattr(self.data, "shape", None) if self.shape is None else tuple(self.shape)
        object.__setattr__(self, "shape", shape)
        if self.data is not None:
            check_array(self, self.data, f"the data of {self._label}")

    @property
    def _label(self) -> str:
        return f"tensor {self.name!r}" if self.name else "a tensor"

    @property
    def storage(self) -> np.dtype[Any]:
        """The NumPy type of the stored values."""
        return _STORAGE[self.dtype]

    @property
    def nbytes(self) -> int:
        """The size of the stored values."""
        return math.prod(known_shape(self)) * self.storage.itemsize

    def quantize(self, values: ArrayLike) -> Array:
        """The stored values that are nearest to these real ones. Ties go to even, and NaN to 0."""
        real = np.asarray(values, np.float64)
        if self.storage.kind in "fb":
            return real.astype(self.storage)
        limits = np.iinfo(self.storage)
        steps = np.rint(np.nan_to_num(real / self._scales(real.ndim))) + (self.zero_point or 0)
        # The largest S64 is no float.
        highest = limits.max if limits.bits < 64 else np.nextafter(2.0**63, 0)
        return np.asarray(np.clip(steps, limits.min, highest)).astype(self.storage)

    def dequantize(self, stored: Array) -> Array:
        """The real values, as float32. Those of a tensor without a scale stay as they are."""
        if self.scale is None:
            return stored
        steps = stored.astype(np.float32) - np.float32(self.zero_point or 0)
        return np.asarray(steps * self._scales(stored.ndim), np.float32)

    def _scales(self, rank: int) -> Array:
        scales = np.array(1 if self.scale is None else self.scale, np.float32)
        if scales.size == 1:
            return scales.reshape(())
        return scales.reshape(-1, *[1] * (rank - 1 - (self.axis or 0) % rank))


def known_shape(tensor: Tensor) -> tuple[int, ...]:
    if tensor.shape is None:
        raise InvalidError("input_shape", f"{tensor._label} has no shape")
    return tuple(tensor.shape)


def as_tensor(value: Tensor | Array) -> Tensor:
    """An array stands for a constant of its own plain type."""
    if isinstance(value, Tensor):
        return value
    if isinstance(value, np.ndarray):
        for name, storage in _STORAGE.items():
            if value.dtype.newbyteorder("<") == storage:
                return Tensor(name, data=value)
    found = getattr(value, "dtype", type(value).__name__)
    raise DtypeError("dtype", f"no tensor type is stored as {found}; convert it yourself")


def check_array(tensor: Tensor, array: Array, what: str) -> None:
    """Accepts any strides and byte order, but no other type or shape."""
    storage = tensor.storage
    if not isinstance(array, (np.ndarray, np.generic)):
        message = f"{what} is a {type(array).__name__}; it must be a NumPy array of {storage}"
        raise DtypeError("dtype", message)
    if array.dtype != storage and array.dtype.newbyteorder("<") != storage:
        message = f"{what} is {array.dtype}; {tensor.dtype} needs {storage}, and nothing is cast"
        raise DtypeError("dtype", message)
    if array.shape != tensor.shape:
        message = f"{what} has shape {array.shape}; it must have shape {tensor.shape}"
        raise InvalidError("input_shape", message)


def stored_bytes(tensor: Tensor, array: Array) -> bytes:
    return array.astype(tensor.storage, copy=False).tobytes()


def encode_tensor(tensor: Tensor, message: Any, name: str, with_data: bool) -> None:
    values = {key: getattr(tensor, key) for key in ("dtype", "scale", "zero_point", "axis")}
    set_fields(message, {"name": name, **values}, f"tensor {name!r}")
    if tensor.shape is not None:
        message.shape.SetInParent()
        set_fields(message.shape, {"dims": tensor.shape}, f"tensor {name!r}")
    if with_data and tensor.data is not None:
        message.data = stored_bytes(tensor, tensor.data)


def decode_tensor(message: Any) -> Tensor:
    per_channel = message.HasField("axis") or len(message.scale) > 1
    return Tensor(
        enum_name("Dtype", message.dtype),
        tuple(message.shape.dims),
        scale=tuple(message.scale) if per_channel else next(iter(message.scale), None),
        zero_point=message.zero_point if message.scale or message.zero_point else None,
        axis=message.axis if per_channel else None,
        name=message.name,
        variable_rows=message.variable_rows,
        variable_axis=message.variable_axis,
        open_axes=tuple(message.open_axes),
    )
