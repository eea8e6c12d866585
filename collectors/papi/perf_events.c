#include "collectors/papi/perf_events.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>

#define PREFIX "perf::"
#define SOFTWARE(name, unit, id) \
    { \
        PREFIX name, unit, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id \
    }
#define HARDWARE(name, id) \
    { \
        PREFIX name, "count", PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id \
    }

/* Marks a start value with the opening of the group that it came from. */
enum { GENERATION_SHIFT = 56, HIGHEST_FIRST_DESCRIPTOR = 8192 };

static const struct perf_event known_events[] = {
    SOFTWARE("CPU-CLOCK", "ns", CPU_CLOCK),
    SOFTWARE("TASK-CLOCK", "ns", TASK_CLOCK),
    SOFTWARE("PAGE-FAULTS", "count", PAGE_FAULTS),
    SOFTWARE("FAULTS", "count", PAGE_FAULTS),
    SOFTWARE("MINOR-FAULTS", "count", PAGE_FAULTS_MIN),
    SOFTWARE("MAJOR-FAULTS", "count", PAGE_FAULTS_MAJ),
    SOFTWARE("CONTEXT-SWITCHES", "count", CONTEXT_SWITCHES),
    SOFTWARE("CS", "count", CONTEXT_SWITCHES),
    SOFTWARE("CPU-MIGRATIONS", "count", CPU_MIGRATIONS),
    SOFTWARE("MIGRATIONS", "count", CPU_MIGRATIONS),
    SOFTWARE("PERF_COUNT_SW_CPU_CLOCK", "ns", CPU_CLOCK),
    SOFTWARE("PERF_COUNT_SW_TASK_CLOCK", "ns", TASK_CLOCK),
    SOFTWARE("PERF_COUNT_SW_PAGE_FAULTS", "count", PAGE_FAULTS),
    SOFTWARE("PERF_COUNT_SW_CONTEXT_SWITCHES", "count", CONTEXT_SWITCHES),
    SOFTWARE("PERF_COUNT_SW_CPU_MIGRATIONS", "count", CPU_MIGRATIONS),
    HARDWARE("CYCLES", CPU_CYCLES),
    HARDWARE("CPU-CYCLES", CPU_CYCLES),
    HARDWARE("REF-CYCLES", REF_CPU_CYCLES),
    HARDWARE("BUS-CYCLES", BUS_CYCLES),
    HARDWARE("INSTRUCTIONS", INSTRUCTIONS),
    HARDWARE("CACHE-REFERENCES", CACHE_REFERENCES),
    HARDWARE("CACHE-MISSES", CACHE_MISSES),
    HARDWARE("BRANCHES", BRANCH_INSTRUCTIONS),
    HARDWARE("BRANCH-INSTRUCTIONS", BRANCH_INSTRUCTIONS),
    HARDWARE("BRANCH-MISSES", BRANCH_MISSES),
    HARDWARE("STALLED-CYCLES-FRONTEND", STALLED_CYCLES_FRONTEND),
    HARDWARE("STALLED-CYCLES-BACKEND", STALLED_CYCLES_BACKEND),
};

static const struct perf_event *events[MAX_EVENTS];
static size_t event_count;

const struct perf_event *perf_events_find(const char *name)
{
    for (size_t i = 0; i < sizeof known_events / sizeof known_events[0]; i++) {
        const char *known = known_events[i].name;
        if (strcasecmp(name, known) == 0 || strcasecmp(name, known + strlen(PREFIX)) == 0)
            return &known_events[i];
    }
    return NULL;
}

/* Counted in user mode only, these would read zero with no error. */
static bool happens_in_kernel(const struct perf_event *event)
{
    return event->type == PERF_TYPE_SOFTWARE &&
           (event->config == PERF_COUNT_SW_CONTEXT_SWITCHES || event->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

/* The program's own files get the numbers that they would get alone, and at least three quarters of its limit. */
static int move_out_of_the_way(int fd)
{
    struct rlimit limit = {0};
    syscall(SYS_getrlimit, RLIMIT_NOFILE, &limit);
    rlim_t first = limit.rlim_cur / 4 * 3;
    long moved =
        syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, first < HIGHEST_FIRST_DESCRIPTOR ? first : HIGHEST_FIRST_DESCRIPTOR);
    int result = moved < 0 ? -errno : (int)moved;
    syscall(SYS_close, fd);
    return result;
}

/* The group is pinned: if the processor cannot hold it all the time, reads fail instead of giving estimates. It starts
 * only once it is whole, since a running group does not count a new member until the thread is next scheduled. */
static int open_group(struct perf_group *group)
{
    for (size_t i = 0; i < event_count; i++) {
        struct perf_event_attr attributes = {.size = sizeof attributes,
                                             .type = events[i]->type,
                                             .config = events[i]->config,
                                             .read_format = PERF_FORMAT_GROUP,
                                             .pinned = i == 0,
                                             .disabled = i == 0,
                                             .exclude_kernel = !happens_in_kernel(events[i]),
                                             .exclude_hv = 1};
        long opened =
            syscall(SYS_perf_event_open, &attributes, 0, -1, i ? group->descriptors[0].fd : -1, PERF_FLAG_FD_CLOEXEC);
        int fd = opened < 0 ? -errno : move_out_of_the_way((int)opened);
        if (fd < 0) {
            perf_events_close(group);
            return fd;
        }
        group->descriptors[i] = (struct descriptor){fd, descriptor_event_id(fd)};
    }
    group->generation = (group->generation + 1) % 128;
    return syscall(SYS_ioctl, group->descriptors[0].fd, PERF_EVENT_IOC_ENABLE, 0) == 0 ? 0 : -errno;
}

void perf_events_close(struct perf_group *group)
{
    for (size_t i = 0; i < event_count; i++) {
        if (descriptor_is_ours(&group->descriptors[i]))
            syscall(SYS_close, group->descriptors[i].fd);
        group->descriptors[i].id = 0;
    }
}

static int read_group(const struct perf_group *group, uint64_t *values)
{
    uint64_t reading[1 + MAX_EVENTS];
    size_t size = (1 + event_count) * sizeof reading[0];
    if (!descriptor_is_ours(&group->descriptors[0]) ||
        syscall(SYS_read, group->descriptors[0].fd, reading, size) != (long)size)
        return -EBUSY;
    for (size_t i = 0; i < event_count; i++)
        values[i] = reading[1 + i] + (group->generation << GENERATION_SHIFT);
    return 0;
}

int perf_events_start(struct perf_group *group, uint64_t *values)
{
    if (event_count == 0 || read_group(group, values) == 0)
        return 0;
    perf_events_close(group);
    return open_group(group) ?: read_group(group, values);
}

int perf_events_stop(struct perf_group *group, uint64_t *values)
{
    uint64_t now[MAX_EVENTS] = {0};
    if (event_count > 0 && (read_group(group, now) != 0 || now[0] >> GENERATION_SHIFT != values[0] >> GENERATION_SHIFT))
        return -EBUSY;
    for (size_t i = 0; i < event_count; i++)
        values[i] = now[i] - values[i];
    return 0;
}

static const char *refusal_of(int error, const struct perf_event *event)
{
    switch (-error) {
    case ENOENT:
    case EOPNOTSUPP:
    case ENODEV:
        return "this processor or virtual machine does not offer it";
    case EACCES:
    case EPERM:
        return happens_in_kernel(event)
                   ? "it is counted in the kernel, which needs: sysctl kernel.perf_event_paranoid=1"
                   : "perf_event_open is forbidden; set kernel.perf_event_paranoid to 2 or less, and allow the call in "
                     "a container";
    case EINVAL:
    case EBUSY:
    case ENOSPC:
        return "the processor has no free counter for it; name fewer events";
    default:
        return strerror(-error);
    }
}

const char *perf_events_add(const struct perf_event *event)
{
    struct perf_group probe = {0};
    uint64_t values[MAX_EVENTS];
    events[event_count++] = event;
    int error = perf_events_start(&probe, values);
    perf_events_close(&probe);
    event_count -= error != 0;
    return error ? refusal_of(error, event) : NULL;
}

size_t perf_events_count(void)
{
    return event_count;
}
