"""Replays launches through the stand-in for CUPTI, under libprof and under a tool that does nothing.

The cost is processor time, from the call to its record in the capture.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from bench.calls import unrecorded
from bench.figures import Figure, at_most, divide, duration, size, subtract
from bench.harness import Bench, BenchError, take_turns

ROUNDS, ROUND_LAUNCHES, SOAK_LAUNCHES = 7, 1_000_000, 30_000_000
KERNELS = [f"_ZN2at6native29vectorized_elementwise_kernelILi{number}ENS0_{'x' * 150}" for number in range(10)]


class Replay(NamedTuple):
    launch_ns: float
    peak_bytes: int


def replay(bench: Bench, launches: int, environment: dict[str, str]) -> Replay:
    body = "".join(f"launch cuLaunchKernel {name} 50\n" for name in KERNELS)
    recording = f"init\npush step\nrepeat {launches // len(KERNELS)}\n{body}end\npop\npeak\n"
    run = bench.run([bench.build / "tests/replay"], environment, recording)
    return Replay(run.processor_ns / launches, int(run.output.split()[0]) * 1024)


def under_libprof(bench: Bench, launches: int, **settings: str) -> Replay:
    result = replay(bench, launches, bench.preload(**settings))
    report = bench.report()
    timed = sum(row["completed"] for row in report["functions"] if row["kind"] == "kernel")
    if timed != launches or report["warnings"]:
        raise BenchError(f"{timed} of {launches} kernels were timed; warnings: {report['warnings']}")
    return result


def measure(bench: Bench) -> Iterator[Figure]:
    idle_tool = {"CUDA_INJECTION64_PATH": str(bench.build / "tests/idle_tool.so")}
    trials = {
        "plain": partial(under_libprof, bench, ROUND_LAUNCHES),
        "idle": partial(replay, bench, ROUND_LAUNCHES, idle_tool),
        "stacks": partial(under_libprof, bench, ROUND_LAUNCHES // 20, stacks="1"),
    }
    runs = take_turns(ROUNDS, trials)
    clock_ns = [unrecorded(bench, "leaf").clock_ns for _ in range(ROUNDS)]
    for name, what, target in (("plain", "a launch", at_most(5)), ("stacks", "with `LIBPROF_STACKS`", None)):
        added_ns = subtract((run.launch_ns for run in runs[name]), (run.launch_ns for run in runs["idle"]))
        against = f"two clock reads, {duration(clock_ns)}"
        yield Figure(what, duration(added_ns), against, divide(added_ns, clock_ns), target)
    short, long = runs["plain"][-1].peak_bytes, under_libprof(bench, SOAK_LAUNCHES).peak_bytes
    against = f"after {ROUND_LAUNCHES:,}, {size([short])}"
    yield Figure(f"peak memory after {SOAK_LAUNCHES:,} launches", size([long]), against, [long / short], at_most(1.1))
