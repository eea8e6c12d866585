#include "collectors/device/busy_time.h"

#include "collectors/device/services.h"

#include <string.h>

enum { CAPACITY = 1 << 17, SETTLED_AT_ONCE = CAPACITY / 2 };

struct stretch {
    uint64_t start_ns, end_ns : 63;
    bool is_left_out : 1; /* a moment at which work ran that is not recorded, so the gaps beside it are not idle time */
};

struct gaps {
    uint64_t sum_ns, longest_ns;
    struct stretch last; /* that they lead up to */
};

/* The latest stretches of work, sorted and apart. The array's free part lies between `front` and `back`, where the last
 * one was added: a buffer's records are nearly in order, so the next is seldom far away. */
struct busy_time {
    size_t front, back;
    uint64_t busy_ns;
    struct gaps settled; /* between stretches that had to make room */
    bool has_changed;
    struct stretch stretches[];
};

struct busy_time *busy_time_new(void)
{
    struct busy_time *busy = device_services->allocate(sizeof *busy + CAPACITY * sizeof *busy->stretches);
    if (busy)
        busy_time_forget(busy);
    return busy;
}

static void move_free_part(struct busy_time *busy, uint64_t to_ns)
{
    struct stretch *stretches = busy->stretches;
    while (busy->front > 0 && stretches[busy->front - 1].end_ns >= to_ns)
        stretches[--busy->back] = stretches[--busy->front];
    while (busy->back < CAPACITY && stretches[busy->back].end_ns < to_ns)
        stretches[busy->front++] = stretches[busy->back++];
}

static struct gaps gaps_before(const struct busy_time *busy, size_t count)
{
    uint64_t sum_ns = busy->settled.sum_ns, longest_ns = busy->settled.longest_ns;
    const struct stretch *last = &busy->settled.last;
    for (const struct stretch *stretch = busy->stretches; stretch < busy->stretches + count; last = stretch++) {
        if (!last->end_ns || last->is_left_out || stretch->is_left_out)
            continue;
        uint64_t gap_ns = stretch->start_ns - last->end_ns;
        sum_ns += gap_ns;
        longest_ns = gap_ns > longest_ns ? gap_ns : longest_ns;
    }
    return (struct gaps){sum_ns, longest_ns, *last};
}

static void settle_oldest(struct busy_time *busy)
{
    move_free_part(busy, UINT64_MAX);
    busy->settled = gaps_before(busy, SETTLED_AT_ONCE);
    busy->front -= SETTLED_AT_ONCE;
    memmove(busy->stretches, busy->stretches + SETTLED_AT_ONCE, busy->front * sizeof *busy->stretches);
}

static void insert(struct busy_time *busy, struct stretch added)
{
    move_free_part(busy, added.start_ns);
    while (busy->back < CAPACITY && busy->stretches[busy->back].start_ns <= added.end_ns) {
        struct stretch joined = busy->stretches[busy->back++];
        busy->busy_ns -= joined.end_ns - joined.start_ns;
        added.start_ns = joined.start_ns < added.start_ns ? joined.start_ns : added.start_ns;
        added.end_ns = joined.end_ns > added.end_ns ? joined.end_ns : added.end_ns;
        added.is_left_out &= joined.is_left_out;
    }
    busy->busy_ns += added.end_ns - added.start_ns;
    busy->stretches[busy->front++] = added;
}

static bool add(struct busy_time *busy, struct stretch added)
{
    if (!busy)
        return false;
    if (busy->front == busy->back)
        settle_oldest(busy);
    busy->has_changed |= !added.is_left_out || busy->busy_ns;
    uint64_t settled_ns = busy->settled.last.end_ns;
    bool is_whole = added.start_ns >= settled_ns;
    added.start_ns = is_whole ? added.start_ns : settled_ns;
    if (added.end_ns > settled_ns)
        insert(busy, added);
    return is_whole;
}

bool busy_time_add(struct busy_time *busy, uint64_t start_ns, uint64_t end_ns)
{
    bool comes_last = busy && busy->back == CAPACITY && busy->front > 0 && busy->front < CAPACITY &&
                      start_ns > busy->stretches[busy->front - 1].end_ns;
    if (!comes_last)
        return add(busy, (struct stretch){start_ns, end_ns, false});
    busy->stretches[busy->front++] = (struct stretch){start_ns, end_ns, false};
    busy->busy_ns += end_ns - start_ns;
    return busy->has_changed = true;
}

/* Just inside each end, since recorded work may touch or cover either. */
void busy_time_leave_out(struct busy_time *busy, uint64_t start_ns, uint64_t end_ns)
{
    add(busy, (struct stretch){start_ns + 1, start_ns + 1, true});
    add(busy, (struct stretch){end_ns - 1, end_ns - 1, true});
}

void busy_time_publish(struct busy_time *busy, const struct libprof_device *device)
{
    if (!busy || !busy->has_changed)
        return;
    busy->has_changed = false;
    move_free_part(busy, UINT64_MAX);
    struct gaps gaps = gaps_before(busy, busy->front);
    device_services->set_device_figure(device, "busy_ns", busy->busy_ns);
    device_services->set_device_figure(device, "idle_ns", gaps.sum_ns);
    device_services->set_device_figure(device, "longest_idle_ns", gaps.longest_ns);
}

void busy_time_forget(struct busy_time *busy)
{
    if (busy)
        *busy = (struct busy_time){.back = CAPACITY};
}
