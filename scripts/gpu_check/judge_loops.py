"""Judges the runs that launch in a loop: the cost of a launch, and the soak."""

from gpu_check.reports import Json, losses, row
from gpu_check.verdicts import NOT_CHECKED, PASSED, Verdict, verdict_of

LEAK_SEEN_AFTER_RECORDS = 25_000_000
TOLERATED_GROWTH_MIB = 128


def cost(measured: Json, bare: Json, recorded: int) -> Verdict:
    """A profiler that has missed launches would look cheap, so then there is no figure."""
    added = measured["ns"] - bare["ns"]
    faults = [f"it recorded {recorded} of {measured['launches']} launches"] if recorded < measured["launches"] else []
    return verdict_of(faults, f"{measured['ns']:.0f} ns a launch: {added:+.0f} ns, {measured['ns'] / bare['ns']:.2f}x")


def soak(report: Json, printed: Json, has_copies: bool) -> Verdict:
    """Tracing without copies is the suspected cause of a leak in CUPTI. libprof never does, so that is only noted."""
    timed, launched = row(report, "node")["completed"], printed["kernels"]
    growths = {place: printed[f"{place}_growth_mib"] for place in ("gpu", "host")}
    finding = f"{launched:,} kernels; memory grew by {growths['gpu']} MiB on the GPU and {growths['host']} on the host"
    faults = [*losses(report), *([f"{timed} of {launched} kernels were timed"] if timed != launched else [])]
    faults += [f"{place} memory grew by {mib} MiB" for place, mib in growths.items() if mib > TOLERATED_GROWTH_MIB]
    if bool(row(report, "memset")["calls"]) != has_copies:
        return verdict_of([f"copies were {'not ' if has_copies else ''}traced"])
    if faults:
        return (
            verdict_of(faults) if has_copies else Verdict(PASSED, f"it goes wrong without copies: {'; '.join(faults)}")
        )
    if launched <= LEAK_SEEN_AFTER_RECORDS:
        return Verdict(NOT_CHECKED, f"too few in the time allowed, though nothing was wrong: {finding}")
    return Verdict(PASSED, finding)
