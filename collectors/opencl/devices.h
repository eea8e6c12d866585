/* Numbers OpenCL's devices. Isolated; any thread. */
#ifndef LIBPROF_OPENCL_DEVICES_H
#define LIBPROF_OPENCL_DEVICES_H

#include "collectors/opencl/state.h"

/* Also puts its model in the report. The devices of a platform are numbered in the platform's own order, after those of
 * the platforms that were used earlier. A part of a device counts as the whole. */
int opencl_devices_index(cl_device_id device);

#endif
