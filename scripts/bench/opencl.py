"""Launches an empty kernel on PoCL, bare and under libprof.

The cost is the launching thread's processor time, from the call to its record in the capture.
"""

import statistics
from collections.abc import Iterator
from functools import partial

from bench.figures import Figure, at_most, duration, subtract
from bench.harness import ROOT, Bench, BenchError, Command, take_turns

ROUNDS, BATCHES, BATCH_LAUNCHES, TARGET_NS = 7, 50, 1000, 2000


def launch_ns(bench: Bench, mode: str, is_profiled: bool) -> float:
    command: Command = [bench.scratch / "launches", mode, str(BATCHES), str(BATCH_LAUNCHES)]
    run = bench.run(command, bench.preload(collectors="opencl") if is_profiled else {})
    if is_profiled:
        timed = sum(row["completed"] for row in bench.report()["functions"] if row["kind"] == "kernel")
        if timed != BATCHES * BATCH_LAUNCHES:
            raise BenchError(f"{timed} of {BATCHES * BATCH_LAUNCHES} kernels were timed")
    return statistics.median(batch[0] for batch in run.numbers())


def measure(bench: Bench) -> Iterator[Figure]:
    source = ROOT / "scripts/bench/programs/opencl/launches.c"
    bench.run(["cc", "-O2", "-o", bench.scratch / "launches", source, "-lOpenCL"])
    for mode, what in (("queued", "added to a launch, with 1,000 queued"), ("waited", "with a wait after each")):
        runs = take_turns(
            ROUNDS, {is_profiled: partial(launch_ns, bench, mode, is_profiled) for is_profiled in (False, True)}
        )
        added_ns = subtract(runs[True], runs[False])
        against = f"2 us; a bare launch takes {duration(runs[False])}"
        yield Figure(what, duration(added_ns), against, [ns / TARGET_NS for ns in added_ns], at_most(1))
