"""What libprof adds to one call, beside two clock reads timed in the same process, and beside uftrace."""

import os
import statistics
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from bench.figures import Figure, Target, at_least, at_most, divide, duration
from bench.harness import Bench, BenchError, count_calls, take_turns

# Many processes, because the layout of memory moves the result as much as the machine's other work does.
PROCESSES = 11
CALLS = 20_000
WRAPPED = "wrapped_*"


class Cost(NamedTuple):
    """The medians of one process's rounds."""

    clock_ns: float
    added_ns: float
    in_clock_reads: float


def cost_of(rounds: Sequence[Sequence[float]]) -> Cost:
    return Cost(
        statistics.median(clock for clock, _, _ in rounds),
        statistics.median(wrapped - bare for _, bare, wrapped in rounds),
        statistics.median((wrapped - bare) / clock for clock, bare, wrapped in rounds),
    )


def check_count(tool: str, recorded: int, made: float) -> None:
    if recorded != made:
        raise BenchError(f"{tool} recorded {recorded:,} of {made:,.0f} calls")


def rounds_under_libprof(bench: Bench, arguments: Sequence[str], **settings: str) -> list[list[float]]:
    environment = bench.preload(**{"functions": WRAPPED} | settings)
    *rounds, (made,) = bench.run([bench.program("calls"), *arguments], environment).numbers()
    report = bench.report()
    check_count("libprof", count_calls(report), made)
    for collector in report["collectors"]:
        if collector["state"] != "active" and collector["name"] not in ("cuda", "nvtx", "opencl"):
            raise BenchError(f"{collector['name']} is unavailable: {collector['reason']}")
    return rounds


def under_libprof(bench: Bench, workload: str, calls: int = CALLS, **settings: str) -> Cost:
    return cost_of(rounds_under_libprof(bench, [workload, str(calls)], **settings))


def under_uftrace(bench: Bench, workload: str) -> Cost:
    """Its recorder's work on another core, and the reading of its trace, are not counted against it."""
    *rounds, (made,) = bench.run(bench.uftrace(WRAPPED, [bench.program("calls"), workload, str(CALLS // 4)])).numbers()
    check_count("uftrace", bench.uftrace_calls(), made)
    return cost_of(rounds)


def unrecorded(bench: Bench, workload: str, environment: dict[str, str] | None = None) -> Cost:
    return cost_of(bench.run([bench.program("calls"), workload, str(CALLS)], environment).numbers()[:-1])


def added(costs: Sequence[Cost]) -> str:
    return duration(cost.added_ns for cost in costs)


def against_clock(what: str, costs: Sequence[Cost], target: Target | None = None) -> Figure:
    against = f"two clock reads, {duration(cost.clock_ns for cost in costs)}"
    return Figure(what, added(costs), against, [cost.in_clock_reads for cost in costs], target)


def against_cost(what: str, costs: Sequence[Cost], name: str, base: Sequence[Cost], target: Target | None) -> Figure:
    ratios = divide((cost.in_clock_reads for cost in costs), (cost.in_clock_reads for cost in base))
    return Figure(what, added(costs), f"{name}, {added(base)}", ratios, target)


def against_release(what: str, costs: Sequence[Cost], released: Sequence[Cost]) -> Figure:
    return against_cost(what, costs, "the release", released, None)


def measure(bench: Bench) -> Iterator[Figure]:
    compared = {"random": "random order", "nvtx": "an NVTX push and pop", "header": "a `libprof.h` range"}
    costs = take_turns(
        PROCESSES,
        {
            "uftrace leaf": partial(under_uftrace, bench, "leaf"),
            "timeline": partial(under_libprof, bench, "leaf", timeline="16M"),
            **{name: partial(under_libprof, bench, name) for name in ("leaf", "nvtx", "header", "tree", "random")},
            **{f"released {name}": partial(under_libprof, bench.released(), name) for name in compared},
            "uftrace random": partial(under_uftrace, bench, "random"),
            "absent": partial(unrecorded, bench, "header"),
            "monotonic": partial(under_libprof, bench, "leaf", CALLS // 4, clock="monotonic"),
        },
    )
    yield against_clock("a wrapped leaf", costs["leaf"], at_most(1.5))
    yield against_clock("a call in a deep tree, callees in a fixed order", costs["tree"], at_most(1.5))
    yield against_clock("the same, callees in random order", costs["random"], at_most(1.5))
    yield against_cost("uftrace, a leaf", costs["uftrace leaf"], "libprof", costs["leaf"], at_least(3))
    yield against_cost("uftrace, random order", costs["uftrace random"], "libprof", costs["random"], None)
    yield against_clock("an NVTX push and pop", costs["nvtx"], at_most(1.3))
    yield against_clock("a `libprof.h` range", costs["header"], at_most(1.3))
    yield against_clock("the same, with the library absent", costs["absent"])
    yield against_cost("a leaf, with the timeline", costs["timeline"], "without", costs["leaf"], at_most(1.25))
    yield against_clock("a leaf, with `LIBPROF_CLOCK=monotonic`", costs["monotonic"])
    for name, what in compared.items():
        yield against_release(what, costs[name], costs[f"released {name}"])


def alone_and_in_company(bench: Bench, companion: str) -> tuple[Cost, Cost]:
    rounds = rounds_under_libprof(bench, ["leaf", str(CALLS), companion])
    return cost_of([costs[:3] for costs in rounds]), cost_of([costs[3:] for costs in rounds])


def measure_threads(bench: Bench) -> Iterator[Figure]:
    """Two processes share nothing of libprof's, so their row shows what the hardware alone does to the second."""
    if len(os.sched_getaffinity(0)) < 2:
        raise BenchError("this needs two cores")
    pairs = take_turns(PROCESSES, {kind: partial(alone_and_in_company, bench, kind) for kind in ("thread", "process")})
    for kind, what, target in (("thread", "two threads", at_most(1.1)), ("process", "two processes", None)):
        alone, together = ([pair[side] for pair in pairs[kind]] for side in (0, 1))
        ratios = divide((cost.added_ns for cost in together), (cost.added_ns for cost in alone))
        yield Figure(f"a leaf, in {what} at once", added(together), f"in one, {added(alone)}", ratios, target)
