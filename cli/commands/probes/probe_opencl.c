#include "cli/commands/probes/probe_opencl.h"

#include "cli/commands/probes/probe_names.h"

#define CL_TARGET_OPENCL_VERSION 110
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>

static void *loader;

#define CALL(function, ...) ((__typeof__(function) *)dlsym(loader, #function))(__VA_ARGS__)

static cl_device_id first_device(void)
{
    enum { MOST_PLATFORMS = 16 };
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    cl_device_id device = NULL;
    CALL(clGetPlatformIDs, MOST_PLATFORMS, platforms, &count);
    for (cl_uint i = 0; i < count && i < MOST_PLATFORMS && !device; i++)
        CALL(clGetDeviceIDs, platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    return device;
}

static cl_int run_kernel(cl_device_id device)
{
    const char *source = "kernel void " PROBE_KERNEL "(void) {}";
    cl_int error;
    cl_context context = CALL(clCreateContext, NULL, 1, &device, NULL, NULL, &error);
    cl_command_queue queue = error ? NULL : CALL(clCreateCommandQueue, context, device, 0, &error);
    cl_program program = error ? NULL : CALL(clCreateProgramWithSource, context, 1, &source, NULL, &error);
    error = error ?: CALL(clBuildProgram, program, 1, &device, "", NULL, NULL);
    cl_kernel kernel = error ? NULL : CALL(clCreateKernel, program, PROBE_KERNEL, &error);
    error = error ?: CALL(clEnqueueNDRangeKernel, queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL);
    return error ?: CALL(clFinish, queue);
}

bool probe_opencl(void)
{
    loader = dlopen("libOpenCL.so.1", RTLD_NOW);
    cl_device_id device = loader ? first_device() : NULL;
    cl_int error = device ? run_kernel(device) : CL_SUCCESS;
    if (!device)
        printf("this machine has no OpenCL %s", loader ? "device" : "loader (libOpenCL.so.1)");
    if (error)
        printf("the OpenCL driver does not work: it returned error %d. Check clinfo", error);
    return device != NULL;
}
