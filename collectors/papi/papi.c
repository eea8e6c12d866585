/* The collector of CPU counters. The generic events come first among its metrics, and then PAPI's own. */
#include "collectors/collector.h"
#include "collectors/papi/papi_library.h"
#include "collectors/papi/perf_events.h"
#include "collectors/papi/process_events.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

extern struct libprof_collector papi_collector;

/* These never take turns, so each pair that gives a rate is together, and the most useful come first. */
static const char *const default_events[] = {"perf::TASK-CLOCK",    "perf::PAGE-FAULTS",  "perf::CYCLES",
                                             "perf::INSTRUCTIONS",  "perf::CACHE-MISSES", "perf::CACHE-REFERENCES",
                                             "perf::BRANCH-MISSES", "perf::BRANCHES",     NULL};

/* Never freed but reused, so that a forked child can walk the list without a lock. */
struct counting_thread {
    struct counting_thread *next;
    bool is_taken;
    struct perf_group group;
    struct papi_set set;
};

static const struct libprof_services *services;
static struct counting_thread *threads;
static bool is_process_wide, must_check_threads;

static int papi_thread_init(void **state)
{
    struct counting_thread *thread = __atomic_load_n(&threads, __ATOMIC_ACQUIRE);
    while (thread && __atomic_exchange_n(&thread->is_taken, true, __ATOMIC_ACQUIRE))
        thread = thread->next;
    if (!thread && (thread = services->allocate(sizeof *thread))) {
        thread->is_taken = true;
        while (!__atomic_compare_exchange_n(&threads, &thread->next, thread, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
            continue;
    }
    *state = thread;
    return thread ? 0 : -EAGAIN;
}

static void release(struct counting_thread *thread)
{
    perf_events_close(&thread->group);
    thread->set = (struct papi_set){0};
    __atomic_store_n(&thread->is_taken, false, __ATOMIC_RELEASE);
}

static void papi_thread_exit(void *state)
{
    struct counting_thread *thread = state;
    papi_library_close(&thread->set);
    release(thread);
}

/* PAPI follows only the threads that start after its counters do. */
static void check_threads(void)
{
    if (papi_library_is_process_wide() && process_events_list_threads(NULL, 0) > 1)
        services->warn("PAPI's own events leave out threads that were running before they could be opened, as in a "
                       "forked child before its first wrapped call. perf:: events include them");
}

/* A failure is the thread's or the moment's, such as a descriptor that the program closed, so the collector stays on.
 */
static int papi_start(void *state, uint64_t *values)
{
    struct counting_thread *thread = state;
    if (must_check_threads && __atomic_exchange_n(&must_check_threads, false, __ATOMIC_RELAXED))
        check_threads();
    int error = papi_library_start(&thread->set, values + perf_events_count())
                    ?: is_process_wide ? process_events_start(values)
                                       : perf_events_start(&thread->group, values);
    return error ? -EAGAIN : 0;
}

static int papi_stop(void *state, uint64_t *values)
{
    struct counting_thread *thread = state;
    int error = (is_process_wide ? process_events_stop(values) : perf_events_stop(&thread->group, values))
                    ?: papi_library_stop(&thread->set, values + perf_events_count());
    return error ? -EAGAIN : 0;
}

static void papi_after_fork(void)
{
    must_check_threads = is_process_wide;
    papi_library_after_fork();
    process_events_after_fork();
    for (struct counting_thread *thread = threads; thread; thread = thread->next)
        release(thread);
}

static const char *wanted_event(size_t index)
{
    return services->setting("LIBPROF_PAPI_EVENTS", 0) ? services->setting("LIBPROF_PAPI_EVENTS", index)
                                                       : default_events[index];
}

static bool is_repeated(size_t index)
{
    const char *name = wanted_event(index);
    for (size_t i = 0; i < index; i++) {
        const char *earlier = wanted_event(i);
        if (strcasecmp(earlier, name) == 0 ||
            (perf_events_find(name) && perf_events_find(name) == perf_events_find(earlier)))
            return true;
    }
    return false;
}

/* Presets and perf:: events are written in capitals. Other components' names can depend on case. */
static const char *usual_spelling(const char *name)
{
    size_t kept = strncasecmp(name, "perf::", 6) == 0 ? 6 : 0, size = strlen(name) + 1;
    char *copy = kept || strncasecmp(name, "PAPI_", 5) == 0 ? services->allocate(size) : NULL;
    for (size_t i = 0; copy && i < size; i++)
        copy[i] = (char)(i < kept ? tolower((unsigned char)name[i]) : toupper((unsigned char)name[i]));
    return copy ? copy : name;
}

/* Returns false if the event is counted but could not be declared, which would shift every later one. */
static bool add_event(const char *typed, const struct perf_event *generic)
{
    const char *name = generic ? generic->name : usual_spelling(typed);
    const char *refusal = perf_events_count() + papi_library_count() == MAX_EVENTS
                              ? "it is past the limit of 32 counters"
                          : generic ? perf_events_add(generic, services->setting("LIBPROF_PAPI_EVENTS", 0) != NULL)
                                    : papi_library_add(name, services->setting("LIBPROF_PAPI_LIBRARY", 0));
    if (!refusal)
        return services->declare_metric(&papi_collector, name, generic ? generic->unit : "count", LIBPROF_SUM) == 0;
    services->set_detail(&papi_collector, name, refusal);
    services->warn("the counter %s is left out: %s", name, refusal);
    return true;
}

/* Only once all are added, since the last may be the one that makes them take turns. */
static void label_events(void)
{
    uint32_t scope = is_process_wide ? LIBPROF_METRIC_OF_PROCESS : 0;
    for (size_t i = 0; i < perf_events_count(); i++) {
        const struct perf_event *event = perf_events_at(i);
        bool is_thread_time = !is_process_wide && strcmp(event->unit, "ns") == 0;
        services->label_metric(&papi_collector, event->name,
                               scope | (perf_events_is_estimate(event) ? LIBPROF_METRIC_ESTIMATE : 0) |
                                   (is_thread_time ? LIBPROF_METRIC_WITHIN_CALL : 0));
    }
    if (scope && papi_library_count() && !papi_library_is_process_wide()) {
        services->warn("PAPI's own events count only the calling thread, because PAPI cannot follow new threads here");
        scope = 0;
    }
    for (size_t i = 0; i < papi_library_count(); i++)
        services->label_metric(&papi_collector, papi_library_event(i),
                               scope | (papi_library_takes_turns() ? LIBPROF_METRIC_ESTIMATE : 0));
}

static const char *papi_init(const struct libprof_services *given)
{
    services = given;
    bool is_hybrid = perf_events_init();
    is_process_wide = strcmp(services->setting("LIBPROF_COUNTER_SCOPE", 0) ?: "", "process") == 0;
    if (is_process_wide && !perf_events_include_new_threads())
        services->warn("perf:: events include child processes too, because the kernel is older than Linux 5.13");
    if (is_process_wide)
        papi_library_include_new_threads();
    for (int wants_generic = 1; wants_generic >= 0; wants_generic--) {
        for (size_t i = 0; wanted_event(i); i++) {
            const struct perf_event *generic = perf_events_find(wanted_event(i));
            if ((generic != NULL) == wants_generic && !is_repeated(i) && !add_event(wanted_event(i), generic))
                return "there is no room for its metrics";
        }
    }
    label_events();
    if (is_hybrid && papi_library_count())
        services->warn("PAPI's own events may count on only one of this processor's kinds of core. Use perf:: events, "
                       "or keep the program on that kind with taskset");
    if (is_process_wide) {
        check_threads();
        papi_library_open_for_process();
        process_events_init(services);
    }
    if (papi_library_path())
        services->set_detail(&papi_collector, "library", papi_library_path());
    papi_collector.flags =
        papi_library_count() ? 0 : LIBPROF_COLLECTOR_ASYNC_SAFE | LIBPROF_COLLECTOR_SUBTRACTS_SAMPLES;
    return perf_events_count() + papi_library_count() ? NULL : "none of its counters can be had";
}

struct libprof_collector papi_collector = {
    .size = sizeof papi_collector,
    .version = LIBPROF_COLLECTOR_VERSION,
    .name = "papi",
    .init = papi_init,
    .thread_init = papi_thread_init,
    .thread_exit = papi_thread_exit,
    .start = papi_start,
    .stop = papi_stop,
    .after_fork = papi_after_fork,
};
