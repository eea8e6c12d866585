"""Runs programs bare, under libprof, under its last release and under uftrace."""

import fcntl
import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

ROOT = Path(__file__).resolve().parents[2]
DEPS = ROOT / ".deps"
RELEASE_COMMIT = "b8514d97c12d18f357634370edff6e218ddf8832"

Command = Sequence[str | Path]
Report = dict[str, Any]
Key = TypeVar("Key")
Value = TypeVar("Value")


class BenchError(Exception):
    """What was run is not what was to be measured, so there is no figure."""


class Run(NamedTuple):
    output: str
    wall_ns: float
    end_ns: float  # By CLOCK_MONOTONIC.
    processor_ns: float
    peak_bytes: int

    def numbers(self) -> list[list[float]]:
        return [[float(word) for word in line.split()] for line in self.output.splitlines()]


class Bench:
    def __init__(self, build: Path, scratch: Path, measured_build: Path | None = None) -> None:
        self.build = build
        self.command = (measured_build or build) / "libprof"
        self.library = (measured_build or build) / "libprof.so"
        self.scratch = scratch
        self.report_path = scratch / "report.json"
        self.trace_path = scratch / "uftrace.data"

    def released(self) -> "Bench":
        """The same programs and files, with the `command`, `library` and `preload` of the last release."""
        return Bench(self.build, self.scratch, build_release())

    def program(self, name: str) -> Path:
        return self.build / "benchmarks" / name

    def run(self, command: Command, variables: Mapping[str, str] | None = None, stdin: str = "") -> Run:
        environment = {name: value for name, value in os.environ.items() if not re.match("LIBPROF_|LD_PRELOAD", name)}
        path = shutil.which(command[0])
        if not path:
            raise BenchError(f"{command[0]} is not installed")
        assignments = [f"{name}={value}" for name, value in (variables or {}).items()]
        launch = [str(word) for word in (self.program("launch"), *assignments, path, *command[1:])]
        files = [self.scratch / name for name in ("stdin", "stdout", "stderr", "results")]
        files[0].write_text(stdin)
        flags = [os.O_RDONLY, *[os.O_WRONLY | os.O_CREAT | os.O_TRUNC] * 3]
        actions = [(os.POSIX_SPAWN_OPEN, index, str(files[index]), flags[index], 0o600) for index in range(4)]
        if os.waitpid(os.posix_spawn(launch[0], launch, environment, file_actions=actions), 0)[1]:
            raise BenchError(f"{shlex.join(launch[1:])} failed: {files[2].read_text(errors='replace')[-2000:]}")
        start_ns, end_ns, processor_ns, peak_bytes = map(int, files[3].read_text().split())
        return Run(files[1].read_text(errors="replace"), end_ns - start_ns, end_ns, processor_ns, peak_bytes)

    def preload(self, **settings: str) -> dict[str, str]:
        """The environment for `functions="f"` and the like. Removes the last report, which libprof would keep."""
        self.report_path.unlink(missing_ok=True)
        settings = {"output": str(self.report_path), "quiet": "1"} | settings
        variables = {f"LIBPROF_{name.upper()}": value for name, value in settings.items()}
        return variables | {"LD_PRELOAD": str(self.library)}

    def report(self) -> Report:
        if not self.report_path.exists():
            raise BenchError("libprof wrote no report, so there is no cost to show")
        report: Report = json.loads(self.report_path.read_text())
        return report

    def uftrace(self, functions: str, command: Command) -> Command:
        """Patches an unmodified program as libprof does, with what it would record besides turned off."""
        shutil.rmtree(self.trace_path, ignore_errors=True)
        options = ["--force", "--no-libcall", "--no-event", "--match=glob", "-P", functions]
        return ["uftrace", "record", "-d", self.trace_path, *options, *command]

    def uftrace_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.trace_path.iterdir())

    def uftrace_calls(self) -> int:
        table = self.run(["uftrace", "report", "-d", self.trace_path, "--no-pager", "-f", "call"]).output
        return sum(int(count) for count in re.findall(r"^ *(\d+) ", table, re.MULTILINE))


def build_release() -> Path:
    """Builds the last release from the repository's history, unless that was done before."""
    tree = DEPS / f"release-{RELEASE_COMMIT[:7]}"
    done = tree / "built"
    tree.mkdir(parents=True, exist_ok=True)
    with (tree / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if done.exists():
            return tree / "build"
        archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE_COMMIT], capture_output=True)
        if archive.returncode:
            raise BenchError(f"the release, {RELEASE_COMMIT[:7]}, is not in this tree's history; use a full git clone")
        print(f"building the release in {tree}", file=sys.stderr)
        subprocess.run(["tar", "-x", "-C", tree], input=archive.stdout, check=True)
        if not (tree / ".deps").is_symlink():
            (tree / ".deps").symlink_to("..")
        # The variables given to `make bench`, such as BUILD, would reach this make too.
        make: Command = ["env", "-u", "MAKEFLAGS", "make", "-s", f"-j{len(os.sched_getaffinity(0))}", "BUILD=build"]
        if subprocess.run(make, cwd=tree, stdout=subprocess.DEVNULL).returncode:
            raise BenchError(f"the release did not build in {tree}")
        done.touch()
    return tree / "build"


def count_calls(report: Report) -> int:
    return sum(row["calls"] for row in report["functions"])


def take_turns(repeats: int, trials: Mapping[Key, Callable[[], Value]]) -> dict[Key, list[Value]]:
    """Runs every trial once for each repeat, forwards and backwards in turn, so that none always follows another."""
    results: dict[Key, list[Value]] = {key: [] for key in trials}
    for repeat in range(repeats):
        for key in list(trials)[:: -1 if repeat % 2 else 1]:
            results[key].append(trials[key]())
    return results


def describe_machine() -> str:
    processor = dict(re.findall(r"^(.*?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    compiler = subprocess.check_output(["cc", "--version"], text=True).splitlines()[0]
    model = platform.machine()
    if "cpu family" in processor:
        model = f"{processor['model name']} (family {processor['cpu family']}, model {processor['model']})"
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model}"
        f"{', in a virtual machine' if 'hypervisor' in processor.get('flags', '') else ''}; Linux "
        f"{platform.release().split('-')[0]}, glibc {platform.libc_ver()[1]}, {compiler}. "
        f"Load average at the start: {os.getloadavg()[0]:.1f}."
    )
