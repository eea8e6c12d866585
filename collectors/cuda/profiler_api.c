#include "collectors/cuda/profiler_api.h"

#include <dlfcn.h>

struct profiler_api profiler_api;

const char *profiler_api_load(void)
{
    static bool is_loaded;
    if (is_loaded)
        return NULL;
    bool is_whole = true;
#define RESOLVE(name) is_whole = is_whole && (profiler_api.name = dlsym(cupti.handle, "cupti" #name));
    PROFILER_FUNCTIONS(RESOLVE)
    if (!is_whole)
        return "this CUPTI has no range profiler; name one of CUDA 12.6 Update 2 or later in LIBPROF_CUPTI_LIBRARY";
    PARAMETERS(Profiler_Initialize, start);
    CALL_OR_RETURN(ProfilerInitialize, start);
    is_loaded = true;
    return NULL;
}
