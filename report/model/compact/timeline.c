#include "report/model/compact/timeline.h"

/* Of one row on one thread. */
struct extremes {
    const struct profile_event *earliest, *longest;
};

struct thinning {
    ARRAY_OF(struct extremes) all;
    struct map ids;
    size_t *latest_of_row; /* an id. A thread's events come in runs, so this spares most searches */
};

static struct extremes *extremes_for(struct thinning *thinning, const struct profile_event *event)
{
    size_t *id = &thinning->latest_of_row[event->row];
    struct extremes *extremes = *id ? &thinning->all.items[*id - 1] : NULL;
    if (extremes && extremes->earliest->process == event->process && extremes->earliest->thread == event->thread)
        return extremes;
    const struct map_key *key = NUMBER_KEY(event->row, event->process, (uint64_t)event->thread);
    if ((*id = map_get(&thinning->ids, key)))
        return &thinning->all.items[*id - 1];
    if (!(extremes = ARRAY_APPEND(&thinning->all)))
        return NULL;
    extremes->earliest = event;
    *id = thinning->all.count;
    map_set(&thinning->ids, key, *id);
    return extremes;
}

static bool find_extremes(struct thinning *thinning, const struct profile *profile)
{
    ARRAY_EACH(event, profile->events) {
        struct extremes *extremes = extremes_for(thinning, event);
        if (!extremes)
            return false;
        if (event->start_ns < extremes->earliest->start_ns)
            extremes->earliest = event;
        if (!event->is_open && (!extremes->longest || event->duration_ns > extremes->longest->duration_ns))
            extremes->longest = event;
    }
    return true;
}

void timeline_thin(struct profile *profile)
{
    if (!profile->events.count)
        return;
    struct profile_event *events = profile->events.items;
    struct thinning thinning = {.latest_of_row = memory_alloc_array(profile->rows.count, sizeof(size_t))};
    bool *is_kept = memory_alloc(profile->events.count);
    if (is_kept && thinning.latest_of_row && find_extremes(&thinning, profile)) {
        ARRAY_EACH(extremes, thinning.all) {
            is_kept[extremes->earliest - events] = true;
            if (extremes->longest)
                is_kept[extremes->longest - events] = true;
        }
        size_t kept = 0;
        for (size_t i = 0; i < profile->events.count; i++) {
            if (is_kept[i])
                events[kept++] = events[i];
        }
        profile->thinned_events += profile->events.count - kept;
        profile->events.count = kept;
    }
    memory_free(is_kept);
    memory_free(thinning.latest_of_row);
    memory_free(thinning.all.items);
    map_free(&thinning.ids);
}
