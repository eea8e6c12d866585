"""Runs programs under libprof, and reads what they leave."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import native
import schema

# The machine that the programs under test run on.
IS_EMULATED = "EMULATED_MACHINE" in os.environ
if IS_EMULATED:
    import emulated as target
else:
    target = native

TESTS = Path(__file__).resolve().parent.parent
ROOT = TESTS.parent
BUILD = ROOT / os.environ.get("BUILD", "build/aarch64" if IS_EMULATED else "build")
LIBRARY = BUILD / "libprof.so"
COMMAND = BUILD / ("libprof" if IS_EMULATED else "sanitized/libprof")
TIME_LIMIT = 120
PYTHON = "/usr/bin/python3"
SANITIZER_FAULT = 86
LEFT_OUT_IF_ZERO = {"estimated"}
READERS = ROOT / ".deps/readers"
REAL_DRIVER = ROOT / ".deps/driver/cuda-compat/libcuda.so.1"
REAL_CUPTI = next(
    (path for root in (Path("/usr/local/cuda"), ROOT / ".deps/cuda") for path in root.glob("**/libcupti.so.13")), None
)

sys.path += [str(READERS), str(ROOT / ".deps/large-readers")]

CLEAN_ENVIRONMENT = {
    "PATH": target.SEARCHED,
    "HOME": str(Path.home()),
    "LC_ALL": "C.UTF-8",
    "ASAN_OPTIONS": f"exitcode={SANITIZER_FAULT}",
    "UBSAN_OPTIONS": f"exitcode={SANITIZER_FAULT}",
}


@dataclass
class Finished:
    status: int
    out: str
    err: str


def start(command, cwd=None, env=None, on=target, **options):
    environment = CLEAN_ENVIRONMENT | {"PATH": on.SEARCHED} | {name: str(value) for name, value in (env or {}).items()}
    return on.Process(command, cwd, environment, **options)


def run(command, cwd=None, env=None, stdin="", timeout=TIME_LIMIT, on=target, **options):
    with tempfile.TemporaryFile() as given:
        given.write(stdin.encode())
        given.seek(0)
        child = start(command, cwd, env, on, stdin=given, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
    try:
        out, err = child.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        on.kill(-child.pid, signal.SIGKILL)
        raise
    return Finished(child.returncode, out.decode(errors="backslashreplace"), err.decode(errors="backslashreplace"))


def succeed(command, **options):
    done = run(command, **options)
    assert done.status == 0, done.out + done.err
    return done


def libprof(*arguments, **options):
    done = run([COMMAND, *arguments], **options)
    assert done.status != SANITIZER_FAULT, done.err
    return done


class Report(dict):
    def row(self, name):
        (row,) = [row for row in self["functions"] if row["name"] == name]
        return row

    def sums(self, field):
        sums = Counter()
        for row in self["functions"]:
            sums[row["name"]] += row.get(field, 0) if field in LEFT_OUT_IF_ZERO else row[field]
        return sums

    @property
    def calls(self):
        return self.sums("calls")

    @property
    def paths(self):
        """Calls by path, such as "outer/inner", over all threads."""
        names, calls = {None: ""}, Counter()
        for node in self["tree"]:
            names[node["id"]] = f"{names[node['parent']]}/{self['functions'][node['function']]['name']}"
            calls[names[node["id"]][1:]] += node["calls"]
        return calls

    @property
    def warnings(self):
        return "\n".join(self["warnings"])

    def collector(self, name):
        (collector,) = [collector for collector in self["collectors"] if collector["name"] == name]
        return collector

    def counts(self, name="cuda"):
        return {key: count for key, count in self.collector(name).get("counts", {}).items() if count}


def checked_report(text):
    report = json.loads(text)
    faults = schema.faults(report)
    assert not faults, f"the report does not fit docs/report.schema.json: {faults}"
    return Report(report)


def read_through_command(*arguments):
    done = libprof("report", "--format", "json", *arguments)
    assert done.status == 0, done.err
    return checked_report(done.out)


def captures_of(folder):
    """The captures in private folders whose reports are to be in or below `folder`."""
    heads = target.heads([f"{parent}/libprof-[0-9]*/*.capture" for parent in ("/tmp", "/dev/shm")], 8192)
    return [path for path, head in heads.items() if b"report\0" + os.fsencode(folder) + b"/" in head]


def read_report(*paths):
    """A single report is read as it was written. Only a capture, or several files, need the command.
    A test of the command's own reader calls read_through_command()."""
    files = [file for path in map(Path, paths) for file in (path.iterdir() if path.is_dir() else [path])]
    if len(files) == 1 and files[0].suffix == ".json" and not any(map(captures_of, paths)):
        return checked_report(files[0].read_bytes())
    return read_through_command(*paths)


@dataclass
class Profiled(Finished):
    folder: Path

    @cached_property
    def report(self):
        """Where there are several, each is held to the schema before the command merges them."""
        if len(self.files) > 1:
            for path in self.folder.glob("*.json"):
                checked_report(path.read_bytes())
        return read_report(self.folder)

    @property
    def files(self):
        return sorted(self.folder.iterdir())


def preloaded(folder, functions=None, **settings):
    """The environment for a run: each keyword is a LIBPROF_ variable, in lower case."""
    settings = {"output": f"{folder}/%p.json"} | ({"functions": functions} if functions else {}) | settings
    return {"LD_PRELOAD": LIBRARY} | {f"LIBPROF_{name.upper()}": value for name, value in settings.items()}


def build_with(command, cwd=None, env=None):
    """Runs on this machine, where gcc, g++, clang and clang++ compile for the target."""
    succeed(command, cwd=cwd, env={"PATH": target.BUILD_PATH} | (env or {}), on=native)


def compile_with(compiler, output, *arguments):
    build_with([compiler, "-O2", "-D_GNU_SOURCE", f"-I{BUILD}/include", "-o", output, *arguments])
    return output
