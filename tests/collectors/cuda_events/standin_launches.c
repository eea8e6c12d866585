/* Kernels, launches and look-ups. There is no function that waits, so the event timer cannot use one. */
#include "tests/collectors/cuda_events/standin.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

/* The launcher's last arguments, which a wrapper passes on the stack. */
static void require_intact(void **values, void **extra)
{
    standin_require(values && extra == values + 1, "a launch's arguments were changed");
}

#define LAUNCHES(suffix, fallback) \
    CUresult cuLaunchKernel##suffix(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned block_x, \
                                    unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, \
                                    void **values, void **extra) \
    { \
        require_intact(values, extra); \
        return standin_launch(function, x, stream, fallback); \
    } \
    CUresult cuLaunchCooperativeKernel##suffix(CUfunction function, unsigned x, unsigned y, unsigned z, \
                                               unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared, \
                                               CUstream stream, void **values) \
    { \
        return standin_launch(function, x, stream, fallback); \
    } \
    CUresult cuLaunchKernelEx##suffix(const CUlaunchConfig *config, CUfunction function, void **values, void **extra) \
    { \
        require_intact(values, extra); \
        return config ? standin_launch(function, config->gridDimX, config->hStream, fallback) \
                      : CUDA_ERROR_INVALID_VALUE; \
    } \
    CUresult cuGraphLaunch##suffix(CUgraphExec graph, CUstream stream) \
    { \
        return standin_launch((CUfunction)graph, 1, stream, fallback); \
    }

LAUNCHES(, CU_STREAM_LEGACY)
LAUNCHES(_ptsz, CU_STREAM_PER_THREAD)

CUresult cuLaunchCooperativeKernelMultiDevice(CUDA_LAUNCH_PARAMS *list, unsigned count, unsigned flags)
{
    return standin_launch(list->function, list->gridDimX, list->hStream, CU_STREAM_LEGACY);
}

CUresult cuLaunch(CUfunction function)
{
    return standin_launch(function, 1, NULL, CU_STREAM_LEGACY);
}

CUresult cuLaunchGrid(CUfunction function, int width, int height)
{
    return standin_launch(function, width, NULL, CU_STREAM_LEGACY);
}

CUresult cuLaunchGridAsync(CUfunction function, int width, int height, CUstream stream)
{
    return standin_launch(function, width, stream, CU_STREAM_LEGACY);
}

CUresult cuFuncGetName(const char **name, CUfunction function)
{
    if (function->is_library_kernel)
        return CUDA_ERROR_INVALID_HANDLE;
    *name = function->name;
    return CUDA_SUCCESS;
}

CUresult cuKernelGetName(const char **name, CUkernel kernel)
{
    *name = ((CUfunction)kernel)->name;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    standin_require(!function->is_library_kernel, "a CUkernel was taken for a CUfunction");
    *value = attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES ? STANDIN_STATIC_SHARED_BYTES : -1;
    return CUDA_SUCCESS;
}

CUresult cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel, CUdevice device)
{
    return cuFuncGetAttribute(value, attribute, &(struct CUfunc_st){0});
}

/* Like the real one it gives its own exported functions, and does not go through dlsym. */
CUresult cuGetProcAddress(const char *name, void **found, int version, cuuint64_t flags)
{
    void *(*glibc_dlsym)(void *, const char *) =
        dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.2.5") ?: dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.17");
    void *self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    char variant[96];
    snprintf(variant, sizeof variant, "%s%s", name,
             flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? "_ptsz"
             : version >= 12000                                     ? "_v2"
                                                                    : "");
    *found = glibc_dlsym(self, variant) ?: glibc_dlsym(self, name);
    return *found ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuGetProcAddress_v2(const char *name, void **found, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status)
{
    *status = CU_GET_PROC_ADDRESS_SUCCESS;
    return cuGetProcAddress(name, found, version, flags);
}

/* NOLINTEND(misc-unused-parameters) */
