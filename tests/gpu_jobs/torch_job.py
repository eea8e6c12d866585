"""usage: torch_job.py work|cost [TRACE [torch|proton]]

With TRACE it runs under that profiler, which writes there. It prints a line of JSON. JOB_DEVICE=cpu needs no GPU.
"""

import contextlib
import json
import os
import statistics
import sys
import time

import torch

STEPS, ROUNDS, LAUNCHES = 10, 15, 2000
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
ON_GPU = DEVICE == "cuda"
marked = torch.cuda.nvtx.range if ON_GPU else contextlib.nullcontext
synchronize = getattr(torch, DEVICE).synchronize


def cublas():
    matrix = torch.randn(2048, 2048, device=DEVICE) if ON_GPU else torch.randn(64, 64)
    return lambda: matrix @ matrix


def cudnn():
    if not torch.backends.cudnn.is_available():
        raise RuntimeError("this PyTorch has no cuDNN")
    images, filters = torch.randn(16, 64, 56, 56, device=DEVICE), torch.randn(64, 64, 3, 3, device=DEVICE)
    return lambda: torch.cudnn_convolution(images, filters, (1, 1), (1, 1), (1, 1), 1, False, True, True)


def nccl():
    """With one rank a sum is only a copy, but a mean takes a kernel."""
    if not torch.distributed.is_nccl_available():
        raise RuntimeError("this PyTorch has no NCCL")
    os.environ["NCCL_SOCKET_IFNAME"] = "lo"
    torch.distributed.init_process_group("nccl", store=torch.distributed.HashStore(), rank=0, world_size=1)
    values = torch.ones(1 << 20, device=DEVICE)
    return lambda: torch.distributed.all_reduce(values, torch.distributed.ReduceOp.AVG)


def triton():
    from triton_kernel import add_one

    values = torch.zeros(1 << 20, device=DEVICE)
    return lambda: add_one[(1024,)](values, BLOCK=1024)


def training():
    layers = [torch.nn.Linear(256, 512), torch.nn.GELU(), torch.nn.LayerNorm(512), torch.nn.Linear(512, 1)]
    model, batch = torch.nn.Sequential(*layers).to(DEVICE), torch.randn(512, 256, device=DEVICE)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)

    def step():
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()

    return step


@contextlib.contextmanager
def profiler(trace=None, name="torch"):
    if not trace:
        yield
    elif name == "proton":
        import triton.profiler as proton

        proton.start(trace)
        yield
        proton.finalize()
    else:
        with torch.profiler.profile() as profile:
            yield
        profile.export_chrome_trace(trace)


def work(profiling):
    steps, absent = {}, {}
    for name, prepare in {
        "cuBLAS": cublas,
        "cuDNN": cudnn,
        "NCCL": nccl,
        "Triton": triton,
        "PyTorch": training,
    }.items():
        try:
            step = prepare()
            for _ in range(3):
                step()
            steps[name] = step
        except Exception as error:
            absent[name] = f"{type(error).__name__}: {error}"[:200]
    synchronize()
    with profiling, marked("compared"):
        for name, step in steps.items():
            with marked(name):
                for _ in range(STEPS):
                    step()
            synchronize()
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
    return {"absent": absent}


def cost(profiling):
    value, costs = torch.zeros(1, device=DEVICE).add_(1), []
    with profiling:
        for _ in range(ROUNDS):
            start = time.perf_counter_ns()
            for _ in range(LAUNCHES):
                value.add_(1)
            synchronize()
            costs.append((time.perf_counter_ns() - start) / LAUNCHES)
    return {"ns": statistics.median(costs), "launches": ROUNDS * LAUNCHES}


torch.manual_seed(0)
torch.zeros(1, device=DEVICE)
print(json.dumps({"work": work, "cost": cost}[sys.argv[1]](profiler(*sys.argv[2:]))))
