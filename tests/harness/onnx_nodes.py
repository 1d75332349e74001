"""ONNX's own tests of single nodes, from the package libonnx-testdata."""

from pathlib import Path

from .onnx_models import numpy_helper, onnx

DATA = Path("/usr/share/libonnx-testdata/data")
FOLDERS = sorted(
    path.parent
    for group in ("node", "pytorch-converted", "pytorch-operator")
    for path in DATA.glob(f"{group}/*/model.onnx")
)
# The inputs that give shapes or axes, which must be known at load.
PARAMETERS = {
    "ConstantOfShape": [0],
    "Dropout": [2],
    "OneHot": [1],
    "Pad": [1],
    "Range": [0, 1, 2],
    "Resize": [1, 2, 3],
    "Slice": [1, 2, 3, 4],
    **{
        op: [1]
        for op in (
            "Expand",
            "ReduceSum",
            "Reshape",
            "Split",
            "Squeeze",
            "Tile",
            "TopK",
            "Unsqueeze",
            "Upsample",
        )
    },
}


def read_arrays(folder, kind):
    paths = sorted(
        folder.glob(f"test_data_set_0/{kind}_*.pb"), key=lambda path: (len(path.name), path)
    )
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def read_test(folder):
    """The model with its parameters as initializers, and the positions of the other inputs."""
    model = onnx.load(folder / "model.onnx")
    graph = model.graph
    known = {tensor.name for tensor in graph.initializer}
    names = [port.name for port in graph.input if port.name not in known]
    wanted = {
        node.input[index]
        for node in graph.node
        for index in PARAMETERS.get(node.op_type, ())
        if index < len(node.input)
    }
    for index, name in enumerate(names):
        if name in wanted:
            graph.initializer.append(onnx.load_tensor(folder / f"test_data_set_0/input_{index}.pb"))
            graph.initializer[-1].name = name
    return model, [index for index, name in enumerate(names) if name not in wanted]
