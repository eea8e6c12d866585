#include "collectors/device/correlation.h"

/* Calls that libprof does not follow take ids too. With a prime number of sets, any stride of ids uses them all. */
enum { SETS = 65521, WAYS = 4, FLAG_SHIFT = 30 };

#define LOAD(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)

struct entry {
    uint64_t word; /* the id, the flags and the position, so that a reader never sees half of them */
    uint64_t start_ticks, end_ticks;
};

struct correlation {
    struct entry entries[SETS * WAYS];
    /* For each entry, the id that was last found there. The readers' own, so that they never write to the callers'. */
    uint32_t found_ids[SETS * WAYS];
};

struct correlation *correlation_new(const struct libprof_services *services)
{
    return services->allocate(sizeof(struct correlation));
}

static struct entry *set_of(struct correlation *table, uint32_t id)
{
    return &table->entries[(size_t)(id % SETS) * WAYS];
}

static uint32_t id_in(uint64_t word)
{
    return (uint32_t)(word >> 32);
}

void correlation_begin(struct correlation *table, uint32_t id, libprof_position cause, unsigned flags,
                       uint64_t start_ticks)
{
    struct entry *set = set_of(table, id), *oldest = set;
    uint32_t greatest_age = 0;
    for (struct entry *entry = set; entry < set + WAYS; entry++) {
        uint64_t word = LOAD(&entry->word);
        uint32_t age = word && id_in(word) != id ? id - id_in(word) : UINT32_MAX;
        if (age > greatest_age) {
            greatest_age = age;
            oldest = entry;
        }
    }
    STORE(&oldest->word, 0);
    STORE(&oldest->start_ticks, start_ticks);
    STORE(&oldest->end_ticks, 0);
    STORE(&oldest->word, (uint64_t)id << 32 | (uint64_t)flags << FLAG_SHIFT | cause);
}

static struct entry *entry_of(struct correlation *table, uint32_t id, uint64_t *word)
{
    struct entry *set = set_of(table, id);
    for (struct entry *entry = set; id && entry < set + WAYS; entry++) {
        if (id_in(*word = LOAD(&entry->word)) == id)
            return entry;
    }
    return NULL;
}

void correlation_end(struct correlation *table, uint32_t id, uint64_t end_ticks)
{
    uint64_t word;
    struct entry *entry = entry_of(table, id, &word);
    if (entry)
        STORE(&entry->end_ticks, end_ticks);
}

/* Only the first record of a launch finds CORRELATION_AWAITS_RECORD. */
bool correlation_find(struct correlation *table, uint32_t id, struct correlated_call *call)
{
    uint64_t word;
    struct entry *entry = entry_of(table, id, &word);
    if (!entry)
        return false;
    *call = (struct correlated_call){.start_ticks = LOAD(&entry->start_ticks), .end_ticks = LOAD(&entry->end_ticks)};
    word = LOAD(&entry->word);
    if (id_in(word) != id)
        return false;
    uint32_t *found_id = &table->found_ids[entry - table->entries];
    call->cause = (libprof_position)(word % (1U << FLAG_SHIFT));
    call->flags = (uint32_t)word >> FLAG_SHIFT & ~(*found_id == id ? CORRELATION_AWAITS_RECORD : 0U);
    *found_id = id;
    return true;
}

void correlation_prefetch(struct correlation *table, uint32_t id)
{
    __builtin_prefetch(set_of(table, id));
    __builtin_prefetch(set_of(table, id) + WAYS - 1);
}

void correlation_forget(struct correlation *table)
{
    for (struct entry *entry = table->entries; entry < table->entries + SETS * WAYS; entry++) {
        uint64_t word = LOAD(&entry->word), forgotten = (uint64_t)id_in(word) << 32 | CORRELATION_OF_EARLIER_RECORDING;
        if (word)
            __atomic_compare_exchange_n(&entry->word, &word, forgotten, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    }
}
