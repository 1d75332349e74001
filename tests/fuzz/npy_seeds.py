"""Writes seeds for the .npy fuzzer into a folder."""

import sys
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for index, dtype in enumerate(["u1", "<i2", ">f2", ">f4", "<i8", "<u4"]):
    array = np.arange(6, dtype=dtype).reshape([(6,), (2, 3), (1, 3, 2)][index % 3])
    with (folder / f"{index}.npy").open("wb") as file:
        np.lib.format.write_array(file, array.T, version=(index % 3 + 1, 0))
