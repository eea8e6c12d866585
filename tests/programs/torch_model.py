"""usage: torch_model.py MODEL. Runs it in a range named "inference", and prints torch.profiler's counts for that."""

import ctypes
import json
import sys

import torch
from transformers import AutoModelForCausalLM

libprof = ctypes.CDLL(None)
model = AutoModelForCausalLM.from_pretrained(sys.argv[1]).eval()
tokens = torch.arange(100, 132).unsqueeze(0)
with torch.no_grad(), torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as theirs:
    libprof.libprof_range_begin(b"inference")
    model(tokens)
    torch.ops.aten.erfinv(torch.ops.aten.rand([2]))
    libprof.libprof_range_end()

print(json.dumps({row.key: row.count for row in theirs.key_averages()}))
