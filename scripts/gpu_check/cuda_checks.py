"""Builds and runs the CUDA programs of tests/collectors/cuda."""

import re
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from gpu_check import judge_frameworks, judge_kernels, judge_loops
from gpu_check.reports import Json, active, row
from gpu_check.runner import ROOT, Run, Runner
from gpu_check.verdicts import PASSED, Fault, Unchecked, Verdict, verdict_of

RUNTIMES = {"static": [], "shared": ["-cudart", "shared"], "per-thread": ["--default-stream", "per-thread"]}
NO_GPU = 77
SOAK_SECONDS, SOAK_MARGIN_SECONDS = 150, 20


def program(runner: Runner, source: str, runtime: str = "static") -> Path:
    nvcc = shutil.which("nvcc")
    if not nvcc:
        raise Unchecked("nvcc is not on PATH")
    toolkit, output = Path(nvcc).resolve().parents[1], runner.scratch / f"{source}-{runtime}"
    flags = ["-O2", "-g", *RUNTIMES[runtime], "-Xlinker", f"-rpath={toolkit}/lib64:{toolkit}/lib"]
    runner.alone(
        f"build-{output.name}", [nvcc, *flags, "-o", output, ROOT / f"tests/collectors/cuda/{source}.cu", "-ldl"]
    )
    return output


def kernels(runner: Runner, runtime: str = "static", ending: str = "sync") -> Json:
    return runner.profiled(f"{runtime}-{ending}", [program(runner, "kernels", runtime), ending]).report


def library(runner: Runner, collectors: str | None = None) -> Verdict:
    if not collectors:
        return judge_frameworks.library(kernels(runner))
    done = runner.profiled(f"static{collectors}", [program(runner, "kernels")], {"LIBPROF_COLLECTORS": collectors})
    return judge_frameworks.library(done.report)


def work(runner: Runner, runtime: str, ending: str) -> Verdict:
    return verdict_of(judge_kernels.work(kernels(runner, runtime, ending), ending))


def aspect(runner: Runner, judge: Callable[[Json], Iterator[str]]) -> Verdict:
    return verdict_of(judge(kernels(runner)))


def stacks(runner: Runner) -> Verdict:
    done = runner.profiled("stacks", [program(runner, "kernels")], {"LIBPROF_STACKS": "1"})
    if "Install libunwind" in done.err:
        raise Unchecked("libunwind is not installed; make gpu-bundle brings it")
    return verdict_of(judge_kernels.stacks(done.report))


def events(runner: Runner, runtime: str, ending: str) -> Verdict:
    done = runner.profiled(f"events-{runtime}-{ending}", [program(runner, "kernels", runtime), ending], events=True)
    return verdict_of(judge_kernels.events(done.report, ending))


def record(runner: Runner, name: str, command: list[str | Path], origin: str, stdin: Path | None = None) -> Verdict:
    """A recording is kept only if its replay gives the right report."""
    recording = runner.logs / f"{name}.recording"
    recording.write_text(f"# {origin}\n")
    recorder = {"CUDA_INJECTION64_PATH": str(runner.build / "tests/recorder.so"), "RECORDING": str(recording)}
    done = runner.run(f"record-{name}", command, recorder, stdin)
    if done.status != 0:
        raise Fault(f"under the recorder, {done.trouble}")
    preload = {"LD_PRELOAD": str(runner.build / "libprof.so")}
    report = runner.run(f"replay-{name}", [runner.build / "tests/replay"], preload, recording).report
    faults = [*judge_kernels.work(report, has_ranges=False), *judge_kernels.outcomes(report)]
    if not faults:
        shutil.copy(recording, runner.results)
    return verdict_of(faults, f"copy {runner.results / recording.name} to tests/fixtures")


def recording(runner: Runner, runtime: str) -> Verdict:
    device = runner.alone("device", ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"])
    return record(
        runner, runtime, [program(runner, "kernels", runtime)], f"recorded on a GPU: {device.out.splitlines()[0]}"
    )


def filter_for(runner: Runner, cupti: str) -> Path:
    """Links tests/collectors/cuda/cupti_filter.c in front of that libcupti."""
    output = runner.scratch / "cupti_filter.so"
    filter_object = runner.build / "objects/tests/collectors/cuda/cupti_filter.c.o"
    linking = ["-Wl,--no-as-needed", cupti, f"-Wl,-rpath,{Path(cupti).parent}", "-ldl"]
    runner.alone("build-filter", ["cc", "-shared", "-o", output, filter_object, *linking])
    return output


def without(runner: Runner, part: str) -> dict[str, str]:
    cupti = active(kernels(runner))["details"]["cupti"]
    return {"LIBPROF_CUPTI_LIBRARY": str(filter_for(runner, cupti)), "CUPTI_FILTER_OUT": part}


def counters(runner: Runner) -> Verdict:
    done = runner.profiled("counters", [program(runner, "kernels")], {"LIBPROF_COLLECTORS": "+gpu-counters"})
    return verdict_of(judge_kernels.counters(done.report), "permitted, and each range belongs to its launch")


def timestamps_with_counters(runner: Runner) -> Verdict:
    settings = without(runner, "nothing") | {"LIBPROF_COLLECTORS": "+gpu-counters"}
    done = runner.profiled("counters-watched", [program(runner, "kernels")], settings)
    seen = re.search(r"^cupti_filter: (.*)$", done.err, re.MULTILINE)
    return verdict_of(
        [*judge_kernels.counters(done.report), *([] if seen else ["no record was watched"])], seen[1] if seen else ""
    )


def bare_launches(runner: Runner) -> Run:
    return runner.alone("cost-bare", [program(runner, "loops"), "cost"])


def bare_cost(runner: Runner) -> Verdict:
    return Verdict(PASSED, f"{bare_launches(runner).printed['ns']:.0f} ns a launch")


def cost(runner: Runner, setup: str) -> Verdict:
    left_out = {"callbacks": "activity", "activity": "callbacks"}.get(setup)
    settings = without(runner, left_out) if left_out else {"LIBPROF_STACKS": "1"} if setup == "stacks" else {}
    done = runner.profiled(f"cost-{setup}", [program(runner, "loops"), "cost"], settings, events=setup == "events")
    recorded = active(done.report)["counts"]["launches"] if setup == "callbacks" else row(done.report, "node")["calls"]
    return judge_loops.cost(done.printed, bare_launches(runner).printed, recorded)


def soak(runner: Runner, has_copies: bool) -> Verdict:
    settings = {} if has_copies else without(runner, "copies")
    seconds = min(SOAK_SECONDS, runner.deadline - time.monotonic() - SOAK_MARGIN_SECONDS)
    command: list[str | Path] = [program(runner, "loops"), "soak", f"{max(seconds, 1):.0f}"]
    done = runner.profiled("soak" if has_copies else "soak-without-copies", command, settings)
    return judge_loops.soak(done.report, done.printed, has_copies)
