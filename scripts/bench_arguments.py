#!/usr/bin/env python3
"""usage: bench_arguments.py BUILD

Prints what a wrapped call costs with arguments or a recording window, as a ratio to two clock reads.
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

PROCESSES = 5
SETUPS = {
    "no arguments": ["sized"],
    "one integer": ["sized{m=int(arg1)}"],
    "three integers, FLOPs and bytes": ["sized{m=int(arg1), n=int(arg2), k=int(arg3), flops=2*m*n*k, bytes=8*m*n}"],
    "an integer behind a pointer": ["sized{n=int_at(arg4)}"],
    "past the warm-up": ["sized", "--skip-calls", "1"],
    "outside the window": ["sized", "--only-in", "nothing"],
}


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    rounds: dict[str, list[list[float]]] = {name: [] for name in SETUPS}
    with tempfile.TemporaryDirectory(dir=build) as folder:
        for name, options in [*SETUPS.items()] * PROCESSES:
            command = [str(build / "libprof"), "run", "-qo", folder, "-f", *options, str(build / "bench_arguments")]
            output = subprocess.check_output(command, text=True)
            rounds[name] += [[float(word) for word in line.split()] for line in output.splitlines()]
    print(f"{'cost of a wrapped call':36}{'ns':>8}  ratio to two clock reads")
    for name, costs in rounds.items():
        ratio = statistics.median(call / clock for clock, call in costs)
        print(f"{name:36}{statistics.median(call for _, call in costs):8.1f}{ratio:8.2f}")


if __name__ == "__main__":
    main()
