/* What libprof.so offers to libprof-opencl.so. */
#ifndef LIBPROF_OPENCL_JOINING_H
#define LIBPROF_OPENCL_JOINING_H

#include "collectors/opencl/state.h"

/* As clInitLayer. Fails if the collector is off, and the loader then does without the layer. */
__attribute__((visibility("default"))) cl_int libprof_opencl_join(cl_uint next_count, const cl_icd_dispatch *next,
                                                                  cl_uint *count, const cl_icd_dispatch **table);

#endif
