#include "collectors/opencl/pending.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    RING_SIZE = 4096,
    BATCH = 64,            /* also how many commands make a reading due */
    MOST_WAITING = 250000, /* within the tracker's memory of calls */
    PUBLISH_PERIOD_NS = 100000000,
};
/* A reading costs a few microseconds. It follows any wait that is far longer, or that comes long after the last. */
enum { LONG_WAIT_NS = 100000, READ_PERIOD_NS = 1000000 };

enum thoroughness {
    IN_PASSING, /* gives up on a queue after a few unfinished commands */
    ALL_FINISHED,
    TO_THE_END, /* also reports the unfinished ones, and calls the driver only if it is surely still there */
};

/* Any thread adds here; the one that reads moves each command on to the lane of its queue. */
static struct slot {
    uint64_t filled_by; /* one more than its ticket */
    struct command command;
} * ring;
static uint64_t tickets_given, tickets_taken;

/* What the ring had no room for, as when the thread that reads has lost its processor. The latest is first. */
static struct waiting {
    struct waiting *next;
    struct command command;
} * overflow;

/* The rest belongs to the thread that has set `is_being_read`. */
static bool is_being_read;
static struct lane {
    struct lane *next;
    uint32_t queue;
    size_t count;
    struct waiting *first, *last;
} * lanes, *spare_lanes;
static struct waiting *spare_waitings;
static size_t waiting_count;
static uint64_t published_ns;

/* Hints, which any thread may read. */
static uint64_t read_ticks, ticks_per_ms;
static bool has_unread_wait, has_waiting, is_exiting, is_watching_exit;
static pid_t owner;

__thread bool opencl_pending_is_in_driver;

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)

struct batch {
    size_t count;
    struct libprof_device_work works[BATCH];
};

static void hand_in(struct batch *batch)
{
    opencl_services->add_work(opencl_tracker, batch->works, batch->count);
    batch->count = 0;
}

static struct libprof_device_work *report(struct batch *batch, const struct command *command)
{
    if (batch->count == BATCH)
        hand_in(batch);
    batch->works[batch->count] = command->work;
    return &batch->works[batch->count++];
}

static bool read_time(cl_event event, cl_profiling_info which, uint64_t *ns)
{
    return opencl_next.clGetEventProfilingInfo(event, which, sizeof *ns, ns, NULL) == CL_SUCCESS;
}

/* A command that failed has finished too, but has no times. */
static bool report_if_finished(struct batch *batch, const struct command *command)
{
    cl_int status = CL_INVALID_EVENT;
    opencl_next.clGetEventInfo(command->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    if (status > CL_COMPLETE)
        return false;
    struct libprof_device_work *work = report(batch, command);
    if (status != CL_COMPLETE || !read_time(command->event, CL_PROFILING_COMMAND_START, &work->start) ||
        !read_time(command->event, CL_PROFILING_COMMAND_END, &work->end))
        work->end = 0;
    if (!read_time(command->event, CL_PROFILING_COMMAND_QUEUED, &work->queued) || !work->queued)
        work->queued = work->start;
    /* The last reference could set off the driver's teardown, in the middle of exit. */
    if (!LOAD(is_exiting))
        opencl_next.clReleaseEvent(command->event);
    return true;
}

static void append(struct lane *lane, struct waiting *waiting)
{
    waiting->next = NULL;
    *(lane->count++ ? &lane->last->next : &lane->first) = waiting;
    lane->last = waiting;
}

static struct waiting *pop(struct lane *lane)
{
    struct waiting *waiting = lane->first;
    lane->first = waiting->next;
    lane->count--;
    return waiting;
}

static struct lane *lane_of(uint32_t queue)
{
    struct lane *lane = lanes;
    while (lane && lane->queue != queue)
        lane = lane->next;
    if (lane || !(lane = spare_lanes ?: opencl_services->allocate(sizeof *lane)))
        return lane;
    spare_lanes = lane->next;
    *lane = (struct lane){.next = lanes, .queue = queue};
    return lanes = lane;
}

static bool keep_waiting(const struct command *command)
{
    struct lane *lane = waiting_count < MOST_WAITING ? lane_of(command->work.stream) : NULL;
    struct waiting *waiting = lane ? spare_waitings ?: opencl_services->allocate(sizeof *waiting) : NULL;
    if (!waiting)
        return false;
    spare_waitings = waiting->next;
    waiting->command = *command;
    append(lane, waiting);
    waiting_count++;
    return true;
}

static void take_in(struct batch *batch, const struct command *command, bool has_driver)
{
    if (keep_waiting(command))
        return;
    report(batch, command);
    if (has_driver)
        opencl_next.clReleaseEvent(command->event);
}

static void empty_overflow(struct batch *batch, bool has_driver)
{
    struct waiting *earliest = NULL, *next;
    for (struct waiting *waiting = __atomic_exchange_n(&overflow, NULL, __ATOMIC_ACQUIRE); waiting; waiting = next) {
        next = waiting->next;
        waiting->next = earliest;
        earliest = waiting;
    }
    for (struct waiting *waiting = earliest; waiting; waiting = next) {
        next = waiting->next;
        take_in(batch, &waiting->command, has_driver);
        opencl_services->release(waiting);
    }
}

static void empty_ring(struct batch *batch, bool has_driver)
{
    for (uint64_t ticket = tickets_taken;; __atomic_store_n(&tickets_taken, ++ticket, __ATOMIC_RELEASE)) {
        const struct slot *slot = &ring[ticket % RING_SIZE];
        if (__atomic_load_n(&slot->filled_by, __ATOMIC_ACQUIRE) != ticket + 1)
            return;
        take_in(batch, &slot->command, has_driver);
    }
}

/* Unfinished commands of an out-of-order queue go to the back, so that each reading tries others. */
static void read_lane(struct lane *lane, struct batch *batch, enum thoroughness how, bool has_driver)
{
    size_t patience = how == IN_PASSING ? BATCH : SIZE_MAX;
    for (size_t left = lane->count; left > 0 && patience > 0; left--) {
        const struct command *command = &lane->first->command;
        bool is_reported = has_driver && report_if_finished(batch, command);
        if (!is_reported && how == TO_THE_END)
            is_reported = report(batch, command);
        /* Threads that share a queue may have added their commands here in another order. */
        if (!is_reported && command->is_in_order && how == IN_PASSING)
            return;
        struct waiting *waiting = pop(lane);
        if (is_reported) {
            waiting->next = spare_waitings;
            spare_waitings = waiting;
            waiting_count--;
        } else {
            append(lane, waiting);
            patience--;
        }
    }
}

static void read_lanes(struct batch *batch, enum thoroughness how, bool has_driver)
{
    for (struct lane **link = &lanes, *lane; (lane = *link);) {
        read_lane(lane, batch, how, has_driver);
        if (lane->count) {
            link = &lane->next;
            continue;
        }
        *link = lane->next;
        lane->next = spare_lanes;
        spare_lanes = lane;
    }
}

/* False if another thread is at it. */
static bool read_events(enum thoroughness how, bool has_driver)
{
    if (__atomic_exchange_n(&is_being_read, true, __ATOMIC_ACQUIRE))
        return false;
    struct batch batch;
    batch.count = 0;
    STORE(has_unread_wait, false);
    empty_ring(&batch, has_driver);
    empty_overflow(&batch, has_driver);
    read_lanes(&batch, how, has_driver);
    hand_in(&batch);
    STORE(has_waiting, waiting_count > 0);
    STORE(read_ticks, opencl_services->ticks());
    uint64_t now_ns = opencl_services->now_ns();
    if (how != IN_PASSING || now_ns - published_ns >= PUBLISH_PERIOD_NS) {
        published_ns = now_ns;
        opencl_services->publish(opencl_tracker);
    }
    __atomic_store_n(&is_being_read, false, __ATOMIC_RELEASE);
    return true;
}

static void read_in_passing(void *unused)
{
    (void)unused;
    read_events(IN_PASSING, true);
}

static bool has_any(void)
{
    return LOAD(has_waiting) || LOAD(overflow) || LOAD(tickets_given) != LOAD(tickets_taken);
}

static void add_to_overflow(void *context)
{
    const struct command *command = context;
    struct waiting *waiting = opencl_services->allocate(sizeof *waiting);
    if (!waiting) {
        opencl_services->add_work(opencl_tracker, &command->work, 1);
        opencl_next.clReleaseEvent(command->event);
        return;
    }
    *waiting = (struct waiting){LOAD(overflow), *command};
    while (!__atomic_compare_exchange_n(&overflow, &waiting->next, waiting, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    read_events(IN_PASSING, true);
}

static bool is_long_since(uint64_t ticks, uint64_t now_ticks, uint64_t ns)
{
    return now_ticks - ticks >= ticks_per_ms * ns / 1000000;
}

void opencl_pending_add(const struct command *command)
{
    uint64_t ticket = LOAD(tickets_given), unread;
    do {
        unread = ticket - __atomic_load_n(&tickets_taken, __ATOMIC_ACQUIRE);
        if ((int64_t)unread >= RING_SIZE) {
            opencl_services->isolate(add_to_overflow, (void *)command);
            return;
        }
    } while (
        !__atomic_compare_exchange_n(&tickets_given, &ticket, ticket + 1, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    struct slot *slot = &ring[ticket % RING_SIZE];
    slot->command = *command;
    __atomic_store_n(&slot->filled_by, ticket + 1, __ATOMIC_RELEASE);
    bool is_due =
        unread + 1 >= BATCH || is_long_since(LOAD(read_ticks), opencl_services->frame_ticks(), READ_PERIOD_NS);
    if (is_due && !LOAD(is_being_read))
        opencl_services->isolate(read_in_passing, NULL);
}

void opencl_pending_note_wait(uint64_t start_ticks)
{
    if (!has_any())
        return;
    STORE(has_unread_wait, true);
    uint64_t now_ticks = opencl_services->frame_ticks();
    if (LOAD(is_exiting) || is_long_since(start_ticks, now_ticks, LONG_WAIT_NS) ||
        is_long_since(LOAD(read_ticks), now_ticks, READ_PERIOD_NS))
        opencl_services->isolate(read_in_passing, NULL);
}

/* Until libprof has noticed a fork, what is here is the parent's. */
static bool is_own(void)
{
    return ring && getpid() == owner;
}

static void read_if_own(void *unused)
{
    if (is_own())
        read_in_passing(unused);
}

void opencl_pending_let_go(void)
{
    if (LOAD(has_unread_wait))
        opencl_services->isolate(read_if_own, NULL);
}

bool opencl_pending_init(void)
{
    enum { MEASURED_NS = 20000 };
    uint64_t start_ns = opencl_services->now_ns(), start_ticks = opencl_services->ticks(), ns;
    while ((ns = opencl_services->now_ns() - start_ns) < MEASURED_NS)
        continue;
    ticks_per_ms = (opencl_services->ticks() - start_ticks) * 1000000 / ns;
    owner = getpid();
    ring = opencl_services->allocate(RING_SIZE * sizeof *ring);
    return ring != NULL;
}

/* Another thread's reading is over in a moment, unless the driver holds it up. */
static void read_surely(enum thoroughness how, bool has_driver)
{
    enum { TRIES = 500, PAUSE_US = 200 };
    for (int tries = 0; tries < TRIES && !read_events(how, has_driver); tries++)
        usleep(PAUSE_US);
}

static bool may_call_driver(void)
{
    return !LOAD(is_exiting) && !opencl_pending_is_in_driver;
}

static void read_at_exit(void *unused)
{
    (void)unused;
    if (!is_own())
        return;
    bool has_driver = may_call_driver();
    STORE(is_exiting, true);
    if (has_driver)
        read_surely(ALL_FINISHED, true);
}

static void on_exit_read(void)
{
    if (has_any())
        opencl_services->isolate(read_at_exit, NULL);
    STORE(is_exiting, true);
}

void opencl_pending_watch_exit(void)
{
    if (!__atomic_exchange_n(&is_watching_exit, true, __ATOMIC_RELAXED))
        atexit(on_exit_read);
}

void opencl_pending_catch_up(void)
{
    if (is_own() && may_call_driver())
        read_surely(ALL_FINISHED, true);
}

void opencl_pending_finish(void)
{
    if (is_own() && has_any())
        read_surely(TO_THE_END, may_call_driver());
}

void opencl_pending_after_fork(void)
{
    owner = getpid();
    tickets_taken = tickets_given;
    lanes = spare_lanes = NULL;
    spare_waitings = overflow = NULL;
    waiting_count = 0;
    is_being_read = has_waiting = has_unread_wait = false;
}
