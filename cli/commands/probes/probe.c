#include "cli/commands/probes/probe.h"

#include "cli/commands/probes/probe_nvidia.h"
#include "cli/commands/probes/probe_opencl.h"
#include "report/base/sys.h"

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

int probe_run(const char *what)
{
    volatile pid_t parent = getppid();
    (void)parent;
    if (strcmp(what, "opencl") == 0)
        return probe_opencl() ? 0 : PROBE_HAS_NO_DEVICE;
    bool uses_gpu = strcmp(what, "gpu") == 0;
    if (!uses_gpu)
        work();
    if (HAS_NVIDIA_HEADERS)
        probe_nvidia(uses_gpu);
    return 0;
}
