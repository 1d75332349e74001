"""Writes small models of every operator into a folder."""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2] / "client/python"))
sys.path.insert(0, str(Path(__file__).parents[1]))

from harness.tflite_models import GENERATORS

for op, generate in GENERATORS.items():
    for number, sample in enumerate(generate(np.random.default_rng(0))):
        if len(sample.model) < 3000 and number < 12:
            (Path(sys.argv[1]) / f"{op}-{number}").write_bytes(sample.model)
