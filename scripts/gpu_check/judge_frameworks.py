"""Judges the jobs of tests/gpu_jobs, and compares libprof's kernels with other profilers'."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from gpu_check.reports import Json, active, gpu_nodes, is_near, losses
from gpu_check.verdicts import Unchecked, Verdict, verdict_of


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
    details = active(report)["details"]
    return verdict_of([], f"{details['cupti']}, version {details['cupti_version']}")


def coexistence(report: Json, profiler: str, its_kernels: int) -> Verdict:
    """Either of the two may lose its kernels, provided that the report says so."""
    faults = [] if any(profiler in warning for warning in report["warnings"]) else [f"no warning names {profiler}"]
    counts = active(report).get("counts", {})
    finding = f"it saw {its_kernels} kernels; libprof lost {counts.get('launches_without_records', 0)}"
    return verdict_of(faults, f"{finding} of {counts.get('launches', 0)} launches, and warned")
