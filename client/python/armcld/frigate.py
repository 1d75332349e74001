"""Serves Frigate's ZMQ detector from armcld: python -m armcld.frigate

Frigate sends its model file once, and then a picture of the model's size for each detection. The
reply is always 20 rows of class, score, top, left, bottom and right.
"""

import argparse
import json
import logging
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from . import Client, Error, GraphInfo, InvalidError, Model, connect
from ._tensor import Array, known_shape

DEFAULT_ENDPOINT = "ipc:///tmp/cache/zmq_detector"
ROWS, COLUMNS = 20, 6
# Frigate drops objects below a score of its own, which is higher.
SCORE_THRESHOLD = 0.25
MAX_MESSAGE_BYTES = 1 << 29

log = logging.getLogger("armcld.frigate")


def picture_size(info: GraphInfo) -> tuple[int, int]:
    """The height and width of a detector's input."""
    *_, first, middle, last = known_shape(info.inputs[0])
    return (first, middle) if last in (1, 3) else (middle, last)


def as_pixels(header: dict[str, Any], data: bytes, size: tuple[int, int]) -> Array:
    """Undoes what Frigate's input_tensor and input_dtype did to the picture."""
    dtype, shape = header.get("dtype"), header.get("shape")
    if dtype not in ("uint8", "float32"):
        raise ValueError(f"dtype is {dtype!r}; it must be uint8 or float32")
    if shape not in ([1, *size, 3], [1, 3, *size]):
        raise ValueError(f"shape is {shape}; the model takes a picture of {size[1]}x{size[0]}")
    array = np.frombuffer(data, dtype).reshape(shape)[0]
    array = array if array.shape[2] == 3 else array.transpose(1, 2, 0)
    if dtype == "float32":
        array = np.nan_to_num(np.rint(array * 255 if array.max() <= 1 else array)).clip(0, 255)
    return np.ascontiguousarray(array, np.uint8).reshape(-1)


@dataclass
class Bridge:
    """With `fixed`, that model serves whichever one Frigate names."""

    client: Client
    fixed: str | None = None
    detector: str = "auto"
    name: str | None = None
    size: tuple[int, int] = (0, 0)
    model: Model | None = field(default=None, repr=False)
    last_fault: str = ""

    def load(self, source: str | bytes) -> None:
        info = self.client.validate(source)
        if len(info.inputs) != 1 or len(known_shape(info.inputs[0])) < 3:
            raise InvalidError("model", "a detector's one input must be a picture")
        height, width = size = picture_size(info)
        # Frigate has put the colours in the model's order.
        pipeline = {"width": width, "height": height, "pixel_format": "rgb", "colours": "rgb"}
        pipeline |= {"detector": self.detector, "max_objects": ROWS}
        model = self.client.prepare(
            source, pipeline=pipeline | {"score_threshold": SCORE_THRESHOLD}
        )
        # Some drivers finish compiling only when a kernel first runs.
        model.run(np.zeros(known_shape(model.inputs[0]), np.uint8))
        if self.model:
            self.model.close()
        self.model, self.size = model, size

    def answer(self, parts: Sequence[bytes]) -> bytes:
        header: dict[str, Any] = {}
        try:
            header |= json.loads(parts[0])
            if header.get("model_request"):
                is_loaded = bool(self.fixed or (self.model and self.name == header["model_name"]))
                return json.dumps(
                    {"model_available": is_loaded, "model_loaded": is_loaded}
                ).encode()
            if len(parts) != 2:
                raise ValueError(f"the request has {len(parts)} parts; it must have 2")
            if not header.get("model_data"):
                return self._detect(header, parts[1]).tobytes()
            if not self.fixed:
                self.load(parts[1])
                self.name = header.get("model_name")
            log.info("serving %r", self.fixed or self.name)
            return json.dumps({"model_saved": True, "model_loaded": True}).encode()
        except (Error, OSError, ValueError, TypeError, KeyError, RecursionError) as error:
            self._complain(str(error))
        if header.get("model_request") or header.get("model_data"):
            refusal = dict.fromkeys(("model_available", "model_saved", "model_loaded"), False)
            return json.dumps(refusal).encode()
        return np.zeros((ROWS, COLUMNS), np.float32).tobytes()

    def _complain(self, fault: str) -> None:
        """The same fault may come with every frame."""
        if fault != self.last_fault:
            log.error("%r", fault)
        self.last_fault = fault

    def _detect(self, header: dict[str, Any], data: bytes) -> Array:
        if not self.model:
            raise ValueError("there is no model yet; restart Frigate, or start with --model")
        boxes, scores, classes = self.model.run(as_pixels(header, data, self.size))
        rows = np.zeros((ROWS, COLUMNS), np.float32)
        corners = boxes[:, [1, 0, 3, 2]] / np.tile(self.size, 2)
        rows[: len(scores)] = np.column_stack([classes, scores, corners])
        self.last_fault = ""
        return rows


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m armcld.frigate", description=__doc__)
    parser.add_argument("--endpoint", default=DEFAULT_ENDPOINT, help="default: %(default)s")
    parser.add_argument("--socket", help="the daemon's, instead of $ARMCLD_SOCKET or the usual")
    parser.add_argument("--model", help="a file or @NAME to serve, instead of Frigate's own")
    parser.add_argument("--detector", default="auto", help="its kind, such as ssd or yolov8")
    parser.add_argument("--priority", default="normal", choices=("high", "normal", "low"))
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    logging.basicConfig(level=logging.INFO, format="%(name)s: %(message)s")
    try:
        import zmq  # type: ignore[import-not-found, unused-ignore]
    except ImportError:
        sys.exit("armcld.frigate needs pyzmq: pip install 'armcld[frigate]'")
    try:
        client = connect(options.socket, priority=options.priority, reconnect=True, name="frigate")
        bridge = Bridge(client, options.model, options.detector)
        if options.model:
            bridge.load(options.model)
        if options.endpoint.startswith("ipc:///"):
            os.makedirs(Path(options.endpoint.removeprefix("ipc://")).parent, exist_ok=True)
        listener = zmq.Context.instance().socket(zmq.REP)
        listener.setsockopt(zmq.MAXMSGSIZE, MAX_MESSAGE_BYTES)
        listener.bind(options.endpoint)
    except (Error, OSError, zmq.ZMQError) as error:
        sys.exit(f"armcld.frigate: {error}")
    log.info("listening on %s", options.endpoint)
    try:
        while True:
            listener.send(bridge.answer(listener.recv_multipart()))
    except KeyboardInterrupt:
        client.close()


if __name__ == "__main__":
    main()
