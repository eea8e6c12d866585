/* The loaders of OpenCL in the process. There may be several, as with pyopencl's own. Isolated. */
#ifndef LIBPROF_OPENCL_LOADERS_H
#define LIBPROF_OPENCL_LOADERS_H

#include "collectors/opencl/state.h"

#define LAYER_FILE "libprof-opencl.so"

/* A loader has taken the layer, and given it this table. */
void opencl_loaders_note(const cl_icd_dispatch *next);

/* At the end, if OpenCL may have been used through a loader that did not take the layer. */
void opencl_loaders_warn_of_others(void);

#endif
