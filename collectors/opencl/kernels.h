/* The calls that launch kernels. */
#ifndef LIBPROF_OPENCL_KERNELS_H
#define LIBPROF_OPENCL_KERNELS_H

#include "collectors/opencl/state.h"

void opencl_kernels_take_over(cl_icd_dispatch *table);

#endif
