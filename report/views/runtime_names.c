#include "report/views/runtime_names.h"

#include "report/model/row_roles.h"

#include <fnmatch.h>

/* The first that fits decides. A launch of one kernel must get a name that Holistic Trace Analysis counts, and a launch
 * of several must not. */
static const struct {
    const char *driver, *runtime;
} names[] = {
    {"cuLaunch*MultiDevice", "cudaLaunchCooperativeKernelMultiDevice"},
    {"cuLaunchKernelEx*", "cudaLaunchKernelExC"},
    {"cuLaunch*", "cudaLaunchKernel"},
    {"cuGraphLaunch*", "cudaGraphLaunch"},
    {"cuMemcpy*Batch*", "cudaMemcpyBatchAsync"},
    {"cuMemcpy*Async*", "cudaMemcpyAsync"},
    {"cuMemcpy*", "cudaMemcpy"},
    {"cuMemset*Async*", "cudaMemsetAsync"},
    {"cuMemset*", "cudaMemset"},
    {"cuStreamSynchronize*", "cudaStreamSynchronize"},
    {"cuEventSynchronize*", "cudaEventSynchronize"},
    {"cuCtxSynchronize*", "cudaDeviceSynchronize"},
};

const char *runtime_name_of(const struct profile_row *row)
{
    for (size_t i = 0; row_has_role(row, ROLE_DEVICE_CALL) && i < COUNT_OF(names); i++) {
        if (fnmatch(names[i].driver, row->key.name, 0) == 0)
            return names[i].runtime;
    }
    return NULL;
}
