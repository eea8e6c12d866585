/* Another tool in front of the driver, as those that share out a GPU are. It prints a line for each launch. */
#include "tests/collectors/cuda_events/standin.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **values, void **extra)
{
    __typeof__(cuLaunchKernelEx) *real = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernelEx");
    puts("interposed");
    return real(config, function, values, extra);
}

static CUresult launch_graph(CUgraphExec graph, CUstream stream)
{
    puts("interposed");
    return standin_launch((CUfunction)graph, 1, stream, CU_STREAM_LEGACY);
}

void *dlsym(void *handle, const char *name)
{
    void *(*real)(void *, const char *) =
        dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5") ?: dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.17");
    return strcmp(name, "cuGraphLaunch") == 0 ? (void *)launch_graph : real(handle, name);
}
