#include "collectors/device/clocks.h"

#include "collectors/device/services.h"

#include <pthread.h>

enum { ATTEMPTS = 3, ANCHOR_PERIOD_NS = 1000000000 };

#define TOLERANCE_NS (3600ULL * 1000000000)

/* The tick rate is taken over the last second or two, since NTP changes the pace of the other clocks. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct clocks older, newer;
static uint64_t begun_ns;

/* The tightest of a few tries, since the thread may be preempted between the clocks. */
static struct clocks read_together(bool (*read_api_clock)(uint64_t *ns))
{
    const struct libprof_services *services = device_services;
    struct clocks best = {0};
    uint64_t least_gap = UINT64_MAX;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        uint64_t before = services->ticks(), ns = services->now_ns(), after = services->ticks();
        uint64_t api_ns = ns, later_ns = ns, gap = after - before;
        bool is_read = true;
        if (read_api_clock) {
            is_read = read_api_clock(&api_ns);
            later_ns = services->now_ns();
            gap = services->ticks() - before;
        }
        if (gap < least_gap) {
            least_gap = gap;
            best = (struct clocks){.ticks = before + (after - before) / 2,
                                   .ns = ns,
                                   .api_ahead_ns = api_ns - ns - (later_ns - ns) / 2,
                                   .earliest_ns = begun_ns - TOLERANCE_NS,
                                   .span_ns = is_read ? ns - begun_ns + 2 * TOLERANCE_NS : 0};
        }
    }
    return best;
}

void clocks_init(void)
{
    pthread_mutex_lock(&lock);
    if (!begun_ns) {
        older = newer = read_together(NULL);
        begun_ns = older.ns;
    }
    pthread_mutex_unlock(&lock);
}

void clocks_after_fork(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

struct clocks clocks_read(bool (*read_api_clock)(uint64_t *ns))
{
    struct clocks now = read_together(read_api_clock);
    pthread_mutex_lock(&lock);
    if (now.ns > newer.ns + ANCHOR_PERIOD_NS) {
        older = newer;
        newer = now;
    }
    now.ns_per_tick = now.ticks > older.ticks ? (double)(now.ns - older.ns) / (double)(now.ticks - older.ticks) : 0;
    pthread_mutex_unlock(&lock);
    return now;
}

void clocks_fit(struct clock_lead *lead, const struct clocks *clocks, uint64_t queued, uint64_t start_ticks,
                uint64_t end_ticks)
{
    uint64_t most = queued - clocks_ns_at(clocks, start_ticks), least = queued - clocks_ns_at(clocks, end_ticks);
    if (!lead->is_known || (int64_t)(lead->ns - most) > 0)
        *lead = (struct clock_lead){most, true};
    else if (end_ticks && (int64_t)(least - lead->ns) > 0)
        lead->ns = least;
}
