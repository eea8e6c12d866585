"""usage: launching_workers.py LIBRARY METHOD

Two workers of multiprocessing each launch 500 kernels through launchers.cc.
"""

import ctypes
import multiprocessing
import sys


def work(path):
    library = ctypes.CDLL(path)
    library.inject()
    for _ in range(500):
        library.launch_from_python(b"gemm", ctypes.c_uint64(50))


if __name__ == "__main__":
    for _ in range(2):
        worker = multiprocessing.get_context(sys.argv[2]).Process(target=work, args=sys.argv[1:2])
        worker.start()
        worker.join()
        assert worker.exitcode == 0
