/* All that libprof knows of each API for accelerators, outside its collector. Safe in a signal handler. */
#ifndef LIBPROF_DEVICE_APIS_H
#define LIBPROF_DEVICE_APIS_H

#include <stdbool.h>

/* Of an accelerator in a file or a plugin that does not say: release 0.1 knew no other. */
#define DEVICE_UNSTATED_API "cuda"

struct device_api {
    const char *name;  /* of its collector, and of its devices without their index */
    const char *title; /* as its makers write it */
    /* The soname of the library that its collector can join in a running program; or NULL. */
    const char *driver;
    /* Libraries, by their names up to the first dot or hyphen: those that lie between a call of the API and libprof,
     * and one that programs call in their place. */
    const char *under_calls[2], *over_calls;
    const char *against_launches; /* what to do about launches that take longer than their kernels */
    const char *if_cut_short;     /* what a process that does not exit normally loses */
};

/* NULL for one that only a plugin knows. */
const struct device_api *device_apis_find(const char *name);
const char *device_apis_title(const char *name);
const char *device_apis_if_cut_short(const char *title);

bool device_apis_is_under_calls(const char *library);
bool device_apis_is_over_calls(const char *library);
/* Whether `is_loaded` holds for the driver of any. It is given the soname without its version. */
bool device_apis_any_driver(bool (*is_loaded)(const char *library, const void *context), const void *context);

/* The variables that name a tool's library to an API as it starts, and then NULL. */
extern const char *const device_apis_injection_variables[];

/* The calls with which a program starts and stops a profiler. */
enum profiler_switch { NO_SWITCH, SWITCH_STARTS, SWITCH_STOPS };
enum profiler_switch device_apis_switch_of(const char *function);
#define PROFILER_SWITCH_PATTERN "(cu|cuda)Profiler(Start|Stop)"
#define PROFILER_SWITCH_START "cudaProfilerStart"

#endif
