"""What a wrapped call costs with arguments or a recording window."""

from collections.abc import Iterator
from functools import partial

from bench.calls import Cost, against_clock, against_release, under_libprof, unrecorded
from bench.figures import Figure, at_most
from bench.harness import Bench, take_turns

PROCESSES, CALLS = 9, 4000
RULES = {
    "no arguments": "",
    "one integer": "{m=int(arg1)}",
    "three integers, FLOPs and bytes": "{m=int(arg1), n=int(arg2), k=int(arg3), flops=2*m*n*k, bytes=8*m*n}",
    "an integer behind a pointer": "{n=int_at(arg4)}",
}
TARGETS = dict(zip(list(RULES)[1:], (at_most(2), at_most(4), at_most(3)), strict=True))


def outside_window(bench: Bench) -> Cost:
    return unrecorded(bench, "sized", bench.preload(functions="wrapped_sized", only_in="nothing"))


def measure(bench: Bench) -> Iterator[Figure]:
    sized = partial(under_libprof, bench, "sized", CALLS)
    trials = {what: partial(sized, functions=f"wrapped_sized{rule}") for what, rule in RULES.items()}
    trials["no arguments, past a warm-up"] = partial(sized, skip_calls="1")
    trials["outside the recording window"] = partial(outside_window, bench)
    for what in TARGETS:
        functions = f"wrapped_sized{RULES[what]}"
        trials[f"released {what}"] = partial(under_libprof, bench.released(), "sized", CALLS, functions=functions)
    costs = take_turns(PROCESSES, trials)
    released = {what: costs.pop(f"released {what}") for what in TARGETS}
    for what in costs:
        yield against_clock(what, costs[what], TARGETS.get(what))
    for what in released:
        yield against_release(what, costs[what], released[what])
