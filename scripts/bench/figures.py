"""A measured ratio, its target, and its row in a table."""

import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

TABLE_HEAD = "| What | Measured | Against | Ratio (quartiles) | Target | Result |\n|---|--:|---|--:|---|---|"


class Target(NamedTuple):
    limit: float
    is_ceiling: bool

    def is_met(self, value: float) -> bool:
        return value <= self.limit if self.is_ceiling else value >= self.limit

    def __str__(self) -> str:
        return f"at {'most' if self.is_ceiling else 'least'} {self.limit:.3g}"


def at_most(limit: float) -> Target:
    return Target(limit, True)


def at_least(limit: float) -> Target:
    return Target(limit, False)


class Figure(NamedTuple):
    what: str
    measured: str
    against: str
    ratios: Sequence[float]  # One for each repeat. Their median is judged.
    target: Target | None = None

    def is_missed(self) -> bool:
        return self.target is not None and not self.target.is_met(statistics.median(self.ratios))

    def row(self) -> str:
        ratio = number(statistics.median(self.ratios)) if self.ratios else ""
        if len(self.ratios) > 1:
            low, _, high = statistics.quantiles(self.ratios, method="inclusive")
            ratio += f" ({number(low)} to {number(high)})"
        result = "" if self.target is None else "**missed**" if self.is_missed() else "met"
        return f"| {self.what} | {self.measured} | {self.against} | {ratio} | {self.target or ''} | {result} |"


def compare_times(
    what: str, times_ns: Sequence[float], name: str, base_ns: Sequence[float], target: Target | None = None
) -> Figure:
    return Figure(what, duration(times_ns), f"{name}, {duration(base_ns)}", divide(times_ns, base_ns), target)


def compare_to_release(
    what: str, times_ns: Sequence[float], released_ns: Sequence[float], target: Target | None = None
) -> Figure:
    """`released_ns` are the times of the same trial on `Bench.released()`, which took turns with these."""
    return compare_times(what, times_ns, "the release", released_ns, target)


def compare_sizes(
    what: str, byte_counts: Sequence[float], name: str, base: Sequence[float], target: Target | None = None
) -> Figure:
    return Figure(what, size(byte_counts), f"{name}, {size(base)}", divide(byte_counts, base), target)


def divide(above: Iterable[float], below: Iterable[float]) -> list[float]:
    """The ratio within each repeat, which cancels what the machine's load did to both sides."""
    return [one / other for one, other in zip(above, below, strict=True)]


def subtract(whole: Iterable[float], part: Iterable[float]) -> list[float]:
    return [one - other for one, other in zip(whole, part, strict=True)]


def number(value: float) -> str:
    return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"


def scaled(value: float, step: int, units: Sequence[str]) -> str:
    while abs(value) >= step and len(units) > 1:
        value, units = value / step, units[1:]
    return f"{number(value)} {units[0]}"


def duration(nanoseconds: Iterable[float]) -> str:
    return scaled(statistics.median(nanoseconds), 1000, ("ns", "us", "ms", "s"))


def size(byte_counts: Iterable[float]) -> str:
    return scaled(statistics.median(byte_counts) / 1024, 1024, ("KiB", "MiB", "GiB"))
