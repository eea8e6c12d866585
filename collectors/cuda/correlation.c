#include "collectors/cuda/correlation.h"

#include "collectors/cuda/cuda.h"

enum { SLOTS = 1 << 18 };

/* An entry is one word, so that a reader never sees half of one: the id, this flag, and the position. */
#define AWAITS_RECORD (1ULL << 31)

static uint64_t *entries;
static uint64_t launches_seen;

bool correlation_init(void)
{
    entries = cuda_services->allocate(SLOTS * sizeof *entries);
    return entries != NULL;
}

void correlation_note(uint32_t id, libprof_position cause, bool is_launch)
{
    __atomic_store_n(&entries[id % SLOTS], (uint64_t)id << 32 | (is_launch ? AWAITS_RECORD : 0) | cause,
                     __ATOMIC_RELEASE);
}

bool correlation_find(uint32_t id, libprof_position *cause)
{
    uint64_t entry = __atomic_load_n(&entries[id % SLOTS], __ATOMIC_ACQUIRE);
    if (id == 0 || entry >> 32 != id)
        return false;
    *cause = (libprof_position)(entry & (AWAITS_RECORD - 1));
    if (entry & AWAITS_RECORD && __atomic_compare_exchange_n(&entries[id % SLOTS], &entry, entry & ~AWAITS_RECORD,
                                                             false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        __atomic_fetch_add(&launches_seen, 1, __ATOMIC_RELAXED);
    return true;
}

uint64_t correlation_launches_seen(void)
{
    return __atomic_load_n(&launches_seen, __ATOMIC_RELAXED);
}
