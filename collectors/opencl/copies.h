/* The calls that copy, fill or map memory. */
#ifndef LIBPROF_OPENCL_COPIES_H
#define LIBPROF_OPENCL_COPIES_H

#include "collectors/opencl/state.h"

void opencl_copies_take_over(cl_icd_dispatch *table);

#endif
