"""What a check concludes, and the line that sums up those of one item."""

from collections.abc import Iterable
from typing import NamedTuple

PASSED, FAILED, NOT_CHECKED = "passed", "FAILED", "not checked"


class Verdict(NamedTuple):
    state: str
    text: str = ""


class Unchecked(Exception):
    """This machine cannot answer. That is neither a pass nor a fault of libprof's."""


class Fault(Exception):
    """Something is so wrong that there is nothing further to judge."""


def verdict_of(faults: Iterable[str], finding: str = "") -> Verdict:
    found = "; ".join(faults)
    return Verdict(FAILED, found) if found else Verdict(PASSED, finding)


def summary_of(verdicts: dict[str, Verdict]) -> Verdict:
    """An item has passed only if each of its checks has."""
    names = {
        state: [name for name, verdict in verdicts.items() if verdict.state == state]
        for state in (FAILED, NOT_CHECKED, PASSED)
    }
    state = next((state for state in names if names[state]), NOT_CHECKED)
    parts = [f"{len(names[PASSED])} of {len(verdicts)} passed"]
    parts += [f"{other.lower()}: {', '.join(names[other])}" for other in (FAILED, NOT_CHECKED) if names[other]]
    return Verdict(state, "; ".join(parts))
