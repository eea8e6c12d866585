#include "collectors/device/tracker.h"

#include "collectors/device/kept_names.h"
#include "collectors/device/services.h"

static struct libprof_tracker *trackers;

static const char *kept_or(const char *given, const char *otherwise)
{
    return given ? kept_names_find(given) : otherwise;
}

static void name_counts(struct count counts[TRACKER_COUNTS], const struct libprof_tracker_options *options)
{
    counts[TRACKER_LAUNCHES].key = "launches";
    counts[TRACKER_CAPTURED_LAUNCHES].key = "captured_launches";
    counts[TRACKER_FAILED_LAUNCHES] =
        (struct count){"failed_launches", .warning = kept_or(options->if_failed, "launches that returned an error")};
    counts[TRACKER_RECORDS].key = "records";
    counts[TRACKER_UNTIMED_RECORDS] = (struct count){
        "untimed_records", .warning = kept_or(options->if_untimed, "kernels and copies counted but not timed")};
    counts[TRACKER_UNMATCHED_RECORDS] =
        (struct count){"unmatched_records",
                       .warning = kept_or(options->if_unmatched,
                                          "kernels and copies that match no call, and stand at the top of the tree")};
    counts[TRACKER_LAUNCHES_WITHOUT_RECORDS] = (struct count){
        "launches_without_records", .warning = kept_or(options->if_missing, "launches whose kernels are missing")};
    counts[TRACKER_RECORDS_OUTSIDE_BUSY_TIME] = (struct count){
        "records_outside_busy_time", .warning = "kernels and copies that arrived too late to count in full towards the "
                                                "GPU's busy time, which may be too low"};
}

struct libprof_tracker *tracker_new(const struct libprof_tracker_options *options)
{
    struct libprof_tracker *tracker = device_services->allocate(sizeof *tracker);
    if (!tracker || !(tracker->calls = correlation_new(device_services))) {
        device_services->release(tracker);
        return NULL;
    }
    clocks_init();
    tracker->options = *options;
    tracker->options.api = kept_names_find(options->api);
    tracker->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    name_counts(tracker->counts, options);
    tracker->next = __atomic_load_n(&trackers, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(&trackers, &tracker->next, tracker, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    return tracker;
}

void tracker_publish_counts(struct libprof_tracker *tracker)
{
    for (enum tracker_count which = 0; which < TRACKER_COUNTS; which++)
        counts_publish(&tracker->counts[which], tracker->options.collector);
}

void tracker_publish(struct libprof_tracker *tracker)
{
    tracker_publish_counts(tracker);
    pthread_mutex_lock(&tracker->lock);
    /* Work that is timed apart has no place in time, and the gaps around it are the doing of whatever timed it. */
    for (int index = 0; index < TRACKER_MAX_DEVICES && !tracker->results.has_work_timed_apart; index++) {
        struct busy_time *busy = tracker->results.devices[index].busy;
        struct libprof_device_options device = {.size = sizeof device, .api = tracker->options.api, .index = index};
        if (busy)
            busy_time_publish(busy, device_services->find_device(&device));
    }
    pthread_mutex_unlock(&tracker->lock);
}

static void restart_counts(struct libprof_tracker *tracker)
{
    for (enum tracker_count which = 0; which < TRACKER_COUNTS; which++)
        counts_restart(&tracker->counts[which]);
}

void tracker_restart(struct libprof_tracker *tracker)
{
    restart_counts(tracker);
    correlation_forget(tracker->calls);
    pthread_mutex_lock(&tracker->lock);
    tracker->results.is_closed = false;
    tracker->results.launches_seen = 0;
    for (int index = 0; index < TRACKER_MAX_DEVICES; index++)
        busy_time_forget(tracker->results.devices[index].busy);
    pthread_mutex_unlock(&tracker->lock);
}

static bool has_counted(struct libprof_tracker *tracker)
{
    for (enum tracker_count which = 0; which < TRACKER_COUNTS; which++) {
        if (counts_value(&tracker->counts[which]))
            return true;
    }
    return false;
}

/* Against the count that the report has, because other threads go on launching meanwhile. */
static void close_tracker(struct libprof_tracker *tracker)
{
    pthread_mutex_lock(&tracker->lock);
    bool was_closed = tracker->results.is_closed;
    tracker->results.is_closed = true;
    uint64_t seen = tracker->results.launches_seen;
    pthread_mutex_unlock(&tracker->lock);
    if (was_closed || !has_counted(tracker))
        return;
    tracker_publish(tracker);
    uint64_t launched = counts_publish(&tracker->counts[TRACKER_LAUNCHES], tracker->options.collector);
    counts_add(&tracker->counts[TRACKER_LAUNCHES_WITHOUT_RECORDS], launched > seen ? launched - seen : 0);
    counts_publish(&tracker->counts[TRACKER_LAUNCHES_WITHOUT_RECORDS], tracker->options.collector);
}

bool tracker_exists_for(const struct libprof_collector *collector)
{
    const struct libprof_tracker *tracker = __atomic_load_n(&trackers, __ATOMIC_ACQUIRE);
    while (tracker && tracker->options.collector != collector)
        tracker = tracker->next;
    return tracker != NULL;
}

void tracker_close_those_of(const struct libprof_collector *collector)
{
    for (struct libprof_tracker *tracker = __atomic_load_n(&trackers, __ATOMIC_ACQUIRE); tracker;
         tracker = tracker->next) {
        if (tracker->options.collector == collector)
            close_tracker(tracker);
    }
}

/* A thread that the child does not have may have been changing the results, so they are abandoned. */
void tracker_after_fork(void)
{
    for (struct libprof_tracker *tracker = trackers; tracker; tracker = tracker->next) {
        clocks_after_fork();
        restart_counts(tracker);
        tracker->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        tracker->results = (struct tracker_results){0};
    }
}
