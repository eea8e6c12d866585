"""Judges reports of tests/collectors/cuda/kernels.cu. Each function yields the ways in which one is wrong."""

from collections.abc import Iterator
from typing import NamedTuple

from gpu_check.reports import Json, active, collector, gpu_nodes, is_near, losses, row
from gpu_check.verdicts import Unchecked

MS, MIB = 1_000_000, 1 << 20


class Expected(NamedTuple):
    calls: int
    each_ns: int | None = None
    under: str | None = None
    through: str = "cu"
    streams: int | None = 1  # the driver chooses those of a graph


KERNELS = {
    "one_ms": Expected(10, MS, "default"),
    "two_ms": Expected(20, 2 * MS, "streams", streams=2),
    "by_driver": Expected(4, MS, "routes", "cuLaunchKernel"),
    "cooperative": Expected(4, MS, "routes", "cuLaunchCooperativeKernel"),
    "configured": Expected(4, MS, "routes", "cuLaunchKernelEx"),
    "from_thread": Expected(1),
    "tiny": Expected(200),
}
BY_CUPTI = KERNELS | {
    "in_graph": Expected(12, MS, "graph", "cuGraphLaunch", None),
    **dict.fromkeys(("memset", "memcpy HtoD", "memcpy DtoH"), Expected(1, under="copies")),
}
BY_EVENTS = KERNELS | {"(graph)": Expected(4, 3 * MS, "graph", "cuGraphLaunch")}


def rows(report: Json, wanted: dict[str, Expected], has_ranges: bool = True) -> Iterator[str]:
    """Times are medians, since an event timer's first interval includes the loading of the kernel."""
    for name, expected in wanted.items():
        found = row(report, name)
        paths = [frames or [""] for frames, function, _ in gpu_nodes(report) if function["name"] == name]
        if found["calls"] != expected.calls or found["completed"] != expected.calls:
            yield f"{name} ran {found['calls']} times and was timed {found['completed']}, not {expected.calls}"
        elif expected.each_ns and not is_near(found["p50_ns"], expected.each_ns, 0.08):
            yield f"{name} took {found['p50_ns']} ns a call, not {expected.each_ns}"
        elif expected.streams and len({group["args"]["stream"] for group in found["by_args"]}) != expected.streams:
            yield f"{name} did not run on {expected.streams} streams"
        elif not all(frames[-1].startswith(expected.through) for frames in paths):
            yield f"{name} was not launched through {expected.through}*"
        elif has_ranges and expected.under and not all(expected.under in frames for frames in paths):
            yield f"{name} is not under the range {expected.under}"


def outcomes(report: Json, name: str = "cuda") -> Iterator[str]:
    counts = active(report, name).get("counts", {})
    for key, expected in (("captured_launches", 3), ("failed_launches", 1)):
        if counts.get(key, 0) != expected:
            yield f"{key} is {counts.get(key, 0)}, not {expected}"
    if row(report, "never_runs")["calls"]:
        yield "never_runs has a row, though its launch failed"


def asynchrony(report: Json) -> Iterator[str]:
    if row(report, "two_ms").get("api", {}).get("p50_ns", 0) > MS / 2:
        yield "the launches of two_ms waited for their kernels"


def work(report: Json, ending: str = "sync", has_ranges: bool = True) -> Iterator[str]:
    is_cut_short = ending in ("running", "threads")
    yield from losses(report, allowed=("untimed_records", "launches_without_records") if is_cut_short else ())
    yield from rows(report, BY_CUPTI, has_ranges)
    yield from asynchrony(report)
    yield from last_kernels(report, ending)


def last_kernels(report: Json, ending: str) -> Iterator[str]:
    if ending == "running" and row(report, "left_running")["calls"] != 1:
        yield "left_running was not counted"
    if ending == "_exit" and any("copies are missing" in warning for warning in report["warnings"]):
        yield "the work was not collected at _exit"
    if ending == "threads" and not row(report, "background")["completed"]:
        yield "background was never timed"


def peak_memory(report: Json) -> Iterator[str]:
    peak = device(report).get("peak_bytes", 0)
    if not is_near(peak, 257 * MIB, 0.05):
        yield f"the peak is {peak / MIB:.1f} MiB, not 257"


def device(report: Json) -> Json:
    return next(iter(report["processes"][0].get("devices", [])), {})


def busy_time(report: Json) -> Iterator[str]:
    """Only the two streams of two_ms overlap, and the program sleeps for 100 ms once."""
    summed = sum(node["total_ns"] for _, _, node in gpu_nodes(report))
    expected, busy = summed - row(report, "two_ms")["total_ns"] / 2, device(report).get("busy_ns", 0)
    if not busy or not is_near(busy, expected, 0.1):
        yield f"it was busy for {busy / MS:.1f} ms, not {expected / MS:.1f}"
    if device(report).get("longest_idle_ns", 0) < 100 * MS:
        yield "the idle time of 100 ms was missed"


def stacks(report: Json, callers: tuple[str, ...] = ("main", "launch_on_two_streams")) -> Iterator[str]:
    yield from work(report)
    for frames, function, _ in gpu_nodes(report):
        if function["name"] == "two_ms" and [frame for frame in dict.fromkeys(frames) if frame in callers] != [
            *callers
        ]:
            yield f"two_ms is under {'/'.join(frames)}, not {' and '.join(callers)}"


def counters(report: Json) -> Iterator[str]:
    """Cycles follow from a kernel's length, so values that went to a neighbour show."""
    reason = collector(report, "gpu-counters").get("reason", "")
    if any(cause in reason for cause in ("needs permission", "another tool holds", "virtual GPU")):
        raise Unchecked(reason)
    active(report, "gpu-counters")
    yield from rows(report, BY_CUPTI)
    cycles = {
        name: row(report, name).get("counters", {}).get("sm__cycles_elapsed.max", 0) / expected.calls
        for name, expected in KERNELS.items()
    }
    if not 0 < cycles["tiny"] < cycles["one_ms"] / 10 or not is_near(cycles["two_ms"], 2 * cycles["one_ms"], 0.25):
        yield f"cycles do not follow the kernels' lengths: {cycles}"


def events(report: Json, ending: str = "sync") -> Iterator[str]:
    is_cut_short = ending in ("running", "threads")
    yield from losses(report, "cuda-events", ("untimed_records",) if is_cut_short else ())
    yield from rows(report, BY_EVENTS)
    yield from outcomes(report, "cuda-events")
    yield from asynchrony(report)
    yield from last_kernels(report, ending)
    if row(report, "one_ms").get("approximate") != KERNELS["one_ms"].calls:
        yield "its times are not marked approximate"
