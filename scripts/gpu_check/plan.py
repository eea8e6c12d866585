"""Every check, by the question that it answers, and the time that it may take."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gpu_check import cuda_checks as cuda
from gpu_check import framework_checks as frameworks
from gpu_check import judge_kernels
from gpu_check.runner import Runner
from gpu_check.verdicts import FAILED, NOT_CHECKED, Fault, Unchecked, Verdict

TOTAL_SECONDS = 420  # which leaves a minute of the eight for the build
C_SECONDS, PYTHON_SECONDS, SOAK_SECONDS = 25, 60, cuda.SOAK_SECONDS + 20
ENDINGS = ("running", "reset", "threads", "fork")
TORCH_ROUTES = {
    "cuBLAS": "gemm|nvjet|cutlass|Kernel2?$",
    "cuDNN": "cudnn|fprop|conv|Kernel2?$",
    "NCCL": "nccl|oneRank",
    "Triton": "^add_one",
    "PyTorch": "elementwise",
}


class Check(NamedTuple):
    seconds: float
    function: Callable[..., Verdict]
    arguments: tuple[object, ...]


def in_c(function: Callable[..., Verdict], *arguments: object) -> Check:
    return Check(C_SECONDS, function, arguments)


def in_python(function: Callable[..., Verdict], *arguments: object) -> Check:
    return Check(PYTHON_SECONDS, function, arguments)


# The soak takes longest, so it is last.
PLAN = {
    "injection": {
        "CUDA C++": in_c(cuda.library),
        **{name: in_python(frameworks.library, name.lower()) for name in ("torch", "JAX", "CuPy")},
    },
    "routes": {
        **{f"{runtime} runtime": in_c(cuda.work, runtime, "sync") for runtime in cuda.RUNTIMES},
        **{name: in_python(frameworks.torch_route, name, pattern) for name, pattern in TORCH_ROUTES.items()},
        "JAX": in_python(frameworks.route, "jax", "fusion|sine"),
        "CuPy": in_python(frameworks.route, "cupy", "^add_one"),
        "against torch.profiler": in_python(frameworks.comparison),
    },
    "endings": {ending: in_c(cuda.work, "static", ending) for ending in ENDINGS},
    "recordings": {
        "captured and failed launches": in_c(cuda.aspect, judge_kernels.outcomes),
        **{runtime: in_c(cuda.recording, runtime) for runtime in ("static", "per-thread")},
    },
    "depth": {
        "peak memory": in_c(cuda.aspect, judge_kernels.peak_memory),
        "busy time": in_c(cuda.aspect, judge_kernels.busy_time),
        "stacks": in_c(cuda.stacks),
    },
    "event timer": {
        **{f"{runtime} runtime": in_c(cuda.events, runtime, "sync") for runtime in cuda.RUNTIMES},
        **{ending: in_c(cuda.events, "static", ending) for ending in ENDINGS},
        "beside torch.profiler": in_python(frameworks.torch_profiler_with_events),
    },
    "cost": {
        "C++, bare": in_c(cuda.bare_cost),
        "C++, callbacks only": in_c(cuda.cost, "callbacks"),
        "C++, activity only": in_c(cuda.cost, "activity"),
        "C++, libprof": in_c(cuda.cost, "libprof"),
        "C++, with stacks": in_c(cuda.cost, "stacks"),
        "C++, event timer": in_c(cuda.cost, "events"),
        "PyTorch, bare": in_python(frameworks.bare_cost),
        "PyTorch, libprof": in_python(frameworks.cost_of_libprof),
        "PyTorch, torch.profiler": in_python(frameworks.cost_of_other, "torch"),
        "PyTorch, Proton": in_python(frameworks.cost_of_other, "proton"),
    },
    "other profilers": {
        "torch.profiler": in_python(frameworks.torch_profiler_beside),
        "jax.profiler": in_python(frameworks.jax_profiler_beside),
    },
    "counters": {"ranges": in_c(cuda.counters), "timestamps": in_c(cuda.timestamps_with_counters)},
    "soak": {
        "with copies": Check(SOAK_SECONDS, cuda.soak, (True,)),
        "without copies": Check(SOAK_SECONDS, cuda.soak, (False,)),
    },
}


def carry_out(runner: Runner, checks: dict[str, Check], deadline: float) -> Iterator[tuple[str, Verdict]]:
    """A check starts only if all of its time is left, so that running out is never taken for a hang."""
    for name, check in checks.items():
        runner.deadline = time.monotonic() + check.seconds
        try:
            if runner.deadline > deadline:
                raise Unchecked("too little time was left; run this item by itself")
            yield name, check.function(runner, *check.arguments)
        except Unchecked as reason:
            yield name, Verdict(NOT_CHECKED, str(reason))
        except Fault as fault:
            yield name, Verdict(FAILED, str(fault))
        except Exception as error:  # time on a GPU is too scarce to lose the other checks
            yield name, Verdict(FAILED, f"the check itself broke: {error!r}")
