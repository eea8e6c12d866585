#include "collectors/opencl/kernels.h"

#include "collectors/opencl/calls.h"

enum { USUAL_NAME_SIZE = 1024 };

struct naming {
    cl_kernel kernel;
    const char *name;
};

static void find_long_name(void *context)
{
    struct naming *naming = context;
    size_t size = 0;
    opencl_next.clGetKernelInfo(naming->kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size);
    char *name = opencl_services->allocate(size + 1);
    if (name && opencl_next.clGetKernelInfo(naming->kernel, CL_KERNEL_FUNCTION_NAME, size, name, NULL) == CL_SUCCESS)
        naming->name = opencl_services->keep_name(name);
    opencl_services->release(name);
}

/* Nothing is kept by the handle, because the next kernel to be made may get the same. */
static const char *name_of(cl_kernel kernel)
{
    char name[USUAL_NAME_SIZE];
    if (opencl_next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL) == CL_SUCCESS)
        return opencl_services->keep_name(name);
    struct naming naming = {kernel, "(unnamed)"};
    opencl_services->isolate(find_long_name, &naming);
    return naming.name;
}

static cl_int launch_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                           const size_t *global, const size_t *local, EVENT_PARAMETERS)
{
    BEGIN_CALL(clEnqueueNDRangeKernel, OPENCL_LAUNCH, event);
    cl_int error =
        opencl_next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, EVENT_ARGUMENTS);
    if (!opencl_calls_end(&call, error))
        return error;
    union opencl_shape shape = {0};
    shape.kernel.dimensions = dimensions < 3 ? dimensions : 3;
    for (cl_uint i = 0; i < shape.kernel.dimensions; i++) {
        shape.kernel.global[i] = global ? global[i] : 0;
        shape.kernel.local[i] = local ? (uint32_t)local[i] : 0;
    }
    opencl_calls_follow(&call, queue, name_of(kernel), 0, &shape);
    return CL_SUCCESS;
}

static cl_int launch_task(cl_command_queue queue, cl_kernel kernel, EVENT_PARAMETERS)
{
    static const union opencl_shape one_item = {.kernel = {{1}, {1}, 1}};
    BEGIN_CALL(clEnqueueTask, OPENCL_LAUNCH, event);
    cl_int error = opencl_next.clEnqueueTask(queue, kernel, EVENT_ARGUMENTS);
    if (opencl_calls_end(&call, error))
        opencl_calls_follow(&call, queue, name_of(kernel), 0, &one_item);
    return error;
}

static cl_int launch_native(cl_command_queue queue, void (*kernel)(void *), void *arguments, size_t size,
                            cl_uint buffer_count, const cl_mem *buffers, const void **places, EVENT_PARAMETERS)
{
    BEGIN_CALL(clEnqueueNativeKernel, OPENCL_LAUNCH, event);
    cl_int error = opencl_next.clEnqueueNativeKernel(queue, kernel, arguments, size, buffer_count, buffers, places,
                                                     EVENT_ARGUMENTS);
    if (opencl_calls_end(&call, error))
        opencl_calls_follow(&call, queue, "(native kernel)", 0, &(union opencl_shape){0});
    return error;
}

void opencl_kernels_take_over(cl_icd_dispatch *table)
{
    TAKE_OVER(table, clEnqueueNDRangeKernel, launch_range);
    TAKE_OVER(table, clEnqueueTask, launch_task);
    TAKE_OVER(table, clEnqueueNativeKernel, launch_native);
}
