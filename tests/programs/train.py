"""For torchrun with two processes: ten sums of 4,096 floats, of which rank 1 is late for each; then one message."""

import time

import torch
import torch.distributed as distributed

distributed.init_process_group("gloo")
for _ in range(10):
    time.sleep(0.6 if distributed.get_rank() == 1 else 0)
    gradient = torch.ones(4096)
    distributed.all_reduce(gradient)
    assert gradient.sum() == 2 * 4096
(distributed.recv if distributed.get_rank() else distributed.send)(torch.ones(1000), 1 - distributed.get_rank())
distributed.destroy_process_group()
