"""usage: jax_job.py work [FOLDER]

With FOLDER it runs under jax.profiler, which writes there.
"""

import contextlib
import os
import sys

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
import jax  # noqa: E402

device = jax.devices(os.environ.get("JOB_DEVICE", "cuda"))[0]
step = jax.jit(lambda values: jax.numpy.sin(values) * 2 + 1)
values = jax.device_put(jax.numpy.zeros(1 << 20), device)
with jax.profiler.trace(sys.argv[2]) if sys.argv[2:] else contextlib.nullcontext():
    for _ in range(10):
        values = step(values).block_until_ready()
