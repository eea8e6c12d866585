/* Another tool's layer. Like most, it passes from one of its exported functions to another. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const cl_icd_dispatch *next;

static cl_int finish(cl_command_queue queue)
{
    puts("the other layer saw clFinish");
    return next->clFinish(queue);
}

/* Holds up the first thread that asks, as losing its processor would. */
static cl_int get_event_info(cl_event event, cl_event_info which, size_t size, void *value, size_t *needed)
{
    static bool has_stalled;
    if (getenv("STALL") && !__atomic_exchange_n(&has_stalled, true, __ATOMIC_RELAXED))
        usleep(700000);
    return next->clGetEventInfo(event, which, size, value, needed);
}

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                      size_t *param_value_size_ret)
{
    if (param_name != CL_LAYER_API_VERSION || param_value_size < sizeof(cl_uint))
        return CL_INVALID_VALUE;
    *(cl_uint *)param_value = CL_LAYER_API_VERSION_100;
    if (param_value_size_ret)
        *param_value_size_ret = sizeof(cl_uint);
    return CL_SUCCESS;
}

cl_int clInitLayerWithProperties(const cl_icd_dispatch *target, cl_uint *count, const cl_icd_dispatch **table);

cl_int clInitLayerWithProperties(const cl_icd_dispatch *target, cl_uint *count, const cl_icd_dispatch **table)
{
    static const cl_icd_dispatch own = {.clFinish = finish, .clGetEventInfo = get_event_info};
    next = target;
    *count = sizeof own / sizeof(void *);
    *table = &own;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch, cl_uint *num_entries_ret,
                   const cl_icd_dispatch **layer_dispatch_ret)
{
    (void)num_entries;
    return clInitLayerWithProperties(target_dispatch, num_entries_ret, layer_dispatch_ret);
}
