"""What counters add to a call. Those that this machine cannot count are named instead."""

from collections.abc import Iterator
from functools import partial

from bench.calls import against_clock, against_cost, against_release, under_libprof
from bench.figures import Figure, at_most, compare_times
from bench.harness import Bench, take_turns

PROCESSES, CALLS = 7, 300
MOST_FOR_RUSAGE_NS = 1000
ONE, GROUP = "perf::PAGE-FAULTS", "perf::PAGE-FAULTS,perf::MINOR-FAULTS,perf::MAJOR-FAULTS,perf::TASK-CLOCK"
HARDWARE = "perf::CYCLES,perf::INSTRUCTIONS"


def can_count(bench: Bench, events: str) -> bool:
    bench.run([bench.program("calls"), "leaf", "1"], bench.preload(functions="wrapped_*", papi_events=events))
    return set(events.split(",")) <= set(bench.report()["metrics"])


def measure(bench: Bench) -> Iterator[Figure]:
    leaf = partial(under_libprof, bench, "leaf", CALLS)
    trials = {
        events: partial(leaf, papi_events=events) for events in (ONE, GROUP, HARDWARE) if can_count(bench, events)
    }
    trials["rusage"] = partial(leaf, collectors="+rusage")
    trials["released"] = partial(under_libprof, bench.released(), "leaf", CALLS, collectors="+rusage")
    costs = take_turns(PROCESSES, trials)
    yield against_clock("`rusage`", costs["rusage"])
    added_ns = [cost.added_ns for cost in costs["rusage"]]
    yield compare_times("`rusage`", added_ns, "its target", [MOST_FOR_RUSAGE_NS] * PROCESSES, at_most(1))
    yield against_release("`rusage`", costs["rusage"], costs["released"])
    for events, what in ((ONE, "one software event"), (HARDWARE, "cycles and instructions")):
        yield against_clock(what, costs[events]) if events in costs else Figure(what, "not offered here", "", [])
    if GROUP in costs:
        yield against_cost("four software events", costs[GROUP], "one", costs[ONE], at_most(1.5))
