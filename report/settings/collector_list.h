/* The one list of libprof's own collectors. */
#ifndef LIBPROF_COLLECTOR_LIST_H
#define LIBPROF_COLLECTOR_LIST_H

/* When a collector is on although LIBPROF_COLLECTORS does not name it. */
enum collector_default { ON_ALWAYS, ON_UNLESS_OTHERS_ARE_NAMED, ON_WITH_PAPI_EVENTS, ON_WITH_GPU_METRICS, ON_IF_NAMED };

/* What its values are of, and so what `libprof doctor` runs to try it. */
enum collector_subject {
    OF_CALLS,
    OF_RANGES,
    OF_KERNELS,
    OF_KERNEL_COUNTERS,
    OF_OPENCL_KERNELS,
    OF_SAMPLES,
    OF_LIBRARY_RANGES
};

/* What becomes of it when a recording begins in a program that is already running. */
enum collector_lateness { LATE_JOINS, LATE_STAYS_OFF, LATE_IS_REFUSED };

/* Id, name, its struct libprof_collector, default, subject and lateness. They start in this order. */
#define FOR_EACH_LINKED_COLLECTOR(X) \
    X(COLLECTOR_TIMER, "timer", timer_collector, ON_ALWAYS, OF_CALLS, LATE_JOINS) \
    X(COLLECTOR_CUDA, "cuda", cuda_collector, ON_UNLESS_OTHERS_ARE_NAMED, OF_KERNELS, LATE_JOINS) \
    X(COLLECTOR_NVTX, "nvtx", nvtx_collector, ON_UNLESS_OTHERS_ARE_NAMED, OF_RANGES, LATE_STAYS_OFF) \
    X(COLLECTOR_PAPI, "papi", papi_collector, ON_WITH_PAPI_EVENTS, OF_CALLS, LATE_IS_REFUSED) \
    X(COLLECTOR_RUSAGE, "rusage", rusage_collector, ON_IF_NAMED, OF_CALLS, LATE_IS_REFUSED) \
    X(COLLECTOR_GPU_COUNTERS, "gpu-counters", gpu_counters_collector, ON_WITH_GPU_METRICS, OF_KERNEL_COUNTERS, \
      LATE_IS_REFUSED) \
    X(COLLECTOR_SAMPLER, "sampler", sampler_collector, ON_UNLESS_OTHERS_ARE_NAMED, OF_SAMPLES, LATE_JOINS) \
    X(COLLECTOR_OPENCL, "opencl", opencl_collector, ON_UNLESS_OTHERS_ARE_NAMED, OF_OPENCL_KERNELS, LATE_STAYS_OFF) \
    X(COLLECTOR_KOKKOS, "kokkos", kokkos_collector, ON_UNLESS_OTHERS_ARE_NAMED, OF_LIBRARY_RANGES, LATE_STAYS_OFF) \
    X(COLLECTOR_ITT, "itt", itt_collector, ON_UNLESS_OTHERS_ARE_NAMED, OF_LIBRARY_RANGES, LATE_STAYS_OFF)

/* The event timer is in a library of its own. It stands in for another collector, or each launch would count twice. */
#define FOR_EACH_COLLECTOR(X) \
    FOR_EACH_LINKED_COLLECTOR(X) \
    X(COLLECTOR_EVENT_TIMER, "cuda-events", libprof_cuda_events, ON_IF_NAMED, OF_KERNELS, LATE_IS_REFUSED)
#define EVENT_TIMER_SYMBOL "libprof_cuda_events"
#define EVENT_TIMER_REPLACES COLLECTOR_CUDA

#define COLLECTOR_ID(id, ...) id,
enum collector_id { FOR_EACH_COLLECTOR(COLLECTOR_ID) COLLECTOR_COUNT };

#endif
