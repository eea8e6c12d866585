"""Judges reports of tests/gpu_jobs/steps_job.py."""

from collections.abc import Iterator

from gpu_check.reports import Json, active, gpu_nodes, is_near, losses, row
from gpu_check.verdicts import Verdict, verdict_of


def kernels_under(report: Json, *callers: str) -> int:
    """The kernels that have those frames above them, in that order."""
    return sum(
        int(node["calls"])
        for frames, function, node in gpu_nodes(report)
        if function["kind"] == "kernel" and [frame for frame in frames if frame in callers] == [*callers]
    )


def samples(report: Json, printed: Json) -> Verdict:
    """The loop's own clock tells what its samples must add up to, though it spends its time inside the driver."""
    active(report, "sampler")
    cpu_ns = {found["name"]: found["total_cpu_ns"] for found in report["sampled"]["functions"]}
    sampled, measured, kernels = cpu_ns.get("step", 0), printed["cpu_ns"], kernels_under(report)
    faults = [*losses(report)]
    faults += [f"{kernels} of {printed['launches']} kernels arrived"] if kernels < printed["launches"] else []
    faults += [] if is_near(sampled, measured, 0.3) else [f"step has {sampled} ns of samples, not {measured}"]
    unknown = cpu_ns.get("(unknown callers)", 0) / measured
    return verdict_of(faults, f"step has {sampled / measured:.0%} of its CPU time; {unknown:.0%} has unknown callers")


def callers(report: Json, printed: Json) -> Iterator[str]:
    yield from losses(report)
    found = kernels_under(report, "<module>", "steps", "step")
    if found != printed["launches"]:
        yield f"{found} of {printed['launches']} kernels are under <module>, steps and step"
    if not row(report, "step").get("gpu_ns"):
        yield "step has no GPU time"


def block(report: Json, launches: int) -> Iterator[str]:
    yield from losses(report)
    found = kernels_under(report), kernels_under(report, "steps")
    if found != (launches, launches):
        yield f"a block of {launches} launches has {found[0]} kernels, and {found[1]} under its range"


def attached(report: Json, launches_a_step: int) -> Iterator[str]:
    """Each end of the recording may cut one step."""
    at_the_ends = ("untimed_records", "unmatched_records", "launches_without_records")
    yield from losses(report, allowed=at_the_ends)
    counts, kernels = active(report).get("counts", {}), kernels_under(report)
    yield from (f"{key}: {counts[key]}" for key in at_the_ends if counts.get(key, 0) > launches_a_step)
    if kernels < 2 * launches_a_step or abs(kernels - counts["launches"]) > 2 * launches_a_step:
        yield f"{kernels} kernels arrived, for {counts.get('launches', 0)} launches"
