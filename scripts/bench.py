#!/usr/bin/env python3
"""usage: bench.py BUILD

Prints what libprof adds to a call, as a ratio to two clock reads timed in the same process.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

TARGET_RATIO = 2.0
KINDS = ("wrapped function", "NVTX push and pop", "libprof.h range")


def measure(build: Path, calls: int, settings: dict[str, str] | None) -> dict[str, tuple[float, float]]:
    """Return the added nanoseconds and the ratio for each kind of call: medians over interleaved rounds."""
    with tempfile.TemporaryDirectory(dir=build) as folder:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("LIBPROF_")}
        if settings is not None:
            environment |= settings | {
                "LD_PRELOAD": str(build / "libprof.so"),
                "LIBPROF_FUNCTIONS": "wrapped",
                "LIBPROF_OUTPUT": folder,
                "LIBPROF_QUIET": "1",
            }
        output = subprocess.check_output([build / "bench", str(calls)], env=environment, text=True)
        if settings is not None and not any(Path(folder).glob("*.json")):
            sys.exit("bench: libprof recorded nothing, so there is no cost to show")
    rounds = [[float(word) for word in line.split()] for line in output.splitlines()]
    return {
        kind: (
            statistics.median(costs[column] - costs[1] for costs in rounds),
            statistics.median((costs[column] - costs[1]) / costs[0] for costs in rounds),
        )
        for column, kind in enumerate(KINDS, start=2)
    }


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    results = measure(build, 200_000, {})
    results["libprof.h range, library absent"] = measure(build, 200_000, None)[KINDS[2]]
    results["wrapped function, monotonic clock"] = measure(build, 50_000, {"LIBPROF_CLOCK": "monotonic"})[KINDS[0]]
    with_counter = measure(build, 2_000, {"LIBPROF_PAPI_EVENTS": "perf::PAGE-FAULTS"})
    results["wrapped function, one counter"] = with_counter[KINDS[0]]
    print(f"{'added cost per call':36}{'ns':>8}  ratio to two clock reads")
    for kind, (nanoseconds, ratio) in results.items():
        print(f"{kind:36}{nanoseconds:8.1f}{ratio:7.2f}")
    is_met = results[KINDS[0]][1] <= TARGET_RATIO
    print(f"target for a wrapped function: at most {TARGET_RATIO:g}, {'met' if is_met else 'MISSED'}")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
