#include "report/settings/device_apis.h"

#include "report/base/memory.h"

#include <stdio.h>
#include <string.h>

static const struct device_api apis[] = {
    {"cuda",
     "CUDA",
     "libcuda.so.1",
     {"libcuda", "libcupti"},
     "libcudart",
     "Capture the sequence as a CUDA graph, and launch that instead.",
     "the latest kernels and copies are missing: only a normal exit collects the records that CUPTI still holds"},
    {"opencl", "OpenCL", NULL, {"libOpenCL"}, NULL, NULL, NULL},
};

const char *const device_apis_injection_variables[] = {HAS_NVIDIA_HEADERS ? "CUDA_INJECTION64_PATH" : NULL,
                                                       "NVTX_INJECTION64_PATH", NULL};

const struct device_api *device_apis_find(const char *name)
{
    for (const struct device_api *api = apis; api < apis + COUNT_OF(apis); api++) {
        if (strcmp(api->name, name) == 0)
            return api;
    }
    return NULL;
}

const char *device_apis_title(const char *name)
{
    const struct device_api *api = device_apis_find(name);
    return api ? api->title : name;
}

const char *device_apis_if_cut_short(const char *title)
{
    for (const struct device_api *api = apis; api < apis + COUNT_OF(apis); api++) {
        if (api->if_cut_short && strcmp(api->title, title) == 0)
            return api->if_cut_short;
    }
    return "the latest kernels and copies may be missing: only a normal exit collects all that have finished";
}

static bool has_stem(const char *library, const char *stem)
{
    return stem && strcspn(library, ".-") == strlen(stem) && strncmp(library, stem, strlen(stem)) == 0;
}

bool device_apis_is_under_calls(const char *library)
{
    for (const struct device_api *api = apis; api < apis + COUNT_OF(apis); api++) {
        if (has_stem(library, api->under_calls[0]) || has_stem(library, api->under_calls[1]))
            return true;
    }
    return false;
}

bool device_apis_is_over_calls(const char *library)
{
    for (const struct device_api *api = apis; api < apis + COUNT_OF(apis); api++) {
        if (has_stem(library, api->over_calls))
            return true;
    }
    return false;
}

bool device_apis_any_driver(bool (*is_loaded)(const char *library, const void *context), const void *context)
{
    for (const struct device_api *api = apis; api < apis + COUNT_OF(apis); api++) {
        if (!api->driver)
            continue;
        char library[32];
        snprintf(library, sizeof library, "%.*s", (int)(strrchr(api->driver, '.') - api->driver), api->driver);
        if (is_loaded(library, context))
            return true;
    }
    return false;
}

enum profiler_switch device_apis_switch_of(const char *function)
{
    if (strcmp(function, "cuProfilerStart") == 0 || strcmp(function, PROFILER_SWITCH_START) == 0)
        return SWITCH_STARTS;
    return strcmp(function, "cuProfilerStop") == 0 || strcmp(function, "cudaProfilerStop") == 0 ? SWITCH_STOPS
                                                                                                : NO_SWITCH;
}
