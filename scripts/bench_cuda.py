#!/usr/bin/env python3
"""usage: bench_cuda.py BUILD

Replays launches through the stand-in for CUPTI, under libprof and under a tool that does nothing. Prints the processor
time that libprof adds to each, from the call to its record in the capture, and its memory as the run gets longer.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

TARGET_RATIO = 10.0
ROUNDS, ROUND_LAUNCHES, SOAK_LAUNCHES = 9, 1_000_000, 30_000_000
KERNELS = [f"_ZN2at6native29vectorized_elementwise_kernelILi{number}ENS0_{'x' * 150}" for number in range(10)]


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def replay(build: Path, launches: int, environment: dict[str, str]) -> tuple[float, int]:
    """Return the processor's nanoseconds for each launch, and the peak memory in KiB."""
    body = "".join(f"launch cuLaunchKernel {name} 50\n" for name in KERNELS)
    recording = f"init\npush step\nrepeat {launches // len(KERNELS)}\n{body}end\npop\npeak\n"
    before = children_seconds()
    output = subprocess.check_output([build / "tests/replay"], input=recording, env=environment, text=True)
    return (children_seconds() - before) * 1e9 / launches, int(output.split()[0])


def under_libprof(build: Path, launches: int, **settings: str) -> tuple[float, int]:
    with tempfile.TemporaryDirectory(dir=build) as folder:
        preload = {"LD_PRELOAD": str(build / "libprof.so"), "LIBPROF_OUTPUT": f"{folder}/r.json", "LIBPROF_QUIET": "1"}
        result = replay(build, launches, preload | settings)
        report = json.loads(Path(folder, "r.json").read_text())
    timed = sum(row["completed"] for row in report["functions"] if row["kind"] == "kernel")
    if timed != launches or report["warnings"]:
        sys.exit(f"bench: {timed} of {launches} kernels were timed; warnings: {report['warnings']}")
    return result


def two_clock_reads_ns(build: Path) -> float:
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    output = subprocess.check_output([build / "bench", "20000"], env=environment, text=True)
    return statistics.median(float(line.split()[0]) for line in output.splitlines())


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    idle_tool = {"CUDA_INJECTION64_PATH": str(build / "tests/idle_tool.so")}
    added_ns, ratios, with_stacks_ns = [], [], []
    for _ in range(ROUNDS):
        idle_ns = replay(build, ROUND_LAUNCHES, idle_tool)[0]
        launch_ns, short_kib = under_libprof(build, ROUND_LAUNCHES)
        added_ns.append(launch_ns - idle_ns)
        ratios.append(added_ns[-1] / two_clock_reads_ns(build))
        with_stacks_ns.append(under_libprof(build, ROUND_LAUNCHES // 20, LIBPROF_STACKS="1")[0] - idle_ns)
    low, ratio, high = statistics.quantiles(ratios)
    print(f"added to a launch: {statistics.median(added_ns):.0f} ns, {ratio:.1f} times two clock reads", end=" ")
    print(f"({low:.1f} to {high:.1f}); with LIBPROF_STACKS {statistics.median(with_stacks_ns):.0f} ns")
    long_kib = under_libprof(build, SOAK_LAUNCHES)[1]
    print(f"peak memory: {short_kib} KiB after {ROUND_LAUNCHES:,} records, {long_kib} KiB after {SOAK_LAUNCHES:,}")
    is_met = ratio < TARGET_RATIO and long_kib < 1.1 * short_kib
    print(f"target for a launch: under {TARGET_RATIO:g} times, in flat memory, {'met' if is_met else 'MISSED'}")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
