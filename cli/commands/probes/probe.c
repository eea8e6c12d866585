#include "cli/commands/probes/probe.h"

#include "cli/commands/probes/probe_nvidia.h"
#include "cli/commands/probes/probe_opencl.h"
#include "cli/common/own_files.h"
#include "report/base/sys.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Long enough for several ticks. */
static void work(void)
{
    enum { LENGTH_NS = 50000000 };
    for (uint64_t end_ns = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID) + LENGTH_NS;
         sys_clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;) {
        for (volatile int i = 0; i < 100000; i++)
            continue;
    }
}

/* As ITT does. */
static void look_for_tool(void)
{
    const char *path = getenv("INTEL_LIBITTNOTIFY64");
    if (path && strcmp(basename(path), OWN_ITT_ENTRY) == 0 && !dlopen(path, RTLD_NOW))
        printf("%s", dlerror());
}

int probe_run(const char *what)
{
    volatile pid_t parent = getppid();
    (void)parent;
    if (strcmp(what, "opencl") == 0)
        return probe_opencl() ? 0 : PROBE_HAS_NO_DEVICE;
    if (strcmp(what, "tools") == 0) {
        look_for_tool();
        return 0;
    }
    bool uses_gpu = strcmp(what, "gpu") == 0;
    if (!uses_gpu)
        work();
    if (HAS_NVIDIA_HEADERS)
        probe_nvidia(uses_gpu);
    return 0;
}
