"""Usage: graph_seeds.py DIR. Writes the smallest few random cases of each operator as graphs."""

import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "client/python")]

from harness import case_graph, references  # noqa: E402

for op in references.OPERATORS:
    graphs = sorted((case_graph(case)[0].serialize() for case in references.cases_of(op)), key=len)
    for number, graph in enumerate(graphs[:24]):
        Path(sys.argv[1], f"seed-{op}-{number}").write_bytes(graph)
