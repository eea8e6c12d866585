/* What the probe's range and kernels are called. */
#ifndef LIBPROF_PROBE_NAMES_H
#define LIBPROF_PROBE_NAMES_H

#define PROBE_RANGE "libprof_probe_range"
#define PROBE_KERNEL "libprof_probe_kernel"

#endif
