#!/usr/bin/env python3
"""usage: bench_report.py BUILD

Prints how the processor time and peak memory of `libprof report` grow from 100,000 call paths to 1,000,000.
"""

import json
import os
import random
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

SMALL, LARGE = 100_000, 1_000_000
# Linear growth is 10, n log n is 12, and n to the power 1.5 is 32.
TARGET_RATIO = 15.0
PATHS_PER_FUNCTION = 100
DEPTH = 10
THREADS = 8
VIEWS = (
    *(f"--format {name}" for name in ("table", "tree", "json", "csv", "tvm", "folded", "pprof")),
    "--group-by thread",
    "--format folded --limit 100",
)


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def write_report(path: Path, paths: int) -> None:
    """Both sizes have one depth, since a folded line or a pprof sample is as long as its stack."""
    generator = random.Random(1)
    functions, width = paths // PATHS_PER_FUNCTION, paths // DEPTH
    process = {"id": "bench", "run": "bench", "pid": 1, "command": ["bench"], "wall_ns": 10**9, "ending": "exit"}
    row = {"kind": "function", "object": "bench", "device": "cpu0", "calls": 100, "completed": 100}
    times = {"total_ns": 550_000, "self_ns": 100_000, "min_ns": 5500, "max_ns": 5500, "histogram": [[5500, 100]]}
    rows = [{"name": f"function_{index}"} | row | times for index in range(functions)]
    with path.open("w") as file:
        file.write(f'{{"format": "libprof", "version": 1, "processes": [{json.dumps(process)}],\n')
        file.write(f'"functions": {json.dumps(rows)},\n"tree": [')
        for index in range(paths):
            depth, thread = index // width, index % THREADS
            above = (depth - 1) * width + generator.randrange(width // THREADS) * THREADS + thread + 1
            file.write(
                f'{"," if index else ""}\n{{"id": {index + 1}, "parent": {above if depth else "null"}, '
                f'"function": {generator.randrange(functions)}, "process": 0, "thread": {thread + 1}, '
                f'"calls": 1, "total_ns": {1000 * (DEPTH - depth)}, "self_ns": 1000}}'
            )
        file.write("]}\n")


def measure(build: Path, view: str, report: Path) -> Cost:
    command = [str(build / "libprof"), "report", *view.split(), str(report)]
    silence = [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_WRONLY, 0) for descriptor in (1, 2)]
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ, file_actions=silence), 0)
    if status:
        sys.exit(f"bench_report: this failed: {' '.join(command)}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    worst = 0.0
    with tempfile.TemporaryDirectory(dir=build) as folder:
        small_report, large_report = Path(folder, "small.json"), Path(folder, "large.json")
        write_report(small_report, SMALL)
        write_report(large_report, LARGE)
        print(f"{f'{SMALL:,} and {LARGE:,} paths':30}{'seconds':>14}{'ratio':>7}{'MiB':>14}{'ratio':>7}")
        for view in VIEWS:
            small = sorted(measure(build, view, small_report) for _ in range(3))[1]
            large = measure(build, view, large_report)
            time_ratio, memory_ratio = large.seconds / small.seconds, large.mebibytes / small.mebibytes
            worst = max(worst, time_ratio, memory_ratio)
            print(
                f"{view:30}{small.seconds:7.2f}{large.seconds:7.2f}{time_ratio:7.1f}"
                f"{small.mebibytes:7.0f}{large.mebibytes:7.0f}{memory_ratio:7.1f}",
                flush=True,
            )
    print(f"target for each ratio: at most {TARGET_RATIO:g}, {'met' if worst <= TARGET_RATIO else 'MISSED'}")
    return 0 if worst <= TARGET_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
