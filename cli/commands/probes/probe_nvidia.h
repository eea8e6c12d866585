/* Built only with NVIDIA's headers. */
#ifndef LIBPROF_PROBE_NVIDIA_H
#define LIBPROF_PROBE_NVIDIA_H

#include <stdbool.h>

/* Opens a range of NVTX's, and may launch a kernel in it. */
void probe_nvidia(bool launches);

#endif
