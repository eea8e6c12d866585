#include "collectors/device/correlation.h"

/* Calls that libprof does not follow take ids too. With a prime number of sets, any stride of ids uses them all. */
enum { SETS = 65521, WAYS = 4, FLAG_SHIFT = 30 };

#define LOAD(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)

struct entry {
    uint64_t word; /* the id, the flags and the position, so that a reader never sees half of them */
    uint64_t start_ticks, end_ticks;
};

/* The ways of a set are used in turn. Most calls are still the newest of their set when they are looked for, and those
 * of neighbouring sets lie side by side. */
struct correlation {
    struct entry entries[WAYS][SETS];
    uint8_t newest_ways[SETS];
    /* For each entry, the id that was last found there. The readers' own, so that they never write to the callers'. */
    uint32_t found_ids[WAYS][SETS];
};

struct correlation *correlation_new(const struct libprof_services *services)
{
    return services->allocate(sizeof(struct correlation));
}

static uint32_t id_in(uint64_t word)
{
    return (uint32_t)(word >> 32);
}

static unsigned newest_way(const struct correlation *table, uint32_t set)
{
    return __atomic_load_n(&table->newest_ways[set], __ATOMIC_RELAXED);
}

void correlation_begin(struct correlation *table, uint32_t id, libprof_position cause, unsigned flags,
                       uint64_t start_ticks)
{
    uint32_t set = id % SETS;
    unsigned way = (newest_way(table, set) + 1) % WAYS;
    struct entry *entry = &table->entries[way][set];
    __atomic_store_n(&table->newest_ways[set], way, __ATOMIC_RELAXED);
    STORE(&entry->word, 0);
    STORE(&entry->start_ticks, start_ticks);
    STORE(&entry->end_ticks, 0);
    STORE(&entry->word, (uint64_t)id << 32 | (uint64_t)flags << FLAG_SHIFT | cause);
}

/* The newest that has the id; WAYS if there is none. */
static inline unsigned way_of(struct correlation *table, uint32_t set, uint32_t id)
{
    unsigned newest = newest_way(table, set);
    for (unsigned age = 0; id && age < WAYS; age++) {
        if (id_in(LOAD(&table->entries[(newest - age) % WAYS][set].word)) == id)
            return (newest - age) % WAYS;
    }
    return WAYS;
}

void correlation_end(struct correlation *table, uint32_t id, uint64_t end_ticks)
{
    uint32_t set = id % SETS;
    unsigned way = way_of(table, set, id);
    if (way < WAYS)
        STORE(&table->entries[way][set].end_ticks, end_ticks);
}

/* Only the first record of a launch finds CORRELATION_AWAITS_RECORD. */
bool correlation_find(struct correlation *table, uint32_t id, struct correlated_call *call)
{
    uint32_t set = id % SETS;
    unsigned way = way_of(table, set, id);
    if (way == WAYS)
        return false;
    const struct entry *entry = &table->entries[way][set];
    call->start_ticks = LOAD(&entry->start_ticks);
    call->end_ticks = LOAD(&entry->end_ticks);
    uint64_t word = LOAD(&entry->word);
    if (id_in(word) != id)
        return false;
    uint32_t *found_id = &table->found_ids[way][set];
    call->cause = (libprof_position)(word % (1U << FLAG_SHIFT));
    call->flags = (uint32_t)word >> FLAG_SHIFT & ~(*found_id == id ? CORRELATION_AWAITS_RECORD : 0U);
    *found_id = id;
    return true;
}

static void forget(struct entry *entry)
{
    uint64_t word = LOAD(&entry->word), forgotten = (uint64_t)id_in(word) << 32 | CORRELATION_OF_EARLIER_RECORDING;
    if (word)
        __atomic_compare_exchange_n(&entry->word, &word, forgotten, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

void correlation_forget(struct correlation *table)
{
    for (unsigned way = 0; way < WAYS; way++) {
        for (uint32_t set = 0; set < SETS; set++)
            forget(&table->entries[way][set]);
    }
}
