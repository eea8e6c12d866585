/* Events that only PAPI knows: its presets, and each processor's native events. Isolated, and not async-safe. */
#ifndef LIBPROF_PAPI_LIBRARY_H
#define LIBPROF_PAPI_LIBRARY_H

#include "collectors/papi/descriptors.h"

/* One thread's event set. Zeroed, it is closed. */
struct papi_set {
    bool is_open, is_broken;
    int handle;
    uint64_t highest[MAX_EVENTS]; /* of its readings: PAPI's estimates can fall */
    size_t descriptor_count;
    struct descriptor descriptors[2 * MAX_EVENTS];
};

/* At start-up, before any event is added: one set will count for all threads, in place of each thread's own. */
void papi_library_include_new_threads(void);
/* Opens that set, once the events are added. */
void papi_library_open_for_process(void);
/* False if there is no event, or PAPI could count the first only for each thread. */
bool papi_library_is_process_wide(void);

/* At start-up. Adds an event to those that every thread counts, loading PAPI (`chosen`, unless NULL) on first use.
 * `name` must stay valid. Returns NULL, or why it cannot be counted; that text lasts until the next call. */
const char *papi_library_add(const char *name, const char *chosen);
size_t papi_library_count(void);
const char *papi_library_event(size_t index);
/* Whether the events did not fit the processor together, so that their values are estimates. */
bool papi_library_takes_turns(void);

/* NULL unless PAPI is loaded. */
const char *papi_library_path(void);

/* Each returns 0 or a negative errno. Start opens the set if need be; the values are as in collector.h. */
int papi_library_start(struct papi_set *set, uint64_t *values);
int papi_library_stop(struct papi_set *set, uint64_t *values);

/* On the set's own thread. */
void papi_library_close(struct papi_set *set);

/* Stopping an inherited set would freeze the parent's counters, so the child starts PAPI afresh instead. */
void papi_library_after_fork(void);

#endif
