#include "preload/frames/timeline.h"

#include "preload/process/process.h"
#include "preload/process/spent.h"
#include "preload/store/messages.h"
#include "preload/store/store.h"
#include "report/base/memory.h"

enum { PROBES = 64 };

/* A thread that has no record has this one, which is never written because it looks full. */
static struct capture_events no_record = {.count = CAPTURE_EVENTS_PER_RECORD};

static struct capture_events **ring;
static uint32_t most_records, record_count;
static uint64_t next_reused;

void timeline_init(size_t bytes)
{
    most_records = (uint32_t)(bytes / sizeof no_record);
    ring = NULL;
    if (most_records && !(ring = spent_note_memory(memory_alloc_array(most_records, sizeof(void *)))))
        messages_warn(WARNING_MEMORY, "there is no timeline: out of memory");
}

static void add_record(void *result)
{
    process_lock();
    bool is_wanted = record_count < most_records && this_thread.epoch == process_page.epoch;
    struct capture_events *record = is_wanted ? store_reserve(sizeof *record) : NULL;
    if (record) {
        record->is_in_use = true;
        capture_publish(record, RECORD_EVENTS);
        ring[record_count] = *(struct capture_events **)result = record;
        __atomic_store_n(&record_count, record_count + 1, __ATOMIC_RELEASE);
    } else if (is_wanted) {
        most_records = record_count;
    }
    process_unlock();
}

static void count_dropped(uint64_t count, uint64_t until_ticks)
{
    uint64_t known = __atomic_load_n(&capture_header->dropped_until_ticks, __ATOMIC_RELAXED);
    while (known < until_ticks && !__atomic_compare_exchange_n(&capture_header->dropped_until_ticks, &known,
                                                               until_ticks, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
    __atomic_fetch_add(&capture_header->dropped_events, count, __ATOMIC_RELAXED);
}

/* Passes over records that idle threads hold, since their owners may write to them at any moment. */
static struct capture_events *reuse_oldest(void)
{
    uint32_t count = __atomic_load_n(&record_count, __ATOMIC_ACQUIRE);
    for (unsigned probe = 0; count && probe < PROBES; probe++) {
        struct capture_events *record = ring[__atomic_fetch_add(&next_reused, 1, __ATOMIC_RELAXED) % count];
        if (__atomic_exchange_n(&record->is_in_use, true, __ATOMIC_ACQUIRE))
            continue;
        count_dropped(record->count, record->last_ticks);
        record->count = 0;
        return record;
    }
    return NULL;
}

void timeline_release(struct thread *thread)
{
    if (thread->events && thread->events != &no_record) {
        struct capture_events *held = thread->events;
        thread->events = &no_record;
        __atomic_store_n(&held->is_in_use, false, __ATOMIC_RELEASE);
    }
}

__attribute__((noinline)) static bool take_record(struct thread *thread, uint64_t now)
{
    struct capture_events *record = NULL;
    timeline_release(thread);
    if (record_count < most_records)
        isolate(add_record, &record);
    if (!record && !(record = reuse_oldest())) {
        count_dropped(1, now);
        return false;
    }
    record->tid = thread->stored->tid;
    thread->events = record;
    return true;
}

void timeline_add(struct thread *thread, const struct capture_event *event, uint64_t now)
{
    if (UNLIKELY(thread->events->count >= CAPTURE_EVENTS_PER_RECORD) && !take_record(thread, now))
        return;
    struct capture_events *record = thread->events;
    record->events[record->count] = *event;
    record->last_ticks = now;
    __atomic_store_n(&record->count, record->count + 1, __ATOMIC_RELEASE);
}

void timeline_add_call(struct thread *thread, const struct call_node *node, uint64_t now, uint64_t ticks)
{
    timeline_add(thread, &(struct capture_event){now - ticks, ticks, node->stored.id, thread->correlation, 0, 0}, now);
}

void timeline_rewind(struct thread *thread)
{
    if (thread->events && thread->events != &no_record)
        thread->events->count = 0;
}

void timeline_attach(struct thread *thread)
{
    timeline_release(thread);
    thread->events = ring ? &no_record : NULL;
}

void timeline_leave_capture(void)
{
    record_count = 0;
}
