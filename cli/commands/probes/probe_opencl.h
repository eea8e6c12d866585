#ifndef LIBPROF_PROBE_OPENCL_H
#define LIBPROF_PROBE_OPENCL_H

#include <stdbool.h>

/* Runs a kernel on the first device that there is. Returns false if there is none. */
bool probe_opencl(void);

#endif
