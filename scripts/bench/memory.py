"""How memory and output depend on the length of a run, and on its threads, with 100 call paths in each."""

import statistics
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from bench.figures import Figure, at_most, compare_sizes, size
from bench.harness import Bench, BenchError, count_calls, take_turns

REPEATS, PATHS, THREADS = 3, 100, 17
SHORT, LONG = 1_000_000, 30_000_000
THREAD_BYTES = 256 << 10


class Sizes(NamedTuple):
    added_memory: float
    output: float


def sizes(bench: Bench, threads: int, calls: int) -> Sizes:
    command = [str(bench.program("paths")), str(threads), str(calls // PATHS)]
    bare_bytes = bench.run(command).numbers()[0][0]
    resident_bytes = bench.run(command, bench.preload(functions="path_*")).numbers()[0][0]
    report = bench.report()
    if count_calls(report) != threads * calls or len(report["tree"]) != threads * PATHS:
        raise BenchError("calls or call paths are missing from the report")
    return Sizes(resident_bytes - bare_bytes, bench.report_path.stat().st_size)


def uftrace_bytes(bench: Bench) -> int:
    bench.run(bench.uftrace("path_*", [bench.program("paths"), "1", str(SHORT // PATHS)]))
    return bench.uftrace_bytes()


def measure(bench: Bench) -> Iterator[Figure]:
    keys = [(1, SHORT), (1, LONG), (THREADS, SHORT)]
    runs = take_turns(REPEATS, {key: partial(sizes, bench, *key) for key in keys})
    short, long, threaded = ([run.added_memory for run in runs[key]] for key in keys)
    yield compare_sizes(f"memory added, after {LONG:,} calls", long, f"after {SHORT:,}", short, at_most(1.1))
    each = [(many - one) / (THREADS - 1) for many, one in zip(threaded, short, strict=True)]
    shares = [byte_count / THREAD_BYTES for byte_count in each]
    yield Figure("memory for each further thread", size(each), size([THREAD_BYTES]), shares, at_most(1))
    short, long, _ = ([run.output for run in runs[key]] for key in keys)
    yield compare_sizes(f"the report, after {LONG:,} calls", long, f"after {SHORT:,}", short, at_most(2))
    what = f"uftrace's output, after {SHORT:,}"
    yield compare_sizes(what, [uftrace_bytes(bench)], "libprof's", [statistics.median(short)])
