#include "preload/marks/tools/keyed_ranges.h"

#include "preload/marks/ranges.h"

/* A key is in one of the REACH slots from the place of its hash. */
enum { PLACE_BITS = 13, REACH = 64 };
enum { KEY_NONE, KEY_BUSY };

static struct slot {
    uint64_t key, handle;
} slots[(1 << PLACE_BITS) + REACH];

static uint64_t stored_key(uint64_t key)
{
    return key > KEY_BUSY ? key : ~key;
}

/* Returns the slot, busy, in which `key` can be and which held `held`; or NULL. */
static struct slot *claim(uint64_t key, uint64_t held)
{
    struct slot *first = &slots[hash_number(key, PLACE_BITS)];
    for (struct slot *slot = first; slot < first + REACH; slot++) {
        uint64_t expected = held;
        if (__atomic_load_n(&slot->key, __ATOMIC_RELAXED) == held &&
            __atomic_compare_exchange_n(&slot->key, &expected, KEY_BUSY, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return slot;
    }
    return NULL;
}

void keyed_ranges_start(uint64_t key, const struct libprof_site *site)
{
    struct slot *slot = claim(key, KEY_NONE);
    if (!slot) {
        ranges_count_loss(LOSS_UNRECORDED);
        return;
    }
    slot->handle = ranges_start(site);
    __atomic_store_n(&slot->key, stored_key(key), __ATOMIC_RELEASE);
}

void keyed_ranges_end(uint64_t key)
{
    struct slot *slot = claim(key, stored_key(key));
    if (!slot) {
        ranges_count_loss(LOSS_UNMATCHED_END);
        return;
    }
    ranges_end(slot->handle);
    __atomic_store_n(&slot->key, KEY_NONE, __ATOMIC_RELEASE);
}
