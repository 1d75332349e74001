"""Quantized inference through the armcld daemon.

>>> with armcld.connect() as client:
...     outputs = client.load_model("model.tflite").run(array)

`armcld.aio` has the same calls for asyncio.
"""

from ._client import Client, Detector, Model, PendingRun, connect
from ._errors import (
    CancelledError,
    ConnectError,
    DeadlineError,
    DeviceError,
    DeviceLostError,
    DtypeError,
    Error,
    InvalidError,
    LimitError,
    NotPermittedError,
    ProtocolError,
    TimedOutError,
    UnsupportedError,
)
from ._graph import Graph, GraphInfo, operators
from ._objects import DetectedObject
from ._prepared import Dispatch, Outputs
from ._tensor import Tensor

__version__ = "0.1.0"

__all__ = [
    "CancelledError",
    "Client",
    "ConnectError",
    "DeadlineError",
    "DetectedObject",
    "Detector",
    "DeviceError",
    "DeviceLostError",
    "Dispatch",
    "DtypeError",
    "Error",
    "Graph",
    "GraphInfo",
    "InvalidError",
    "LimitError",
    "Model",
    "NotPermittedError",
    "Outputs",
    "PendingRun",
    "ProtocolError",
    "Tensor",
    "TimedOutError",
    "UnsupportedError",
    "connect",
    "operators",
]
