"""What a wrapped call costs with arguments or a recording window."""

from collections.abc import Iterator
from functools import partial

from bench.calls import Cost, against_clock, under_libprof, unrecorded
from bench.figures import Figure
from bench.harness import Bench, take_turns

PROCESSES, CALLS = 5, 4000
RULES = {
    "no arguments": "",
    "one integer": "{m=int(arg1)}",
    "three integers, FLOPs and bytes": "{m=int(arg1), n=int(arg2), k=int(arg3), flops=2*m*n*k, bytes=8*m*n}",
    "an integer behind a pointer": "{n=int_at(arg4)}",
}


def outside_window(bench: Bench) -> Cost:
    return unrecorded(bench, "sized", bench.preload(functions="wrapped_sized", only_in="nothing"))


def measure(bench: Bench) -> Iterator[Figure]:
    sized = partial(under_libprof, bench, "sized", CALLS)
    trials = {what: partial(sized, functions=f"wrapped_sized{rule}") for what, rule in RULES.items()}
    trials["no arguments, past a warm-up"] = partial(sized, skip_calls="1")
    trials["outside the recording window"] = partial(outside_window, bench)
    for what, costs in take_turns(PROCESSES, trials).items():
        yield against_clock(what, costs)
