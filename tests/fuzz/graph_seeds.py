"""Usage: graph_seeds.py DIR. Writes small cases of each operator, and chains that get fused."""

import itertools
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "client/python")]

import armcld  # noqa: E402
from harness import case_graph, references  # noqa: E402


def chain(ops, dtype, **convolution):
    first = last = armcld.Tensor("QASYMM8", (1, 6, 6, 8), scale=0.5, zero_point=128)
    graph = armcld.Graph([first], [])
    for op in ops:
        inputs, params = {"input": last}, {}
        made = armcld.Tensor(last.dtype, scale=0.5, zero_point=last.zero_point)
        if op == "quantize":
            made = armcld.Tensor(dtype, scale=0.5, zero_point=128 if dtype == "QASYMM8" else 0)
        elif op == "pad":
            params = {"padding": (0, 0, 1, 1, 1, 1, 0, 0)}
        elif op == "add":
            inputs = {"a": last, "b": first}
        else:
            shape, axis = ((8, 1, 1, 8), 0) if op == "conv2d" else ((1, 3, 3, 8), 3)
            data, params = np.ones(shape, np.int8), convolution
            inputs["weights"] = armcld.Tensor(
                "QSYMM8_PER_CHANNEL", data=data, scale=[0.01] * 8, axis=axis
            )
        graph.add(op, inputs, {"output": made}, **params)
        last = made
    graph.outputs.append(last)
    return graph.serialize()


def main(folder):
    for op in references.OPERATORS:
        graphs = (case_graph(case)[0].serialize() for case in references.cases_of(op))
        for number, graph in enumerate(sorted(graphs, key=len)[:24]):
            (folder / f"seed-{op}-{number}").write_bytes(graph)
    chains = itertools.permutations(("quantize", "pad", "conv2d", "depthwise_conv2d", "add"), 4)
    for number, (ops, dtype) in enumerate(itertools.product(chains, ("QASYMM8", "QASYMM8_SIGNED"))):
        (folder / f"seed-chain-{number}").write_bytes(chain(ops, dtype))
    block = ("depthwise_conv2d", "conv2d")
    for number, rest in enumerate(((), ("add",), ("conv2d",), ("add", "conv2d"))):
        graph = chain((*block, *rest) * 3, "QASYMM8", padding_mode="same")
        (folder / f"seed-blocks-{number}").write_bytes(graph)


main(Path(sys.argv[1]))
