/* The collector of CPU counters. The generic events come first among its metrics, and then PAPI's own. */
#include "collectors/builtin.h"
#include "collectors/papi/papi_library.h"
#include "collectors/papi/perf_events.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

static const char *const default_events[] = {"perf::TASK-CLOCK",
                                             "perf::PAGE-FAULTS",
                                             "perf::CYCLES",
                                             "perf::INSTRUCTIONS",
                                             "perf::CACHE-MISSES",
                                             "perf::BRANCH-MISSES",
                                             NULL};

/* Never freed but reused, so that a forked child can walk the list without a lock. */
struct counting_thread {
    struct counting_thread *next;
    bool is_taken;
    struct perf_group group;
    struct papi_set set;
};

static const struct libprof_services *services;
static struct counting_thread *threads;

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
    return thread ? 0 : -ENOMEM;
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

static int papi_start(void *state, uint64_t *values)
{
    struct counting_thread *thread = state;
    return papi_library_start(&thread->set, values + perf_events_count()) ?: perf_events_start(&thread->group, values);
}

static int papi_stop(void *state, uint64_t *values)
{
    struct counting_thread *thread = state;
    return perf_events_stop(&thread->group, values) ?: papi_library_stop(&thread->set, values + perf_events_count());
}

static void papi_after_fork(void)
{
    papi_library_after_fork();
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
                          : generic ? perf_events_add(generic)
                                    : papi_library_add(name, services->setting("LIBPROF_PAPI_LIBRARY", 0));
    if (!refusal)
        return services->declare_metric(&papi_collector, name, generic ? generic->unit : "count", LIBPROF_SUM) == 0;
    services->set_detail(&papi_collector, name, refusal);
    services->warn("the counter %s is left out: %s", name, refusal);
    return true;
}

static const char *papi_init(const struct libprof_services *given)
{
    services = given;
    for (int wants_generic = 1; wants_generic >= 0; wants_generic--) {
        for (size_t i = 0; wanted_event(i); i++) {
            const struct perf_event *generic = perf_events_find(wanted_event(i));
            if ((generic != NULL) == wants_generic && !is_repeated(i) && !add_event(wanted_event(i), generic))
                return "there is no room for its metrics";
        }
    }
    if (papi_library_path())
        services->set_detail(&papi_collector, "library", papi_library_path());
    papi_collector.flags = papi_library_count() ? 0 : LIBPROF_COLLECTOR_ASYNC_SAFE;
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
