#include "collectors/cuda/cupti_library.h"

#include "collectors/cuda/cupti_search.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

enum { OLDEST_VERSION = 24 }; /* CUDA 12.6, the first whose record layouts were checked */

struct cupti_library cupti;

static char reason[PATH_MAX + 512];

static void *resolve(void *library, const char *name, const char **missing)
{
    void *function = dlsym(library, name);
    if (!function)
        *missing = name;
    return function;
}

const char *cupti_library_load(const char *chosen)
{
    void *library = cupti_search_open(chosen);
    if (!library && !chosen)
        return "libcupti was not found. Install the CUDA toolkit's, or in the active Python environment (pip install "
               "nvidia-cuda-cupti), or name it in LIBPROF_CUPTI_LIBRARY";
    if (!library) {
        snprintf(reason, sizeof reason, "LIBPROF_CUPTI_LIBRARY cannot be loaded: %s", dlerror());
        return reason;
    }
    struct link_map *map = NULL;
    cupti.handle = library;
    cupti.path = dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "libcupti";

    const char *missing = NULL;
#define RESOLVE(name) cupti.name = resolve(library, "cupti" #name, &missing);
    CUPTI_FUNCTIONS(RESOLVE)
    cupti.ActivityEnableDriverApi = dlsym(library, "cuptiActivityEnableDriverApi");
    if (missing) {
        snprintf(reason, sizeof reason, "%s has no %s; name a CUPTI of CUDA 12.6 or later in LIBPROF_CUPTI_LIBRARY",
                 cupti.path, missing);
        return reason;
    }
    const char *failure = cupti_library_check("cuptiGetVersion", cupti.GetVersion(&cupti.version));
    if (failure || cupti.version >= OLDEST_VERSION)
        return failure;
    snprintf(reason, sizeof reason, "%s is older than CUDA 12.6; name a later CUPTI in LIBPROF_CUPTI_LIBRARY",
             cupti.path);
    return reason;
}

static const char *remedy_for(CUptiResult result)
{
    switch (result) {
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
        return ": another profiler or debugger holds CUPTI. Run without it, or time launches with CUDA events "
               "(--collectors +cuda-events), or set LIBPROF_COLLECTORS=-cuda";
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
        return ": reading GPU counters needs permission. Run as root (with CAP_SYS_ADMIN in a container), or load the "
               "nvidia module with NVreg_RestrictProfilingToAdminUsers=0";
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
        return ": profiling is turned off for this virtual GPU. Ask the host's administrator to enable it";
    case CUPTI_ERROR_HARDWARE_BUSY:
        return ": another tool holds the GPU's counters. Pause DCGM (dcgmi profile --pause), or end Nsight Compute";
    case CUPTI_ERROR_NOT_INITIALIZED:
    case CUPTI_ERROR_UNKNOWN:
        return ": there is no GPU, or the driver is older than this CUPTI. Check nvidia-smi";
    default:
        return "";
    }
}

const char *cupti_library_check(const char *call, CUptiResult result)
{
    if (result == CUPTI_SUCCESS)
        return NULL;
    const char *name = NULL;
    cupti.GetResultString(result, &name);
    snprintf(reason, sizeof reason, "%s failed with error %d (%s)%s", call, (int)result, name ? name : "unknown",
             remedy_for(result));
    return reason;
}
