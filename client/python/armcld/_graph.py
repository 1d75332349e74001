"""Graphs of operators, and the daemon's description of one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ._errors import InvalidError, UnsupportedError
from ._protocol import enum_name, message_class, set_fields
from ._tensor import Array, Tensor, as_tensor, decode_tensor, encode_tensor

# A role takes one tensor, or a list where it repeats, as the inputs of a concatenation do.
Ports = Mapping[str, Tensor | Array | Sequence[Tensor | Array]]

_Node = message_class("Node")


def operators() -> dict[str, tuple[str, ...]]:
    """The name of every operator, with the names of its parameters."""
    fields = _Node.DESCRIPTOR.oneofs_by_name["op"].fields
    return {field.name: tuple(field.message_type.fields_by_name) for field in fields}


def _flatten(ports: Ports) -> list[tuple[str, Tensor]]:
    return [
        (role, as_tensor(item))
        for role, value in ports.items()
        for item in (value if isinstance(value, Sequence) else [value])
    ]


class Graph:
    """Operators that run on the device with one round trip.

    `inputs` are given to each run and `outputs` come back, in these orders. Any other tensor
    is a constant if it has `data`, and otherwise must be written by a node.
    """

    def __init__(self, inputs: Iterable[Tensor] = (), outputs: Iterable[Tensor] = ()) -> None:
        self.inputs = list(inputs)
        self.outputs = list(outputs)
        self._nodes: list[tuple[Any, list[tuple[str, Tensor]], list[tuple[str, Tensor]]]] = []

    def add(self, op: str, inputs: Ports, outputs: Ports, /, name: str = "", **params: Any) -> None:
        """Adds a node. `inputs` and `outputs` map roles, such as "weights", to tensors."""
        node = _Node(name=name or None)
        field = _Node.DESCRIPTOR.fields_by_name.get(op)
        if field is None or field.containing_oneof is None:
            message = f"there is no operator {op!r}; there are {', '.join(operators())}"
            raise UnsupportedError("unsupported", message)
        getattr(node, op).SetInParent()
        set_fields(getattr(node, op), params, op)
        self._nodes.append((node, _flatten(inputs), _flatten(outputs)))

    def serialize(self) -> bytes:
        """The protocol's Graph message."""
        graph = message_class("Graph")()
        positions: dict[Tensor, int] = {}
        run_inputs = set(self.inputs)

        def position(tensor: Tensor, role: str) -> int:
            if tensor not in positions:
                positions[tensor] = len(positions)
                name = tensor.name or role
                encode_tensor(tensor, graph.tensors.add(), name, tensor not in run_inputs)
            return positions[tensor]

        for template, inputs, outputs in self._nodes:
            node = graph.nodes.add()
            node.CopyFrom(template)
            prefix = f"{node.name}." if node.name else ""
            for ports, tensors in ((node.inputs, inputs), (node.outputs, outputs)):
                for role, tensor in tensors:
                    ports.add(role=role, tensor=position(tensor, prefix + role))
        graph.inputs.extend([position(tensor, "input") for tensor in self.inputs])
        graph.outputs.extend([position(tensor, "output") for tensor in self.outputs])
        return bytes(graph.SerializeToString())


def single_operator(
    op: str, inputs: Ports, outputs: Mapping[str, Tensor], params: Mapping[str, Any]
) -> tuple[Graph, list[Array]]:
    """A graph of one node and the arrays to run it on. All but the first input are constants."""
    arrays: list[Array] = []
    graph = Graph(outputs=outputs.values())
    graph.add(op, inputs, outputs, **params)
    for role, tensor in graph._nodes[0][1]:
        if tensor.data is None:
            raise InvalidError("param", f"{op}: input {role!r} has no data")
        if not arrays:
            graph.inputs.append(tensor)
            arrays.append(tensor.data)
    return graph, arrays


@dataclass(frozen=True)
class GraphInfo:
    """What the daemon says of a graph or model. `variants` to `tuned` need a prepare."""

    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    operators: dict[str, int]
    variants: tuple[str, ...]
    programs: int
    dispatches: int
    device_bytes: int
    tuned: bool
    # What a model file says of itself: its labels by class, how it wants its pixels, and which kind
    # of detector it is. `kind_labels` are those of a pipeline's classifier.
    labels: tuple[str, ...] = ()
    mean: tuple[float, ...] = ()
    std: tuple[float, ...] = ()
    detector: str | None = None
    kind_labels: tuple[str, ...] = ()


def decode_info(message: Any) -> GraphInfo:
    metadata = message.metadata
    return GraphInfo(
        tuple(map(decode_tensor, message.inputs)),
        tuple(map(decode_tensor, message.outputs)),
        {entry.op: entry.count for entry in message.operators},
        tuple(message.variants),
        message.programs,
        message.dispatches,
        message.device_bytes,
        message.tuned,
        tuple(metadata.labels),
        tuple(metadata.mean),
        tuple(metadata.std),
        enum_name("Detector", metadata.detector) if metadata.detector else None,
        tuple(metadata.kind_labels),
    )
