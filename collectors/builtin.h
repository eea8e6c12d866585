#ifndef LIBPROF_BUILTIN_H
#define LIBPROF_BUILTIN_H

#include "collectors/collector.h"

extern struct libprof_collector timer_collector, cuda_collector, gpu_counters_collector, papi_collector,
    rusage_collector;

#endif
