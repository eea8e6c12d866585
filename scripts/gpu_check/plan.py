"""Every check, by the question that it answers, and the time that each of its commands may take."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from gpu_check import cuda_checks as cuda
from gpu_check import framework_checks as frameworks
from gpu_check import judge_kernels, opencl_checks
from gpu_check import steps_checks as steps
from gpu_check.runner import Runner
from gpu_check.verdicts import FAILED, NOT_CHECKED, Fault, Unchecked, Verdict

TOTAL_SECONDS = 510  # which leaves a minute and a half of the ten for the build
C_SECONDS, PYTHON_SECONDS, SOAK_SECONDS = 25, 60, cuda.SOAK_SECONDS + cuda.SOAK_MARGIN_SECONDS
COLD_SECONDS = 120
ENDINGS = ("running", "reset", "threads", "fork", "_exit")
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


# The most valuable come first, in case time runs out.
PLAN = {
    "injection": {
        "C++, not sampled": in_c(cuda.library, "-sampler"),
        "C++": in_c(cuda.library),
        "torch": Check(COLD_SECONDS, frameworks.torch_library, ()),
    },
    "routes": {
        **{f"{runtime} runtime": in_c(cuda.work, runtime, "sync") for runtime in cuda.RUNTIMES},
        **{name: in_python(frameworks.torch_route, name, pattern) for name, pattern in TORCH_ROUTES.items()},
        "autograd's thread": in_python(frameworks.backward_apart),
        "autograd, with the preset": in_python(frameworks.backward_under_range),
        "against torch.profiler": in_python(frameworks.comparison),
    },
    "python": {
        "samples": in_python(steps.samples),
        "callers of kernels": in_python(steps.callers),
        "libprof.profile()": in_python(steps.blocks),
        "attach": in_python(steps.attach),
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
    "frameworks": {
        "JAX": in_python(frameworks.route, "jax", "fusion|sine"),
        "CuPy": in_python(frameworks.route, "cupy", "^add_one"),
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
    },
    "event timer": {
        **{f"{runtime} runtime": in_c(cuda.events, runtime, "sync") for runtime in cuda.RUNTIMES},
        **{ending: in_c(cuda.events, "static", ending) for ending in ENDINGS},
        "beside torch.profiler": in_python(frameworks.torch_profiler_with_events),
    },
    "counters": {"ranges": in_c(cuda.counters), "timestamps": in_c(cuda.timestamps_with_counters)},
    "other profilers": {
        "torch.profiler": in_python(frameworks.torch_profiler_beside),
        "jax.profiler": in_python(frameworks.jax_profiler_beside),
    },
    "opencl": {"NVIDIA's driver": in_c(opencl_checks.kernels, "libnvidia-opencl.so.1")},
    "soak": {"a graph": Check(SOAK_SECONDS, cuda.soak, (True,))},
    "research": {
        "Proton's cost": in_python(frameworks.cost_of_other, "proton"),
        "soak without copies": Check(SOAK_SECONDS, cuda.soak, (False,)),
    },
}
# That item asks about other software, and says nothing of libprof.
DEFAULT_ITEMS = [item for item in PLAN if item != "research"]


def carry_out(runner: Runner, checks: dict[str, Check]) -> Iterator[tuple[str, Verdict]]:
    for name, check in checks.items():
        runner.seconds = check.seconds
        try:
            yield name, check.function(runner, *check.arguments)
        except Unchecked as reason:
            yield name, Verdict(NOT_CHECKED, str(reason))
        except Fault as fault:
            yield name, Verdict(FAILED, str(fault))
        except Exception as error:  # time on a GPU is too scarce to lose the other checks
            yield name, Verdict(FAILED, f"the check itself broke: {error!r}")
