"""Writes seeds for the fuzzer of requests and labels into a folder."""

import shutil
import sys
from pathlib import Path

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
shutil.copyfile(Path(__file__).parents[2] / "client/examples/detector_head.json", folder / "graph")
(folder / "lines").write_text(
    '{"name":"a","op":"conv2d","params":{"padding":"same","clamp":[0,Infinity],"shift":3},'
    '"inputs":{"input":{"dtype":"F16","shape":[2],"data":[1.5,NaN]},"weights":[{"dtype":"S8",'
    '"shape":[],"scale":[1,2],"axis":0,"data":3,"constant":false}]},'
    '"outputs":{"output":{"dtype":"QASYMM8","scale":0.5,"zero_point":3}}}\r\n[{"op":"relu"}]\n'
)
(folder / "labels").write_text("0  background\r\n\n2: cat\n")
(folder / "table").write_text("id,name\n1,ant\n2,bee\n")
(folder / "amounts").write_text("1 euro\n2 euro\n5 euro\n")
(folder / "pairs").write_text('{"0": "ant", "bee": 1}')
