"""What the openmp preset adds to an empty region or task of libgomp's, and what watching for tools adds to getenv."""

import statistics
from collections.abc import Iterator
from functools import partial

from bench.figures import Figure, compare_times, subtract
from bench.harness import ROOT, Bench, BenchError, Command, take_turns

ROUNDS, BATCHES, COUNT = 7, 200, 1000
CASES = {
    "region": ("added to a region of one thread", "omp thread"),
    "task": ("added to a task", "omp task"),
    "getenv": ("added to `getenv`", None),
}


def one_ns(bench: Bench, case: str, is_profiled: bool) -> float:
    command: Command = [bench.scratch / "regions", case, str(BATCHES), str(COUNT)]
    run = bench.run(command, bench.preload(presets="openmp") if is_profiled else {})
    start = CASES[case][1]
    if is_profiled and start:
        timed = sum(row["completed"] for row in bench.report()["functions"] if row["name"].startswith(start))
        if timed != BATCHES * COUNT:
            raise BenchError(f"{timed} of {BATCHES * COUNT} were timed")
    return statistics.median(batch[0] for batch in run.numbers())


def measure(bench: Bench) -> Iterator[Figure]:
    source = ROOT / "scripts/bench/programs/regions.c.in"
    bench.run(["gcc", "-O2", "-fopenmp", "-o", bench.scratch / "regions", "-x", "c", source])
    for case, (what, _) in CASES.items():
        runs = take_turns(
            ROUNDS, {is_profiled: partial(one_ns, bench, case, is_profiled) for is_profiled in (False, True)}
        )
        yield compare_times(what, subtract(runs[True], runs[False]), "a bare one", runs[False])
