/* The calls that enqueue nothing: waits, builds, allocations and releases. */
#ifndef LIBPROF_OPENCL_HOST_CALLS_H
#define LIBPROF_OPENCL_HOST_CALLS_H

#include "collectors/opencl/state.h"

void opencl_host_calls_take_over(cl_icd_dispatch *table);

#endif
