#include "collectors/opencl/extensions.h"

#include "collectors/opencl/queues.h"

#include <fnmatch.h>
#include <string.h>

struct lookup {
    const char *name;
    void *function;
};

static void judge(void *context)
{
    struct lookup *lookup = context;
    if (strcmp(lookup->name, QUEUE_EXTENSION_FUNCTION) == 0)
        lookup->function = opencl_queues_create_by_extension;
    if (fnmatch("clEnqueue@(CommandBuffer|Mem)*", lookup->name, FNM_EXTMATCH) == 0)
        opencl_services->warn(
            "work that the program enqueues with %.100s is not recorded, because OpenCL does not show "
            "it to layers",
            lookup->name);
}

static void *look_up(cl_platform_id platform, const char *name)
{
    struct lookup lookup = {name, opencl_next.clGetExtensionFunctionAddressForPlatform(platform, name)};
    if (lookup.function)
        opencl_services->isolate(judge, &lookup);
    return lookup.function;
}

void opencl_extensions_take_over(cl_icd_dispatch *table)
{
    TAKE_OVER(table, clGetExtensionFunctionAddressForPlatform, look_up);
}
