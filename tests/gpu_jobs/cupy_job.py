"""Launches a kernel that CuPy compiles, ten times."""

import cupy

add_one = cupy.RawKernel('extern "C" __global__ void add_one(float *values) { values[threadIdx.x] += 1; }', "add_one")
values = cupy.zeros(256, dtype=cupy.float32)
for _ in range(10):
    add_one((1,), (256,), (values,))
assert values.get().tolist() == [10] * 256
