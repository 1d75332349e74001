"""Times one model on several OpenCL drivers, alternately, against the first of them.

    python3 tests/bench/drivers.py [--model FILE] VENDORS...

Each VENDORS is a folder of .icd files, such as /etc/OpenCL/vendors.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "client/python"), str(ROOT / "tests")]

import harness
from harness.settings import BUILD, SHARED

ROUNDS = 15


def median_us(daemon, model):
    command = [BUILD / "client/armclctl", "--socket", daemon.socket, "bench", "--json", model]
    return json.loads(subprocess.check_output([*command, "--runs", "100"]))["p50_us"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("vendors", nargs="+", metavar="VENDORS")
    parser.add_argument("--model", default=SHARED / "models/mobilenet_v2_1.0_224_int8/model.tflite")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        daemons = [
            stack.enter_context(harness.Daemon(env={"OCL_ICD_VENDORS": folder}))
            for folder in options.vendors
        ]
        clients = [stack.enter_context(daemon.connect()) for daemon in daemons]
        models = [client.load_model(options.model) for client in clients]
        rounds = [[median_us(daemon, options.model) for daemon in daemons] for _ in range(ROUNDS)]
        print(f"{'driver':16}{'µs':>9}{'ratio':>7}  products")
        for number, (client, model) in enumerate(zip(clients, models, strict=True)):
            us = statistics.median(times[number] for times in rounds)
            ratio = statistics.median(times[number] / times[0] for times in rounds)
            products = ", ".join(name for name in model.info.variants if name.startswith("gemm."))
            print(f"{client.status()['device']['driver']:16}{us:9.0f}{ratio:7.2f}  {products}")


if __name__ == "__main__":
    main()
