/* A tracker's state, life and counts. collector.h says what a tracker is for. Isolated; any thread. */
#ifndef LIBPROF_TRACKER_H
#define LIBPROF_TRACKER_H

#include "collectors/device/busy_time.h"
#include "collectors/device/clocks.h"
#include "collectors/device/correlation.h"
#include "collectors/device/counts.h"
#include "collectors/device/work_sites.h"

#include <pthread.h>

/* Later devices have rows, but no busy time. */
enum { TRACKER_MAX_DEVICES = 64 };

enum tracker_count {
    TRACKER_LAUNCHES,
    TRACKER_CAPTURED_LAUNCHES,
    TRACKER_FAILED_LAUNCHES,
    TRACKER_RECORDS,
    TRACKER_UNTIMED_RECORDS,
    TRACKER_UNMATCHED_RECORDS,
    TRACKER_LAUNCHES_WITHOUT_RECORDS,
    TRACKER_RECORDS_OUTSIDE_BUSY_TIME,
    TRACKER_COUNTS,
};

/* Collectors leave its members alone. */
struct libprof_tracker {
    struct libprof_tracker *next;
    struct libprof_tracker_options options;
    struct correlation *calls;
    struct count counts[TRACKER_COUNTS];

    /* Guards the rest. Never held across a call of the API's, which has locks of its own. */
    pthread_mutex_t lock;
    struct tracker_results {
        struct work_site_cache *sites;
        struct tracked_device {
            struct busy_time *busy;
            struct clock_lead lead;
        } devices[TRACKER_MAX_DEVICES];
        uint64_t launches_seen;
        bool has_work_timed_apart, is_closed;
    } results;
};

/* The services new_tracker, for options that are whole, and publish. */
struct libprof_tracker *tracker_new(const struct libprof_tracker_options *options);
void tracker_publish(struct libprof_tracker *tracker);

void tracker_publish_counts(struct libprof_tracker *tracker);

/* For a new recording. The work of calls that came before it is passed over. */
void tracker_restart(struct libprof_tracker *tracker);

bool tracker_exists_for(const struct libprof_collector *collector);

/* After the collector's flush. Its trackers take no more work, and count the launches whose work never came. */
void tracker_close_those_of(const struct libprof_collector *collector);

/* In a forked child, where every tracker begins afresh. Async-safe. */
void tracker_after_fork(void);

#endif
