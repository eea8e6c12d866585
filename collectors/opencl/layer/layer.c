/* What a loader of OpenCL looks for in a layer. libprof.so cannot export these names itself: being preloaded, it would
 * take their place in other layers, whose functions call each other. */
#include "collectors/opencl/joining.h"

#include <string.h>

#pragma weak libprof_opencl_join

#define EXPORTED __attribute__((visibility("default")))

enum { LAYER_API_VERSION = 0x4240, LAYER_NAME = 0x4241 };

EXPORTED cl_int clGetLayerInfo(cl_uint which, size_t size, void *value, size_t *needed);
EXPORTED cl_int clInitLayer(cl_uint next_count, const cl_icd_dispatch *next, cl_uint *count,
                            const cl_icd_dispatch **table);
/* Newer loaders reject a layer without these two, and say nothing. */
EXPORTED cl_int clInitLayerWithProperties(cl_uint next_count, const cl_icd_dispatch *next, cl_uint *count,
                                          const cl_icd_dispatch **table, const cl_properties *properties);
EXPORTED cl_int clDeinitLayer(void);

cl_int clGetLayerInfo(cl_uint which, size_t size, void *value, size_t *needed)
{
    static const cl_uint version = 100;
    static const char name[] = "libprof";
    size_t length = which == LAYER_API_VERSION ? sizeof version : sizeof name;
    if ((which != LAYER_API_VERSION && which != LAYER_NAME) || (value && size < length))
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, which == LAYER_API_VERSION ? (const void *)&version : name, length);
    if (needed)
        *needed = length;
    return CL_SUCCESS;
}

/* A child may have inherited OPENCL_LAYERS, and not LD_PRELOAD. */
cl_int clInitLayer(cl_uint next_count, const cl_icd_dispatch *next, cl_uint *count, const cl_icd_dispatch **table)
{
    return libprof_opencl_join ? libprof_opencl_join(next_count, next, count, table) : CL_INVALID_OPERATION;
}

cl_int clInitLayerWithProperties(cl_uint next_count, const cl_icd_dispatch *next, cl_uint *count,
                                 const cl_icd_dispatch **table, const cl_properties *properties)
{
    (void)properties;
    return clInitLayer(next_count, next, count, table);
}

cl_int clDeinitLayer(void)
{
    return CL_SUCCESS;
}
