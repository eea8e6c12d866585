"""Builds, runs and judges the self-checking programs in tests/cases. Each one's header says what to wrap and expect."""

import re
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from harness import IS_EMULATED, TESTS, build_with, target

FOLDER = TESTS / "cases"
COMPILERS = {"gcc": ("gcc", "g++"), "clang": ("clang", "clang++")}
LEVELS = ("-O0", "-O2", "-Os")
FLOPS_A_CALL = 3
ARGUMENT_RULE = f"{{odd=arg1 & 1, _read=int_at(arg2) + arg12, flops={FLOPS_A_CALL}}}"
# After each timed call, 0 to 6 are left untimed. So ten calls in one thread are all timed once in 7^9 runs.
BUDGET_PERIOD = 3
# The emulated machine is slower, and would do nothing but take samples.
SAMPLE_PERIOD_NS = 500_000 if IS_EMULATED else 20_000


class Mode(Enum):
    """Each takes calls through other code of the library."""

    PLAIN = "plain"
    NO_QUICK_GATE = "no_quick_gate"
    BUDGET = "budget"
    ARGUMENTS = "arguments"
    SAMPLED = "sampled"


SETTINGS = {
    Mode.PLAIN: {},
    Mode.NO_QUICK_GATE: {"test_no_quick_gate": 1},
    Mode.BUDGET: {"budget": "0.1%", "test_budget_period": BUDGET_PERIOD},
    Mode.ARGUMENTS: {"duration": "1h"},
    Mode.SAMPLED: {"test_sample_period": SAMPLE_PERIOD_NS},
}


@dataclass(frozen=True)
class Count:
    function: str
    calls: int
    is_exact: bool


@dataclass(frozen=True)
class Case:
    source: Path
    command: str
    functions: str
    status: int
    counts: tuple[Count, ...]
    may_skip: frozenset[str]
    compilers: tuple[str, ...]
    levels: tuple[str, ...]

    @property
    def name(self):
        return self.source.stem

    def build(self, folder, compiler="gcc", level="-O2", flags=""):
        command = self.command.replace("-O2", f"{level} {flags}")
        for default, chosen in zip(COMPILERS["gcc"], COMPILERS[compiler], strict=True):
            command = re.sub(rf"(?<!\S){re.escape(default)} ", f"{chosen} ", command)
        if compiler == "clang":
            command = command.replace(" -fno-reorder-blocks-and-partition", "")
        build_with(["sh", "-c", command], folder, {"SRC": self.source.parent})

    def run(self, profile, mode):
        """`profile` is the fixture, in whose folder the program must be. Returns the report, with its counts judged."""
        functions = self.functions
        if mode is Mode.ARGUMENTS:
            functions = ",".join(glob if glob[0] == "!" else glob + ARGUMENT_RULE for glob in functions.split(","))
        done = profile([f"./{self.name}"], functions, status=self.status, **SETTINGS[mode])
        assert done.out == "ok\n"
        self.assert_counts(done.report)
        return done.report

    def assert_counts(self, report):
        calls = report.calls
        skipped = {entry["name"] for entry in report["coverage"]["skipped"] if entry["reason"]}
        for count in self.counts:
            if count.function in skipped & self.may_skip:
                assert calls[count.function] == 0, count
            elif count.is_exact:
                assert calls[count.function] == count.calls, count
            else:
                assert calls[count.function] >= count.calls, count


def read_count(word):
    function, relation, number = re.fullmatch(r"(\w+)(>?=)(\d+)", word).groups()
    return Count(function, int(number), is_exact=relation == "=")


def read_case(source):
    """The `only` line lists the compilers or levels that the case can be built with, and after a comma the reason."""
    header = dict(re.findall(r"^// (\w+): (.*)", source.read_text(), re.M))
    only = header.get("only", "").split(",")[0].split()
    return Case(
        source=source,
        command=header["build"],
        functions=header["functions"],
        status=int(header["exit"].replace("signal ", "-")),
        counts=tuple(map(read_count, header["expect"].split())),
        may_skip=frozenset(header.get("may_skip", "").split()),
        compilers=tuple(name for name in COMPILERS if name in only) or tuple(COMPILERS),
        levels=tuple(level for level in LEVELS if level in only) or LEVELS,
    )


SOURCES = sorted(
    path for folder in (FOLDER, FOLDER / target.ARCH) for path in folder.glob("*.c*") if path.name[0] != "."
)
CASES = {path.stem: read_case(path) for path in SOURCES if path.suffixes[0] != ".lib"}
