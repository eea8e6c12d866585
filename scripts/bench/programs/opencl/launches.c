/* usage: launches queued|waited BATCHES LAUNCHES. Prints the thread's processor time for a launch, in each batch. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double processor_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* A queued batch is held back until all of it is there, so that the driver's threads do not contend with this one. */
static cl_int run_batch(cl_context context, cl_command_queue queue, cl_kernel kernel, long launches, bool waits)
{
    cl_event gate = waits ? NULL : clCreateUserEvent(context, NULL);
    cl_int error = gate ? clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL) : CL_SUCCESS;
    for (long i = 0; i < launches && !error; i++) {
        error = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, &(size_t){1}, 0, NULL, NULL);
        if (waits)
            clFinish(queue);
    }
    if (gate) {
        clSetUserEventStatus(gate, CL_COMPLETE);
        clReleaseEvent(gate);
    }
    return error ?: clFinish(queue);
}

int main(int argc, char **argv)
{
    const char *source = "kernel void nothing(void) {}";
    cl_platform_id platform;
    cl_device_id device;
    if (argc != 4 || clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "nothing", NULL);
    long launches = strtol(argv[3], NULL, 10);
    for (long batch = strtol(argv[2], NULL, 10); batch > 0; batch--) {
        double start_ns = processor_ns();
        if (run_batch(context, queue, kernel, launches, strcmp(argv[1], "waited") == 0))
            return 1;
        printf("%.1f\n", (processor_ns() - start_ns) / (double)launches);
    }
    return 0;
}
