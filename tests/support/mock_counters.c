/* A processor with four counters, for machines that have none. Linked into the library with --wrap=syscall.
 *
 * Each hardware event is the kernel's real count of page faults, times a weight. A fifth cannot join a group, and an
 * event that asks for its times is counting for a quarter of them.
 *
 * With MOCK_DEVICES, a folder that stands for sysfs's, the processor is hybrid. An event then counts only on the real
 * processor that MOCK_CPU_OF_4 or MOCK_CPU_OF_10 gives for its type of PMU. As in the kernel, type 0 means 4. The
 * kernel would stop a group's software events together with its hardware events, so here the two cannot be mixed. */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

enum { COUNTERS = 4, MAX_MEMBERS = 32, DESCRIPTORS = 16384, GROUPS = 1024, SHARE = 4 };

static const uint64_t weights[] = {
    [PERF_COUNT_HW_CPU_CYCLES] = 400,  [PERF_COUNT_HW_INSTRUCTIONS] = 1000,       [PERF_COUNT_HW_CACHE_REFERENCES] = 80,
    [PERF_COUNT_HW_CACHE_MISSES] = 20, [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = 200, [PERF_COUNT_HW_BRANCH_MISSES] = 4,
};

static struct group {
    uint64_t weights[MAX_MEMBERS];
    unsigned members, of_hardware;
    bool has_times;
} groups[GROUPS], *group_of[DESCRIPTORS];
static unsigned group_count;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
long __real_syscall(long number, ...);
long __wrap_syscall(long number, ...);

static long open_event(struct perf_event_attr attributes, int task, int leader, long flags)
{
    bool is_hardware = attributes.type == PERF_TYPE_HARDWARE;
    const char *only_on = getenv(attributes.config >> 32 == 10 ? "MOCK_CPU_OF_10" : "MOCK_CPU_OF_4");
    long cpu = is_hardware && only_on ? strtol(only_on, NULL, 10) : -1;
    attributes.config &= only_on ? UINT32_MAX : UINT64_MAX;
    struct group *group = leader >= 0 ? group_of[leader] : &groups[group_count++ % GROUPS];
    if (leader < 0)
        *group = (struct group){.has_times = attributes.read_format & PERF_FORMAT_TOTAL_TIME_RUNNING};
    errno = attributes.config >= sizeof weights / sizeof weights[0] ? ENOENT : EINVAL;
    if (is_hardware && (errno == ENOENT || group->of_hardware == COUNTERS))
        return -1;
    uint64_t weight = is_hardware ? weights[attributes.config] : 1;
    attributes.config = is_hardware ? PERF_COUNT_SW_PAGE_FAULTS : attributes.config;
    attributes.type = PERF_TYPE_SOFTWARE;
    long fd = __real_syscall(SYS_perf_event_open, &attributes, task, cpu, leader, flags);
    if (fd >= 0) {
        group->weights[group->members++] = weight;
        group->of_hardware += is_hardware;
        group_of[fd] = group;
    }
    return fd;
}

static void rewrite(const struct group *group, uint64_t *reading)
{
    if (group->has_times) {
        reading[0] *= group->weights[0] / SHARE;
        reading[1] *= SHARE;
    }
    for (unsigned i = 0; !group->has_times && i < group->members; i++)
        reading[1 + i] *= group->weights[i];
}

long __wrap_syscall(long number, ...)
{
    long word[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        word[i] = va_arg(arguments, long); /* NOLINT(clang-analyzer-valist.Uninitialized): it is started above */
    va_end(arguments);
    if (number == SYS_perf_event_open)
        return open_event(*(struct perf_event_attr *)word[0], (int)word[1], (int)word[3], word[4]);
    if (number == SYS_openat && getenv("MOCK_DEVICES") && strcmp((char *)word[1], "/sys/bus/event_source/devices") == 0)
        word[1] = (long)getenv("MOCK_DEVICES");
    long result = __real_syscall(number, word[0], word[1], word[2], word[3], word[4], word[5]);
    unsigned fd = (unsigned)word[0];
    if (result < 0 || fd >= DESCRIPTORS || !group_of[fd])
        return result;
    if (number == SYS_fcntl)
        group_of[result] = group_of[fd];
    else if (number == SYS_close)
        group_of[fd] = 0;
    else if (number == SYS_read)
        rewrite(group_of[fd], (uint64_t *)word[1]);
    return result;
}
/* NOLINTEND(bugprone-reserved-identifier) */
