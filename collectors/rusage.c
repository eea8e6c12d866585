/* What the kernel accounts for anyway: CPU time, faults and context switches. It needs no permission.
 * The Makefile builds it for general registers only, since it runs without isolation. */
#include "collectors/collector.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

extern struct libprof_collector rusage_collector;

enum { CPU_TIME, MINOR_FAULTS, MAJOR_FAULTS, VOLUNTARY_SWITCHES, INVOLUNTARY_SWITCHES, METRICS };

static const char *const names[METRICS] = {"rusage::CPU-TIME", "rusage::MINOR-FAULTS", "rusage::MAJOR-FAULTS",
                                           "rusage::VOLUNTARY-SWITCHES", "rusage::INVOLUNTARY-SWITCHES"};
static const struct libprof_services *services;
static bool is_process_wide;

/* While a thread stays on its processor, its CPU clock runs with the wall clock, which is far cheaper to read. They
 * part by the time of interrupts and of other virtual machines, so a reading is not relied on for long. */
enum { READING_LIFE_NS = 20000 };

static __thread struct {
    uint64_t cpu_ns, wall_ns, switches;
    bool is_in_use; /* a sample may interrupt */
} latest;

/* getrusage has times too, but only to the microsecond, and on many kernels only as of the last tick. */
static long read_cpu_clock(uint64_t *cpu_ns)
{
    struct timespec now = {0};
    clockid_t clock = is_process_wide ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_THREAD_CPUTIME_ID;
    long error = services->system_call(SYS_clock_gettime, clock, (long)&now, 0);
    *cpu_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return error;
}

/* `wall_ns` was read before `switches`. */
static long find_cpu_time(uint64_t *cpu_ns, uint64_t wall_ns, uint64_t switches)
{
    if (is_process_wide || latest.is_in_use)
        return read_cpu_clock(cpu_ns);
    long error = 0;
    latest.is_in_use = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (switches == latest.switches && wall_ns - latest.wall_ns < READING_LIFE_NS) {
        *cpu_ns = latest.cpu_ns + (wall_ns - latest.wall_ns);
    } else if (!(error = read_cpu_clock(cpu_ns))) {
        latest.cpu_ns = *cpu_ns;
        latest.wall_ns = services->now_ns();
        latest.switches = switches;
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    latest.is_in_use = false;
    return error;
}

static int rusage_start(void *state, uint64_t *values)
{
    (void)state;
    struct rusage usage;
    uint64_t wall_ns = services->now_ns();
    long error = services->system_call(SYS_getrusage, is_process_wide ? RUSAGE_SELF : RUSAGE_THREAD, (long)&usage, 0);
    if (error)
        return (int)error;
    values[MINOR_FAULTS] = (uint64_t)usage.ru_minflt;
    values[MAJOR_FAULTS] = (uint64_t)usage.ru_majflt;
    values[VOLUNTARY_SWITCHES] = (uint64_t)usage.ru_nvcsw;
    values[INVOLUNTARY_SWITCHES] = (uint64_t)usage.ru_nivcsw;
    return (int)find_cpu_time(&values[CPU_TIME], wall_ns, values[VOLUNTARY_SWITCHES] + values[INVOLUNTARY_SWITCHES]);
}

static int rusage_stop(void *state, uint64_t *values)
{
    uint64_t now[METRICS];
    int error = rusage_start(state, now);
    if (error)
        return error;
    if (values[CPU_TIME] - now[CPU_TIME] < READING_LIFE_NS)
        now[CPU_TIME] = values[CPU_TIME];
    /* A call that forks may return in the child, whose accounts begin at zero. */
    for (size_t i = 0; i < METRICS; i++) {
        if (now[i] < values[i])
            return -EAGAIN;
        values[i] = now[i] - values[i];
    }
    return 0;
}

static const char *rusage_init(const struct libprof_services *given)
{
    services = given;
    is_process_wide = strcmp(services->setting("LIBPROF_COUNTER_SCOPE", 0) ?: "", "process") == 0;
    for (size_t i = 0; i < METRICS; i++) {
        services->declare_metric(&rusage_collector, names[i], i == CPU_TIME ? "ns" : "count", LIBPROF_SUM);
        services->label_metric(&rusage_collector, names[i],
                               is_process_wide ? LIBPROF_METRIC_OF_PROCESS
                               : i == CPU_TIME ? LIBPROF_METRIC_WITHIN_CALL
                                               : 0);
    }
    return NULL;
}

struct libprof_collector rusage_collector = {
    .size = sizeof rusage_collector,
    .version = LIBPROF_COLLECTOR_VERSION,
    .name = "rusage",
    .flags = LIBPROF_COLLECTOR_ASYNC_SAFE | LIBPROF_COLLECTOR_SUBTRACTS_SAMPLES | LIBPROF_COLLECTOR_NEEDS_NO_ISOLATION,
    .init = rusage_init,
    .start = rusage_start,
    .stop = rusage_stop,
};
