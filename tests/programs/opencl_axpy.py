"""Launches through pyopencl, which has a loader of its own, and through CLBlast, which uses the system's."""

import ctypes
import sys

import numpy
import pyopencl as cl

SIZE, LAUNCHES, AXPYS = 1024, 100, 7

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
x, y = (cl.Buffer(context, cl.mem_flags.READ_WRITE, SIZE * 4) for _ in range(2))
values = numpy.zeros(SIZE, numpy.float32)
for buffer in (x, y):
    cl.enqueue_copy(queue, buffer, values)
source = "kernel void count_up(global float *a) { a[get_global_id(0) * 32 + get_global_id(1)] += 1; }"
count_up = cl.Program(context, source).build().count_up


def fill():
    return [count_up(queue, (32, 32), None, x) for _ in range(LAUNCHES)]


events = fill()
if "platforms" in sys.argv:
    ctypes.CDLL("libOpenCL.so.1").clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint()))
size, handle = ctypes.c_size_t, ctypes.c_void_p
axpy = ctypes.CDLL("libclblast.so.1").CLBlastSaxpy
axpy.argtypes = [size, ctypes.c_float, handle, size, size, handle, size, size, ctypes.POINTER(handle), handle]
for _ in range(AXPYS):
    assert axpy(SIZE, 2, x.int_ptr, 0, 1, y.int_ptr, 0, 1, handle(queue.int_ptr), None) == 0
cl.enqueue_copy(queue, values, y)
with open("/proc/self/maps") as maps:
    loaders = {line.split()[-1] for line in maps if "/libOpenCL" in line}
print(int(values[0]), len(loaders), sum(event.profile.end - event.profile.start for event in events))
