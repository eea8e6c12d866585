#include "cli/commands/probes/probe_nvidia.h"

#include "cli/commands/probes/probe_names.h"

#include <cuda.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

/* The driver compiles this for whichever GPU there is. */
static const char kernel_source[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
                                    ".visible .entry " PROBE_KERNEL "()\n{\nret;\n}\n";

static void *driver;

static bool succeeded(const char *function, CUresult result)
{
    __typeof__(cuGetErrorName) *name_of = dlsym(driver, "cuGetErrorName");
    const char *name = NULL;
    if (result == CUDA_SUCCESS)
        return true;
    if (name_of)
        name_of(result, &name);
    printf("%s: %s returned %s. Check nvidia-smi, CUDA_VISIBLE_DEVICES, and a container's --gpus",
           result == CUDA_ERROR_NO_DEVICE ? "there is no GPU" : "the CUDA driver does not work", function,
           name ? name : "an error");
    return false;
}

#define CALL(function, ...) \
    succeeded(#function, dlsym(driver, #function) ? ((__typeof__(function) *)dlsym(driver, #function))(__VA_ARGS__) \
                                                  : CUDA_ERROR_NOT_FOUND)

static void launch_kernel(void)
{
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    if (!(driver = dlopen("libcuda.so.1", RTLD_NOW)))
        printf("there is no CUDA driver (libcuda.so.1). Install NVIDIA's, or start the container with --gpus");
    else if (CALL(cuInit, 0) && CALL(cuDeviceGet, &device, 0) && CALL(cuDevicePrimaryCtxRetain, &context, device) &&
             CALL(cuCtxSetCurrent, context) && CALL(cuModuleLoadData, &module, kernel_source) &&
             CALL(cuModuleGetFunction, &kernel, module, PROBE_KERNEL) &&
             CALL(cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL))
        (void)CALL(cuStreamSynchronize, NULL);
}

void probe_nvidia(bool launches)
{
    nvtxRangePushA(PROBE_RANGE);
    if (launches)
        launch_kernel();
    nvtxRangePop();
}
