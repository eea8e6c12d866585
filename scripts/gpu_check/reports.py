"""Reads libprof's reports."""

from collections.abc import Iterator
from typing import Any

from gpu_check.verdicts import Fault

Json = dict[str, Any]


def collector(report: Json, name: str) -> Json:
    found: Json | None = next((entry for entry in report["collectors"] if entry["name"] == name), None)
    if not found:
        raise Fault(f"the report has no {name} collector")
    return found


def active(report: Json, name: str = "cuda") -> Json:
    found = collector(report, name)
    if found["state"] != "active":
        raise Fault(f"{name} is off: {found['reason']}")
    return found


def row(report: Json, name: str) -> Json:
    """A row that is absent has no calls."""
    absent = {"calls": 0, "completed": 0, "total_ns": 0}
    return next((found for found in report["functions"] if found["name"] == name), absent)


def gpu_nodes(report: Json) -> Iterator[tuple[list[str], Json, Json]]:
    """Yield the frames above each kernel or copy of the tree, outermost first; its row; and its node."""
    for node in report["tree"]:
        function, frames, above = report["functions"][node["function"]], list[str](), node
        if function["kind"] in ("kernel", "copy"):
            while above["parent"]:
                above = report["tree"][above["parent"] - 1]
                frames.insert(0, report["functions"][above["function"]]["name"])
            yield frames, function, node


def losses(report: Json, name: str = "cuda", allowed: tuple[str, ...] = ()) -> Iterator[str]:
    counts = active(report, name).get("counts", {})
    keys = ("unmatched_records", "dropped_records", "discarded_buffers", "untimed_records", "launches_without_records")
    yield from (f"{key}: {counts[key]}" for key in keys if counts.get(key) and key not in allowed)


def is_near(value: float, expected: float, tolerance: float) -> bool:
    return abs(value - expected) <= tolerance * expected
