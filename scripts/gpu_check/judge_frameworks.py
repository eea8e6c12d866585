"""Judges the jobs of tests/gpu_jobs, and compares libprof's kernels with other profilers'."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from gpu_check.reports import Json, active, gpu_nodes, is_near, losses
from gpu_check.verdicts import Unchecked, Verdict, verdict_of

REFUSED_BY_CUPTI = "MULTIPLE_SUBSCRIBERS|CUPTI initialization failed|cuptiSubscribe: error"


class Kernels(NamedTuple):
    calls: Counter[str]
    total_ns: Counter[str]


def stem(name: str) -> str:
    """The bare name of a function, on which two demanglers agree."""
    name, count = name.replace("(anonymous namespace)", ""), 1
    while count:
        name, count = re.subn(r"<[^<>]*>|\([^()]*\)", "", name)
    return re.split(r"\s|::", name.strip())[-1]


def kernels_of_report(report: Json, under: str | None = None) -> Kernels:
    kernels = Kernels(Counter(), Counter())
    for frames, function, node in gpu_nodes(report):
        if function["kind"] == "kernel" and (under is None or under in frames):
            kernels.calls[stem(function["name"])] += node["calls"]
            kernels.total_ns[stem(function["name"])] += node["total_ns"]
    return kernels


def kernels_of_trace(trace: Json, category: str = "kernel") -> Kernels:
    """From what torch.profiler exports, whose times are microseconds."""
    kernels = Kernels(Counter(), Counter())
    for event in trace["traceEvents"]:
        if event.get("ph") == "X" and event.get("cat") == category:
            kernels.calls[stem(event["name"])] += 1
            kernels.total_ns[stem(event["name"])] += round(float(event["dur"]) * 1000)
    return kernels


def launches_of_hatchet(node: Json) -> int:
    """From the root of what Proton writes."""
    return int(node["metrics"].get("count", 0)) + sum(map(launches_of_hatchet, node["children"]))


def differences(ours: Kernels, theirs: Kernels) -> Iterator[str]:
    """Counts must be equal. Times come from two runs, so only the larger ones are compared."""
    whole = theirs.total_ns.total()
    for name in sorted(ours.calls | theirs.calls):
        if ours.calls[name] != theirs.calls[name]:
            yield f"{name} ran {ours.calls[name]} times, against {theirs.calls[name]}"
        elif theirs.total_ns[name] > whole / 20 and not is_near(ours.total_ns[name], theirs.total_ns[name], 0.2):
            yield f"{name} took {ours.total_ns[name]} ns, against {theirs.total_ns[name]}"
    if not is_near(ours.total_ns.total(), whole, 0.1):
        yield f"all kernels took {ours.total_ns.total()} ns, against {whole}"


def comparison(report: Json, trace: Json) -> Verdict:
    ours, theirs = kernels_of_report(report, "compared"), kernels_of_trace(trace)
    if not theirs.calls:
        raise Unchecked("torch.profiler saw no kernel")
    times = " and ".join(f"{kernels.total_ns.total() / 1e6:.3f}" for kernels in (ours, theirs))
    finding = f"{ours.calls.total()} kernels of {len(ours.calls)} names in both; libprof and torch.profiler: {times} ms"
    return verdict_of([*losses(report), *differences(ours, theirs)], finding)


def route(report: Json, under: str | None, pattern: str, least: int) -> Verdict:
    calls = kernels_of_report(report, under).calls
    seen = sum(count for name, count in calls.items() if re.search(pattern, name))
    faults = [f"{seen} kernels like '{pattern}', not {least} or more, among {dict(calls)}"] if seen < least else []
    return verdict_of([*losses(report), *faults], f"{seen} kernels")


def library(report: Json) -> Verdict:
    found = active(report)
    faults = [f"no {key} arrived" for key in ("launches", "records") if not found.get("counts", {}).get(key)]
    return verdict_of(faults, f"{found['details']['cupti']}, version {found['details']['cupti_version']}")


def backward(report: Json, inside: int, outside: int) -> Verdict:
    """Each backward pass of torch_job.py has one kernel for GELU. They are inside or outside the job's range."""
    found = Counter[bool]()
    for frames, function, node in gpu_nodes(report):
        found["PyTorch" in frames] += node["calls"] if "GeluBackward" in function["name"] else 0
    wrong = f"{found[True]} passes are inside the range and {found[False]} outside, not {inside} and {outside}"
    return verdict_of([] if (found[True], found[False]) == (inside, outside) else [wrong])


def coexistence(report: Json, printed: str, its_kernels: int) -> Verdict:
    """Either libprof or the program's own profiler may lose its kernels, provided that it says so."""
    counts = active(report).get("counts", {})
    lost, faults = counts.get("launches_without_records", 0), []
    if lost and not any("own profiler" in warning for warning in report["warnings"]):
        faults.append("libprof lost kernels, and no warning names the program's own profiler")
    if not its_kernels and not re.search(REFUSED_BY_CUPTI, printed):
        faults.append("the program's own profiler saw no kernel, and nothing says why")
    return verdict_of(faults, f"it saw {its_kernels} kernels; libprof lost {lost} of {counts.get('launches', 0)}")
