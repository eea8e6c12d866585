#!/usr/bin/env python3
"""usage: bench.py BUILD

Prints what libprof adds to a call, as a ratio to two clock reads timed in the same process.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

TARGET_RATIO = 2.0
PROCESSES = 7
CLOCK, PLAIN, WRAPPED, NVTX, HEADER = range(5)


class Setup(NamedTuple):
    calls: int
    settings: dict[str, str] | None  # None leaves the library out
    columns: dict[str, int]


SETUPS = (
    Setup(100_000, {}, {"wrapped function": WRAPPED, "NVTX push and pop": NVTX, "libprof.h range": HEADER}),
    Setup(100_000, None, {"libprof.h range, library absent": HEADER}),
    Setup(20_000, {"LIBPROF_CLOCK": "monotonic"}, {"wrapped function, monotonic clock": WRAPPED}),
    Setup(1_000, {"LIBPROF_PAPI_EVENTS": "perf::PAGE-FAULTS"}, {"wrapped function, one counter": WRAPPED}),
)


def measure_rounds(build: Path, setup: Setup) -> list[list[float]]:
    with tempfile.TemporaryDirectory(dir=build) as folder:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("LIBPROF_")}
        if setup.settings is not None:
            environment |= setup.settings | {
                "LD_PRELOAD": str(build / "libprof.so"),
                "LIBPROF_FUNCTIONS": "wrapped",
                "LIBPROF_OUTPUT": folder,
                "LIBPROF_QUIET": "1",
            }
        output = subprocess.check_output([build / "bench", str(setup.calls)], env=environment, text=True)
        if setup.settings is not None and not any(Path(folder).glob("*.json")):
            sys.exit("bench: libprof recorded nothing, so there is no cost to show")
    return [[float(word) for word in line.split()] for line in output.splitlines()]


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    added_ns: dict[str, list[float]] = defaultdict(list)
    ratios: dict[str, list[float]] = defaultdict(list)
    # Several processes, because the layout of memory moves the result as much as the machine's other work does.
    for setup in SETUPS * PROCESSES:
        for costs in measure_rounds(build, setup):
            for kind, column in setup.columns.items():
                added_ns[kind].append(costs[column] - costs[PLAIN])
                ratios[kind].append(added_ns[kind][-1] / costs[CLOCK])
    print(f"{'added cost per call':36}{'ns':>8}  ratio to two clock reads (quartiles)")
    for kind, values in ratios.items():
        low, median, high = statistics.quantiles(values)
        print(f"{kind:36}{statistics.median(added_ns[kind]):8.1f}{median:8.2f}  ({low:.2f} to {high:.2f})")
    is_met = statistics.median(ratios["wrapped function"]) <= TARGET_RATIO
    print(f"target for a wrapped function: at most {TARGET_RATIO:g}, {'met' if is_met else 'MISSED'}")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
