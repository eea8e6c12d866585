"""Runs commands against a deadline, alone or under libprof."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gpu_check.reports import Json
from gpu_check.verdicts import Fault, Unchecked

ROOT = Path(__file__).resolve().parents[2]
Command = Sequence[str | Path]
OUT_OF_TIME = "time ran out; run this item by itself"


@dataclass
class Run:
    status: int | None  # None if it ran out of time
    out: str
    err: str
    report_path: Path

    @property
    def trouble(self) -> str:
        last_line = (self.err.strip() or self.out.strip()).rpartition("\n")[2][:300]
        return "it did not end in time" if self.status is None else f"status {self.status}: {last_line}"

    @property
    def report(self) -> Json:
        if not self.report_path.exists():
            raise Fault(f"there is no report ({self.trouble})")
        return dict(json.loads(self.report_path.read_text()))

    @property
    def printed(self) -> Json:
        """The last line that is a JSON object. Libraries print lines of their own."""
        return dict(json.loads(re.findall(r"^\{.*\}$", self.out, re.MULTILINE)[-1]))


@dataclass
class Runner:
    build: Path
    scratch: Path
    results: Path
    deadline: float  # of the whole check
    seconds: float = 60  # for each command
    runs: dict[str, Run] = field(default_factory=dict)

    @property
    def logs(self) -> Path:
        """Reports and output, which are kept."""
        (self.scratch / "logs").mkdir(exist_ok=True)
        return self.scratch / "logs"

    @property
    def environment(self) -> dict[str, str]:
        """An installation with no bytecode would compile PyTorch anew for each run. A C++ program finds Python's CUPTI
        if the toolkit has none."""
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("LIBPROF_")}
        bytecode = {"PYTHONPYCACHEPREFIX": str(self.scratch / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}
        return {"VIRTUAL_ENV": sys.prefix} | inherited | bytecode

    def run(
        self, name: str, command: Command, environment: dict[str, str] | None = None, stdin: Path | None = None
    ) -> Run:
        """A name runs once, however many checks judge it. Output goes to files, which no stray child can hold up."""
        if name in self.runs:
            return self.runs[name]
        seconds = min(self.seconds, self.deadline - time.monotonic())
        if seconds <= 0:
            raise Unchecked(OUT_OF_TIME)
        out, err, report = (self.logs / f"{name}.{suffix}" for suffix in ("out", "err", "json"))
        settings = self.environment | {"LIBPROF_OUTPUT": str(report)} | (environment or {})
        with open(stdin or os.devnull) as given, out.open("w") as printed, err.open("w") as complained:
            child = subprocess.Popen(
                command,
                stdin=given,
                stdout=printed,
                stderr=complained,
                cwd=self.scratch,
                env=settings,
                start_new_session=True,
            )
        try:
            status = child.wait(seconds)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
        if status is None and seconds < self.seconds:
            raise Unchecked(OUT_OF_TIME)
        self.runs[name] = Run(status, out.read_text(errors="replace"), err.read_text(errors="replace"), report)
        return self.runs[name]

    def alone(self, name: str, command: Command, environment: dict[str, str] | None = None) -> Run:
        """What fails without libprof says nothing about libprof."""
        done = self.run(name, command, environment)
        if done.status != 0:
            raise Unchecked(f"{name} fails without libprof ({done.trouble})")
        return done

    def profiled(
        self,
        name: str,
        command: Command,
        settings: dict[str, str] | None = None,
        events: bool = False,
        environment: dict[str, str] | None = None,
    ) -> Run:
        """A failure or a hang is libprof's only if the command then works alone, where it has just `environment`."""
        libraries = ["libprof-events.so", "libprof.so"] if events else ["libprof.so"]
        preload = {"LD_PRELOAD": " ".join(str(self.build / library) for library in libraries)}
        done = self.run(name, command, (environment or {}) | preload | (settings or {}))
        if done.status != 0:
            self.alone(f"{name}-alone", command, environment)
            raise Fault(f"under libprof, {done.trouble}")
        return done
