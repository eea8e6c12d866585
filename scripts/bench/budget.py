"""The overhead budget: what an untimed call costs, a whole library under it, and whether its error bars hold."""

import statistics
from collections.abc import Iterator
from functools import partial

from bench.calls import against_clock, under_libprof
from bench.figures import Figure, Target, at_least, at_most, compare_times
from bench.harness import Bench, BenchError, Report, count_calls, take_turns
from bench.real_programs import sqlite, wall_ns

BUDGET = "5%"
PROCESSES, SQLITE_REPEATS = 7, 7
ESTIMATE_RUNS, ESTIMATE_ROUNDS = 40, 100_000
SHORT_ROWS, LONG_ROWS = 100_000, 1_000_000
WHOLE_LIBRARY = "*@libsqlite3*"


def measure_untimed(bench: Bench) -> Iterator[Figure]:
    trials = {name: partial(under_libprof, bench, name, 100_000, budget=BUDGET) for name in ("leaf", "random")}
    costs = take_turns(PROCESSES, trials)
    yield against_clock("a leaf that is counted, and timed on a sample", costs["leaf"], at_most(1 / 3))
    yield against_clock("the same in a deep tree, callees in random order", costs["random"])


def counts(report: Report) -> dict[str, int]:
    return {row["name"]: row["calls"] for row in report["functions"]}


def compare_sqlite(bench: Bench, rows: int, target: Target | None) -> Figure:
    """Leaves the report of a run under the budget."""
    trials = {
        "bare": partial(wall_ns, bench, sqlite(rows)),
        "budget": partial(wall_ns, bench, sqlite(rows), functions=WHOLE_LIBRARY, budget=BUDGET),
    }
    times = take_turns(SQLITE_REPEATS, trials)
    trials["budget"]()
    what = f"all of libsqlite3 with a budget of {BUDGET}, {count_calls(bench.report()):,} calls"
    return compare_times(what, times["budget"], "bare", times["bare"], target)


def measure_sqlite(bench: Bench) -> Iterator[Figure]:
    """The short run shows what does not follow the calls: patching, new paths and the report."""
    yield compare_sqlite(bench, SHORT_ROWS, None)
    yield compare_sqlite(bench, LONG_ROWS, at_most(1.5))
    found = counts(bench.report())
    wall_ns(bench, sqlite(LONG_ROWS), functions=WHOLE_LIBRARY)
    exact = counts(bench.report())
    names = exact.keys() | found.keys()
    same = sum(exact.get(name) == found.get(name) for name in names)
    against = f"{len(names)} that were called"
    yield Figure(
        "its functions with the count that they have without a budget",
        str(same),
        against,
        [same / len(names)],
        at_least(1),
    )


def run_known_lengths(bench: Bench, seed: int, **settings: str) -> Iterator[tuple[Report, float]]:
    """Each function's row, and the time that it measured itself."""
    command = [str(bench.program("known_lengths")), str(seed), str(ESTIMATE_ROUNDS)]
    output = bench.run(command, bench.preload(functions="known_*", **settings)).output
    own_ns = dict(line.split() for line in output.splitlines())
    return ((row, float(own_ns[row["name"]])) for row in bench.report()["functions"])


def measure_estimates(bench: Bench) -> Iterator[Figure]:
    """The few calls that are timed include libprof's cost, which the report states and the truth leaves out."""
    inside, widths = 0, []
    for seed in range(ESTIMATE_RUNS):
        for row, true_ns in run_known_lengths(bench, seed, budget="1%"):
            if "estimated" in row:
                inside += abs(row["total_ns"] - row["overhead_ns"] - true_ns) <= row["total_error_ns"]
                widths.append(row["total_error_ns"] / row["total_ns"])
    if not widths:
        raise BenchError("no function of known length was sampled")
    what = f"estimates inside their error bars, which are {statistics.median(widths):.1%} of the time"
    yield Figure(what, str(inside), f"{len(widths)} estimates", [inside / len(widths)], at_least(0.95))


def measure(bench: Bench) -> Iterator[Figure]:
    yield from measure_untimed(bench)
    yield from measure_sqlite(bench)
    yield from measure_estimates(bench)
