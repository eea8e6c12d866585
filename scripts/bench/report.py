"""The processor time and peak memory of `libprof report`, for many call paths and for a full timeline."""

import json
import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.figures import Figure, at_most, compare_sizes, compare_times, compare_to_release, size
from bench.harness import Bench, BenchError, Command, Run, take_turns

SMALL, LARGE = 100_000, 1_000_000
# Linear growth is 10, n log n is 12, and n to the power 1.5 is 32.
TARGET = at_most(15)
OF_RELEASE = at_most(0.2)
REPEATS = 3
# More than the 4 million events that the largest timeline holds.
TIMELINE_CALLS, TIMELINE_MEMORY = 5_000_000, 100 * 10**6
PATHS_PER_FUNCTION = 100
DEPTH = 10
THREADS = 8
VIEWS = (
    *(f"--format {name}" for name in ("table", "tree", "json", "csv", "tvm", "folded", "pprof")),
    "--group-by thread",
    "--format folded --limit 100",
)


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


def beside_release(bench: Bench, path: Path) -> tuple[list[Run], list[Run]]:
    sides = (bench, bench.released())
    runs = take_turns(REPEATS, {side: partial(side.run, [side.command, "report", path]) for side in sides})
    return runs[sides[0]], runs[sides[1]]


def compare_runs(what: str, runs: list[Run], released: list[Run]) -> Figure:
    times_ns, released_ns = ([run.processor_ns for run in side] for side in (runs, released))
    return compare_to_release(what, times_ns, released_ns, OF_RELEASE)


def measure_table(bench: Bench) -> Iterator[Figure]:
    write_report(bench.report_path, LARGE)
    runs, released = beside_release(bench, bench.report_path)
    if f" {LARGE:,} " not in runs[0].output:
        raise BenchError("the table lacks some of the calls")
    yield compare_runs(f"a table of {LARGE:,} call paths", runs, released)


def measure_timeline(bench: Bench) -> Iterator[Figure]:
    program: Command = [bench.program("paths"), "1", str(TIMELINE_CALLS // 100)]
    bench.run(program, bench.preload(functions="path_*", timeline="128M"))
    runs, released = beside_release(bench, bench.report_path)
    if f" {TIMELINE_CALLS:,} " not in runs[0].output:
        raise BenchError("the table lacks some of the calls")
    stored = size([bench.report_path.stat().st_size])
    yield compare_runs(f"a table from a report of {stored}, with a timeline of 128 MiB", runs, released)
    peaks = [run.peak_bytes for run in runs]
    yield compare_sizes("its memory", peaks, "the limit", [TIMELINE_MEMORY] * REPEATS, at_most(1))
    yield compare_sizes("the same", peaks, "the release", [run.peak_bytes for run in released])


def measure(bench: Bench) -> Iterator[Figure]:
    reports = {paths: bench.scratch / f"{paths}.json" for paths in (SMALL, LARGE)}
    for paths, path in reports.items():
        write_report(path, paths)
    for view in VIEWS:
        command = [str(bench.build / "libprof"), "report", *view.split()]
        runs = take_turns(REPEATS, {paths: partial(bench.run, [*command, path]) for paths, path in reports.items()})
        for what, field, compare in (("time", "processor_ns", compare_times), ("memory", "peak_bytes", compare_sizes)):
            small, large = ([getattr(run, field) for run in runs[paths]] for paths in (SMALL, LARGE))
            yield compare(f"`{view}`, {what} for {LARGE:,}", large, f"{SMALL:,} paths", small, TARGET)
