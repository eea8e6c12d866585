"""As much of PyTorch as gpu_jobs/steps_job.py uses. LAUNCHERS names launchers.cc, built as the driver."""

import ctypes
import os
import time
from types import SimpleNamespace

driver = ctypes.CDLL(os.environ["LAUNCHERS"])
driver.launch_from_python.argtypes = [ctypes.c_char_p, ctypes.c_uint64]
int64 = int


def synchronize():
    """The driver spins while it waits."""
    end = time.monotonic() + 0.002
    while time.monotonic() < end:
        pass


cuda = SimpleNamespace(synchronize=synchronize)


class Tensor:
    value = 0

    def add_(self, amount):
        driver.launch_from_python(b"gemm", 1000)
        self.value += amount

    def item(self):
        return self.value


def zeros(*_, **__):
    if "CUDA_INJECTION64_PATH" in os.environ:
        driver.inject()
    driver.launch_from_python(b"sort", 1000)
    return Tensor()
