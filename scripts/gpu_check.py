#!/usr/bin/env python3
"""usage: gpu_check.py BUILD

Runs kernels of known count and length under libprof on a real GPU, and checks the reports. Leaves them, and recordings
for the stand-in, in $OUT or else BUILD/gpu-check. Needs nvcc, and no network.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

SOURCE = Path(__file__).resolve().parent.parent / "tests/cuda/kernels.cu"
RUNTIMES = {"static": [], "shared": ["-cudart", "shared"], "per-thread": ["--default-stream", "per-thread"]}
ENDINGS = ("sync", "reset", "fork", "running")
NO_GPU = 77
TOLERANCE = 0.05


class Expected(NamedTuple):
    calls: int
    each_ns: int | None = None
    under: str | None = None
    streams: int = 1


EXPECTED = {
    "one_ms": Expected(10, 1_000_000, "default"),
    "two_ms": Expected(20, 2_000_000, "streams", streams=2),
    "in_graph": Expected(12, 1_000_000, "graph"),
    "from_thread": Expected(1, 1_000_000),
    "tiny": Expected(10_000),
    "memset": Expected(1, under="copies"),
    "memcpy HtoD": Expected(1, under="copies"),
    "memcpy DtoH": Expected(1, under="copies"),
}


def outermost_frames(report: dict[str, Any], name: str) -> set[str]:
    names = set()
    for node in report["tree"]:
        if report["functions"][node["function"]]["name"] == name:
            while node["parent"]:
                node = report["tree"][node["parent"] - 1]
            names.add(report["functions"][node["function"]]["name"])
    return names


def faults_in(report: dict[str, Any], check_frames: bool = True) -> Iterator[str]:
    """Yield each way in which a report of tests/cuda/kernels.cu is wrong."""
    cuda = next(collector for collector in report["collectors"] if collector["name"] == "cuda")
    if cuda["state"] != "active":
        yield cuda["reason"]
        return
    yield from (
        f"{key}: {cuda['counts'][key]}" for key in ("unmatched_records", "dropped_records") if cuda["counts"][key]
    )
    rows = {row["name"]: row for row in report["functions"]}
    for name, expected in EXPECTED.items():
        row = rows.get(name, {"completed": 0})
        if row["completed"] != expected.calls:
            yield f"{name} was timed {row['completed']} times, not {expected.calls}"
        elif expected.each_ns and abs(row["total_ns"] / expected.calls / expected.each_ns - 1) > TOLERANCE:
            yield f"{name} took {row['total_ns'] // expected.calls} ns a call, not {expected.each_ns}"
        elif len(row["by_args"]) < expected.streams:
            yield f"{name} ran on {len(row['by_args'])} streams, not {expected.streams}"
        elif check_frames and expected.under and outermost_frames(report, name) != {expected.under}:
            yield f"{name} is under {sorted(outermost_frames(report, name))}, not {expected.under}"
    if check_frames and "streams" in rows and rows["streams"]["total_ns"] > rows["streams"].get("gpu_ns", 0) / 2:
        yield "the launches in 'streams' waited for their kernels"


def run(command: list[str | Path], environment: dict[str, str]) -> tuple[int | None, str]:
    try:
        done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=60)
    except subprocess.TimeoutExpired:
        return None, "it hung"
    return done.returncode, done.stdout if done.returncode == 0 else done.stdout + done.stderr


def compile_workload(folder: Path, runtime: str) -> Path:
    toolkit = Path(shutil.which("nvcc") or sys.exit("gpu-check: nvcc is not on PATH")).resolve().parent.parent
    program = folder / runtime
    search = f"-rpath={toolkit}/lib64:{toolkit}/lib"
    subprocess.run(["nvcc", "-O2", *RUNTIMES[runtime], "-Xlinker", search, "-o", program, SOURCE, "-ldl"], check=True)
    return program


def check(build: Path, program: Path, ending: str, report: Path) -> list[str]:
    report.unlink(missing_ok=True)
    alone = run([program, ending], {})
    if alone[0] == NO_GPU:
        sys.exit(f"gpu-check: {alone[1].strip()}")
    profiled = run([program, ending], {"LD_PRELOAD": str(build / "libprof.so"), "LIBPROF_OUTPUT": str(report)})
    if profiled != alone:
        return [f"alone it gave {alone}, and under libprof {profiled}"]
    return list(faults_in(json.loads(report.read_text()))) if report.exists() else ["there is no report"]


def record(build: Path, program: Path, recording: Path) -> list[str]:
    device = subprocess.getoutput("nvidia-smi --query-gpu=name,driver_version --format=csv,noheader").splitlines()[0]
    recording.write_text(f"# recorded on a GPU: {device}\n")
    recorder = {"CUDA_INJECTION64_PATH": str(build / "tests/recorder.so"), "RECORDING": str(recording)}
    status, output = run([program], recorder)
    return [] if status == 0 else [output]


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    results = Path(os.environ.get("OUT") or build / "gpu-check").resolve()
    results.mkdir(parents=True, exist_ok=True)
    faults: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for runtime in RUNTIMES:
            program = compile_workload(Path(scratch), runtime)
            for ending in ENDINGS:
                faults[f"{runtime}, {ending}"] = check(build, program, ending, results / f"{runtime}-{ending}.json")
            faults[f"{runtime}, recording"] = record(build, program, results / f"{runtime}.recording")
    for name, found in faults.items():
        print(f"{name}: {'; '.join(found) or 'ok'}")
    failed = sum(map(bool, faults.values()))
    print(f"{len(faults) - failed} passed, {failed} failed. Copy {results}/*.recording to tests/fixtures.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
