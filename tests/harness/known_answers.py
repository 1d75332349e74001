"""Writes the worker's known answers, from the graphs of known_graphs.py and the references:

PYTHONPATH=client/python:tests python3 -m harness.known_answers \\
    >daemon/worker/programs/known_answers.c
"""

import ctypes
import textwrap

import numpy as np

from .known_graphs import known_graphs

FLAGS = ("is_large", "in_half")
XXH64 = ctypes.CDLL("libxxhash.so.0").XXH64
XXH64.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64
XXH64.restype = ctypes.c_uint64


def digest_of(outputs):
    digest = 0
    for output in outputs:
        data = np.where(output == 0, output.dtype.type(0), output).tobytes()
        digest = XXH64(data, len(data), digest)
    return digest


def literal(data):
    """Digits are escaped too, so that each octal escape ends by itself."""
    lines = [""]
    for byte in data:
        if len(lines[-1]) > 88:
            lines.append("")
        lines[-1] += chr(byte) if bytes([byte]).isalpha() else f"\\{byte:o}"
    return "\n".join(f'     "{line}"' for line in lines)


def entry(known):
    graph = known.graph.serialize()
    fields = [str(len(graph)), *(f".{flag} = true" for flag in FLAGS if getattr(known, flag))]
    if known.is_rounded:
        values = np.concatenate([output.ravel() for output in known.outputs])
        listed = ", ".join(f"{value:.6e}F" for value in values)
        fields += [f".value_count = {values.size}", f".values = (const float[]){{{listed}}}"]
    else:
        fields.append(f".digest = 0x{digest_of(known.outputs):016x}")
    indent = " " * 5
    rest = textwrap.fill(", ".join(fields), 98, initial_indent=indent, subsequent_indent=indent)
    return f'    {{"{known.family}",\n{literal(graph)},\n{rest}}},'


def source():
    return "\n".join(
        [
            "// Written by tests/harness/known_answers.py.",
            '#include "daemon/worker/programs/known_answers.h"\n',
            "// clang-format off",
            "const struct known_answer known_answers[] = {",
            *map(entry, known_graphs()),
            "    {0},\n};\n",
        ]
    )


if __name__ == "__main__":
    print(source(), end="")
