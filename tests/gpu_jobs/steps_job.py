"""usage: steps_job.py steps | blocks FOLDER | endless

A loop of small PyTorch kernels, whose number it checks on the GPU and prints in a line of JSON.
  steps    for a second and a half
  blocks   BLOCKS gives the steps of each libprof.profile() block, whose reports go to FOLDER
  endless  prints its pid once the GPU is in use, and goes on until its input ends
"""

import json
import os
import select
import sys
import time

import torch

LAUNCHES_A_STEP, BLOCKS = 100, (2, 3)
counter = torch.zeros(1, device="cuda", dtype=torch.int64)
launches = 0


def step():
    global launches
    for _ in range(LAUNCHES_A_STEP):
        counter.add_(1)
    torch.cuda.synchronize()
    launches += LAUNCHES_A_STEP


def steps():
    start, start_cpu = time.monotonic(), time.thread_time_ns()
    while time.monotonic() < start + 1.5:
        step()
    return {"cpu_ns": time.thread_time_ns() - start_cpu}


def blocks(folder):
    import libprof

    for number, count in enumerate(BLOCKS):
        step()
        with libprof.profile(output=f"{folder}/block-{number}.json"), libprof.range("steps"):
            for _ in range(count):
                step()
    return {"blocks": [count * LAUNCHES_A_STEP for count in BLOCKS]}


def endless():
    step()
    print(os.getpid(), flush=True)
    while not select.select([sys.stdin], [], [], 0)[0]:
        step()
    return {}


printed = {"steps": steps, "blocks": blocks, "endless": endless}[sys.argv[1]](*sys.argv[2:])
assert counter.item() == launches
print(json.dumps(printed | {"launches": launches, "launches_a_step": LAUNCHES_A_STEP}))
