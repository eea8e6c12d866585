#include "collectors/papi/perf_events.h"

#include <stddef.h>
#include <string.h>

#define PREFIX "perf::"
#define SOFTWARE(name, unit, id) \
    { \
        PREFIX name, unit, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id \
    }
#define HARDWARE(name, id) \
    { \
        PREFIX name, "count", PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id \
    }

enum { GENERATION_SHIFT = 56, GENERATIONS = 128 };
/* PERF_PMU_TYPE_SHIFT, of headers from Linux 5.13 on. */
enum { PMU_TYPE_SHIFT = 32 };
enum { KERNEL_GROUPS = 1 + MAX_CORE_KINDS };

/* inherit_thread, in the word of flags after read_format. Headers before Linux 5.13 have no name for it. */
#define INHERIT_THREADS_ONLY (1ULL << 35)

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
static bool takes_turns, is_inherited;
static uint64_t further_flags;
static struct core_kinds core_kinds;

bool perf_events_init(void)
{
    core_kinds = core_kinds_read();
    return core_kinds.count > 1;
}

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

bool perf_events_is_estimate(const struct perf_event *event)
{
    return takes_turns && event->type == PERF_TYPE_HARDWARE;
}

static size_t kinds_counting(const struct perf_event *event)
{
    return event->type == PERF_TYPE_HARDWARE ? core_kinds.count : 1;
}

/* A group stops whenever its PMU does, so on a hybrid processor the software events have one of their own. */
static size_t kernel_group_of(const struct perf_event *event, size_t kind)
{
    return event->type == PERF_TYPE_HARDWARE && core_kinds.count > 1 ? 1 + kind : 0;
}

/* An event that takes turns stands alone. The others form groups, which are pinned: if the processor cannot hold one
 * all the time, reads fail instead of giving estimates. */
static int open_event(const struct perf_event *event, size_t kind, int thread, int leader)
{
    bool is_alone = perf_events_is_estimate(event);
    uint64_t pmu = event->type == PERF_TYPE_HARDWARE ? core_kinds.pmu_types[kind] : 0;
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = event->type,
        .config = event->config | pmu << PMU_TYPE_SHIFT,
        .read_format = is_alone ? PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING : PERF_FORMAT_GROUP,
        .pinned = !is_alone && leader < 0,
        .disabled = !is_alone && leader < 0,
        .inherit = is_inherited,
        .exclude_kernel = !happens_in_kernel(event),
        .exclude_hv = 1};
    char *flags_word = (char *)&attributes + offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t);
    uint64_t flags;
    memcpy(&flags, flags_word, sizeof flags);
    flags |= further_flags;
    memcpy(flags_word, &flags, sizeof flags);
    return descriptor_move_out_of_the_way(
        syscall(SYS_perf_event_open, &attributes, thread, -1, is_alone ? -1 : leader, PERF_FLAG_FD_CLOEXEC));
}

bool perf_events_include_new_threads(void)
{
    is_inherited = true;
    further_flags = INHERIT_THREADS_ONLY;
    int fd = open_event(&known_events[0], 0, 0, -1);
    if (fd >= 0)
        syscall(SYS_close, fd);
    if (fd == -EINVAL)
        further_flags = 0;
    return further_flags;
}

static int open_members(struct perf_group *group, int thread, int leaders[KERNEL_GROUPS])
{
    for (size_t i = 0; i < event_count; i++) {
        group->estimates[i] = (struct estimate){0};
        for (size_t kind = 0; kind < kinds_counting(events[i]); kind++) {
            int *leader = &leaders[kernel_group_of(events[i], kind)];
            int fd = open_event(events[i], kind, thread, *leader);
            if (fd < 0)
                return fd;
            group->descriptors[i][kind] = (struct descriptor){fd, descriptor_event_id(fd)};
            if (*leader < 0 && !perf_events_is_estimate(events[i]))
                *leader = fd;
        }
    }
    return 0;
}

/* A group starts only once it is whole, since a running one does not count a new member until the thread is next
 * scheduled. */
int perf_events_open(struct perf_group *group, int thread)
{
    int leaders[KERNEL_GROUPS];
    memset(leaders, -1, sizeof leaders);
    int error = open_members(group, thread, leaders);
    for (size_t i = 0; i < KERNEL_GROUPS && !error; i++) {
        if (leaders[i] >= 0 && syscall(SYS_ioctl, leaders[i], PERF_EVENT_IOC_ENABLE, 0) != 0)
            error = -errno;
    }
    if (error)
        perf_events_close(group);
    else
        group->generation++;
    return error;
}

void perf_events_close(struct perf_group *group)
{
    for (size_t i = 0; i < event_count; i++) {
        for (size_t kind = 0; kind < kinds_counting(events[i]); kind++) {
            struct descriptor *descriptor = &group->descriptors[i][kind];
            if (descriptor_is_ours(descriptor))
                syscall(SYS_close, descriptor->fd);
            descriptor->id = 0;
        }
    }
}

/* The kernel says ECHILD for the moment in which a thread that inherited the group is starting or ending. */
static long read_descriptor(const struct descriptor *descriptor, void *reading, size_t size)
{
    enum { YIELDS = 100, ATTEMPTS = 600, NAP_NS = 100000 };
    if (!descriptor_is_ours(descriptor))
        return -1;
    long length;
    for (int attempt = 0; (length = syscall(SYS_read, descriptor->fd, reading, size)) < 0; attempt++) {
        if (errno != ECHILD || attempt == ATTEMPTS)
            break;
        /* That thread may be waiting for another processor. */
        if (attempt < YIELDS)
            syscall(SYS_sched_yield);
        else
            syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
    }
    return length;
}

/* Each kind's event is enabled all the time, and runs only on its own cores, so they are scaled as one. */
static int read_estimate(struct perf_group *group, size_t event, uint64_t *sum)
{
    struct shared_reading all = {0};
    for (size_t kind = 0; kind < core_kinds.count; kind++) {
        struct shared_reading one;
        if (read_descriptor(&group->descriptors[event][kind], &one, sizeof one) != sizeof one)
            return -EBUSY;
        all = (struct shared_reading){all.count + one.count, one.enabled_ns, all.running_ns + one.running_ns};
    }
    if (!estimate_advance(&group->estimates[event], all))
        return -EBUSY;
    *sum += group->estimates[event].total;
    return 0;
}

/* Its leader gives the count of its members, and then their values. */
struct group_reading {
    long length;
    size_t members_taken;
    uint64_t words[1 + MAX_EVENTS];
};

static int read_member(struct group_reading *reading, const struct descriptor *member, uint64_t *sum)
{
    if (reading->members_taken++ == 0)
        reading->length = read_descriptor(member, reading->words, sizeof reading->words);
    if (reading->length < (long)((1 + reading->members_taken) * sizeof reading->words[0]))
        return -EBUSY;
    *sum += reading->words[reading->members_taken];
    return 0;
}

int perf_events_read(struct perf_group *group, uint64_t *sums)
{
    struct group_reading readings[KERNEL_GROUPS];
    for (size_t i = 0; i < KERNEL_GROUPS; i++)
        readings[i].members_taken = 0;
    int error = 0;
    for (size_t i = 0; i < event_count && !error; i++) {
        if (perf_events_is_estimate(events[i])) {
            error = read_estimate(group, i, &sums[i]);
            continue;
        }
        for (size_t kind = 0; kind < kinds_counting(events[i]) && !error; kind++)
            error = read_member(&readings[kernel_group_of(events[i], kind)], &group->descriptors[i][kind], &sums[i]);
    }
    return error;
}

void perf_events_mark(uint64_t *values, uint64_t generation)
{
    values[0] += generation % GENERATIONS << GENERATION_SHIFT;
}

int perf_events_subtract(uint64_t *values, const uint64_t *later)
{
    if (later[0] >> GENERATION_SHIFT != values[0] >> GENERATION_SHIFT)
        return -EBUSY;
    for (size_t i = 0; i < event_count; i++)
        values[i] = later[i] > values[i] ? later[i] - values[i] : 0;
    return 0;
}

static int read_marked(struct perf_group *group, uint64_t *values)
{
    memset(values, 0, event_count * sizeof *values);
    perf_events_mark(values, group->generation);
    return perf_events_read(group, values);
}

int perf_events_start(struct perf_group *group, uint64_t *values)
{
    if (event_count == 0 || read_marked(group, values) == 0)
        return 0;
    perf_events_close(group);
    return perf_events_open(group, 0) ?: read_marked(group, values);
}

int perf_events_stop(struct perf_group *group, uint64_t *values)
{
    uint64_t now[MAX_EVENTS];
    return event_count == 0 ? 0 : read_marked(group, now) ?: perf_events_subtract(values, now);
}

static bool means_no_room(int error)
{
    return error == -EINVAL || error == -EBUSY || error == -ENOSPC;
}

static const char *refusal_of(int error, const struct perf_event *event)
{
    if (means_no_room(error))
        return "the processor has no free counter for it, or does not offer it";
    switch (-error) {
    case ENOENT:
    case EOPNOTSUPP:
    case ENODEV:
        return kinds_counting(event) > 1 ? "not every kind of core offers it, or the kernel cannot count on each"
                                         : "this processor or virtual machine does not offer it";
    case EACCES:
    case EPERM:
        return happens_in_kernel(event)
                   ? "it is counted in the kernel, which needs: sysctl kernel.perf_event_paranoid=1"
                   : "perf_event_open is forbidden; set kernel.perf_event_paranoid to 2 or less, and allow the call in "
                     "a container";
    default:
        return strerror(-error);
    }
}

static int try_events(void)
{
    struct perf_group probe = {0};
    uint64_t values[MAX_EVENTS];
    int error = perf_events_start(&probe, values);
    perf_events_close(&probe);
    return error;
}

const char *perf_events_add(const struct perf_event *event, bool may_share)
{
    if (kinds_counting(event) > MAX_CORE_KINDS)
        return "the processor has more than four kinds of core";
    events[event_count++] = event;
    int error = try_events();
    if (means_no_room(error) && may_share && !takes_turns) {
        takes_turns = true;
        error = try_events();
        takes_turns = !error;
    }
    event_count -= error != 0;
    return error ? refusal_of(error, event) : NULL;
}

size_t perf_events_count(void)
{
    return event_count;
}

const struct perf_event *perf_events_at(size_t index)
{
    return events[index];
}
