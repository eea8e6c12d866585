"""Runs the Python jobs of tests/gpu_jobs, with the interpreter that runs the check."""

import gzip
import importlib.util
import json
import sys
from pathlib import Path

from gpu_check import judge_frameworks, judge_loops
from gpu_check.reports import Json
from gpu_check.runner import ROOT, Command, Run, Runner
from gpu_check.verdicts import PASSED, Fault, Unchecked, Verdict, verdict_of

STEPS, WARM_UP_STEPS = 10, 3  # of each job; of torch_job.py
# An optimizer imports torch._dynamo, which takes as long as torch does.
IMPORTS = (("torch", "torch._dynamo", "triton"), ("jax",), ("cupy",))
WITH_PRESET = {"LIBPROF_PRESETS": "torch"}


def job(name: str, *arguments: str | Path, package: str | None = None) -> Command:
    if not importlib.util.find_spec(package or name):
        raise Unchecked(f"{package or name} is not installed")
    return [sys.executable, ROOT / f"tests/gpu_jobs/{name}_job.py", *arguments]


def profiled(runner: Runner, package: str) -> Run:
    return runner.profiled(package, job(package, "work"))


def trace_path(runner: Runner, name: str) -> Path:
    return runner.scratch / f"{name}.trace"


def read_trace(path: Path) -> Json:
    return dict(json.loads(path.read_text(errors="replace")))


def reference(runner: Runner) -> Run:
    return runner.alone("torch-profiler", job("torch", "work", trace_path(runner, "reference")))


def with_preset(runner: Runner) -> Run:
    return runner.profiled("torch-preset", job("torch", "work"), WITH_PRESET)


def torch_library(runner: Runner) -> Verdict:
    """The job runs without libprof first, so that it is known to work, and finds its caches filled."""
    runner.run("torch-profiler", job("torch", "work", trace_path(runner, "reference")))
    return judge_frameworks.library(profiled(runner, "torch").report)


def backward_apart(runner: Runner) -> Verdict:
    return judge_frameworks.backward(profiled(runner, "torch").report, 0, STEPS + WARM_UP_STEPS)


def backward_under_range(runner: Runner) -> Verdict:
    return judge_frameworks.backward(with_preset(runner).report, STEPS, WARM_UP_STEPS)


def comparison(runner: Runner) -> Verdict:
    """Only with the preset does the compared range have the kernels of autograd's thread."""
    theirs, ours = reference(runner), with_preset(runner)
    if theirs.printed["absent"].keys() != ours.printed["absent"].keys():
        raise Fault(f"alone it lacks {theirs.printed['absent']}, and under libprof {ours.printed['absent']}")
    return judge_frameworks.comparison(ours.report, read_trace(trace_path(runner, "reference")))


def torch_route(runner: Runner, name: str, pattern: str) -> Verdict:
    done = profiled(runner, "torch")
    if name in done.printed["absent"]:
        refusal = Unchecked if name in reference(runner).printed["absent"] else Fault
        raise refusal(done.printed["absent"][name])
    return judge_frameworks.route(done.report, name, pattern, STEPS)


def route(runner: Runner, package: str, pattern: str) -> Verdict:
    return judge_frameworks.route(profiled(runner, package).report, None, pattern, STEPS)


def torch_profiler_beside(runner: Runner) -> Verdict:
    trace = trace_path(runner, "beside")
    done = runner.profiled("torch-beside", job("torch", "work", trace))
    seen = judge_frameworks.kernels_of_trace(read_trace(trace)).calls.total()
    return judge_frameworks.coexistence(done.report, done.err, seen)


def torch_profiler_with_events(runner: Runner) -> Verdict:
    """The event timer leaves CUPTI to the program, so both must see the same launches in one run."""
    trace = trace_path(runner, "events")
    done = runner.profiled("torch-events", job("torch", "work", trace), WITH_PRESET, events=True)
    ours = judge_frameworks.kernels_of_report(done.report, "compared").calls.total()
    theirs = judge_frameworks.kernels_of_trace(read_trace(trace)).calls.total()
    faults = [] if ours == theirs > 0 else [f"the event timer saw {ours} kernels, and torch.profiler {theirs}"]
    return verdict_of(faults, f"both saw {ours} kernels")


def jax_profiler_beside(runner: Runner) -> Verdict:
    folder = trace_path(runner, "jax")
    done = runner.profiled("jax-beside", job("jax", "work", folder))
    seen = sum(
        gzip.decompress(path.read_bytes()).count(b'"kernel_details"') for path in folder.rglob("*.trace.json.gz")
    )
    return judge_frameworks.coexistence(done.report, done.err, seen)


def bare_launches(runner: Runner) -> Json:
    return runner.alone("torch-cost-bare", job("torch", "cost")).printed


def bare_cost(runner: Runner) -> Verdict:
    return Verdict(PASSED, f"{bare_launches(runner)['ns']:.0f} ns a launch")


def cost_of_libprof(runner: Runner) -> Verdict:
    done = runner.profiled("torch-cost-libprof", job("torch", "cost"))
    recorded = judge_frameworks.kernels_of_report(done.report).calls.total()
    return judge_loops.cost(done.printed, bare_launches(runner), recorded)


def cost_of_other(runner: Runner, profiler: str) -> Verdict:
    path = trace_path(runner, f"cost-{profiler}")
    done = runner.alone(f"torch-cost-{profiler}", job("torch", "cost", path, profiler))
    if profiler == "proton":
        recorded = judge_frameworks.launches_of_hatchet(json.loads(Path(f"{path}.hatchet").read_text())[0])
    else:
        recorded = judge_frameworks.kernels_of_trace(read_trace(path)).calls.total()
    verdict = judge_loops.cost(done.printed, bare_launches(runner), recorded)
    if verdict.state != PASSED:
        raise Unchecked(verdict.text)
    return verdict
