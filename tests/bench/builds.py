"""Times the rows of peers.py on this build's daemon and on another's, alternately.

    python3 tests/bench/builds.py [--device SELECTOR] [--rounds N] BUILD [GROUP...]

A ratio is this build's time over the other's: the median of the rounds, and their range.
"""

import argparse
import collections
import statistics
from pathlib import Path

from peers import GROUPS, Bench

import harness


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", metavar="BUILD", type=Path, help="the other build folder")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--device", help="as for armcld")
    parser.add_argument("--rounds", type=int, default=5)
    parser.set_defaults(no_peers=True, profile=False)
    options = parser.parse_args()
    with (
        harness.Daemon(device=options.device) as ours,
        harness.Daemon(device=options.device, build=options.other.resolve()) as theirs,
    ):
        benches = Bench(ours, options), Bench(theirs, options)
        print(f"{benches[0].device}\n{'work':66}{'this µs':>9}{'other µs':>10}{'ratio':>7}")
        for name in options.groups or GROUPS:
            times = collections.defaultdict(list)
            for _ in range(options.rounds):
                for (label, this, _), (_, other, _) in zip(
                    *map(GROUPS[name], benches), strict=True
                ):
                    times[label.split(" / ")[0]].append((this, other, this / other))
            for label, rounds in times.items():
                columns = list(zip(*rounds, strict=True))
                this, other, ratio = map(statistics.median, columns)
                spread = f"{min(columns[2]):.2f} to {max(columns[2]):.2f}"
                print(f"{label:66}{this:9.1f}{other:10.1f}{ratio:7.2f}  {spread}", flush=True)


if __name__ == "__main__":
    main()
