/* What the parts of the OpenCL collector share. */
#ifndef LIBPROF_OPENCL_STATE_H
#define LIBPROF_OPENCL_STATE_H

#include "collectors/collector.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>

/* NULL unless the collector is on. */
extern const struct libprof_services *opencl_services;
extern struct libprof_collector *opencl_self;

/* Both are set before the loader is given any function of the layer's. */
extern struct libprof_tracker *opencl_tracker;
extern cl_icd_dispatch opencl_next; /* the next layer's functions, or the loader's own */

/* Has a layer's table take over one call, if there is anything to pass it on to. */
#define TAKE_OVER(table, function, replacement) ((table)->function = opencl_next.function ? (replacement) : NULL)

#endif
