"""Usage: request_seeds.py DIR. Writes conversations in the form that request.c reads."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "client/python"))

import armcld
from armcld._protocol import Request

WITH_REGION, WAIT, ANSWER, LOSE_WORKER, START = 1, 2, 4, 8, 16
REGION, GRAPH = 0, 1


def graph(input_size, output_size):
    """Its output is its input, padded."""
    given, made = armcld.Tensor("U8", (input_size,)), armcld.Tensor("U8")
    built = armcld.Graph([given], [made])
    built.add("pad", {"input": given}, {"output": made}, padding=(0, output_size - input_size))
    return built.serialize()


def run(*outputs, **payload):
    return {"run": {"graph": GRAPH, "inputs": [payload], "outputs": outputs, "deadline_us": 10**9}}


def conversations(source):
    prepare = (WAIT | ANSWER, {"prepare": {"payload": {"data": source}, "options": {"fuse": True}}})
    span = {"region": REGION, "offset": 4096, "size": 16}
    inline, shared = run(data=bytes(16)), run({"range": span}, range=span)
    yield [prepare, (ANSWER, inline), (ANSWER, shared), (0, {"release": {"handle": GRAPH}})]
    yield [prepare, prepare, (LOSE_WORKER, inline), (START, inline), (ANSWER, {"status": {}})]
    yield [prepare, (0, shared), (0, {"release": {"handle": REGION}}), (0, {"self_test": {}})]
    yield [prepare, (0, inline), (ANSWER, {"cancel": {"request": 4}})]
    tune = (0, {"tune": {"graph": GRAPH}})
    yield [prepare, tune, (ANSWER, tune[1]), prepare, tune, (0, {"cancel": {"request": 7}})]
    chunk = (ANSWER, {"id": 4, "chunk": {"index": 0, "data": bytes(8)}})
    yield [prepare, (0, run(chunked_size=16)), chunk, chunk]
    yield [
        (0, {"validate": {"format": 0, "payload": {"chunked_size": len(source)}}}),
        (WAIT, {"id": 3, "chunk": {"data": source}}),
        (WAIT, {"prepare": {"format": 1, "payload": {"range": span}}}),
    ]


def main(folder):
    opening = [(0, {"hello": {"version": 1}}), (WITH_REGION, {"register_region": {}})]
    for size in (16, 300_000):
        for number, steps in enumerate(conversations(graph(16, size))):
            records = b""
            for position, (flags, fields) in enumerate(opening + steps, 1):
                body = Request(**{"id": position, **fields}).SerializeToString()
                records += bytes([flags]) + len(body).to_bytes(2, "little") + body
            (folder / f"seed-{size}-{number}").write_bytes(records)


main(Path(sys.argv[1]))
