/* The groups that a thread's calls have lately gone to, by a few numbers that decide the group. Numbers never come to
 * mean another group, so an entry goes only to make room. Hook code. */
#ifndef LIBPROF_RECENT_GROUPS_H
#define LIBPROF_RECENT_GROUPS_H

#include "preload/arguments/bound_rule.h"
#include "preload/process/this_thread.h"
#include "report/base/hash.h"

enum { RECENT_GROUP_BITS = 9, RECENT_GROUP_PROBES = 4 };

struct call_group {
    const struct libprof_site *site;
    struct function_totals *row_totals; /* the thread's, of the row that it is a group of */
};

/* What a rule makes of a call. */
struct call_outcome {
    struct call_group group;
    uint64_t flops, bytes;
    struct call_node *latest_node; /* of the group; or NULL */
};

struct recent_key {
    const void *meaning; /* of the numbers: a rule's list of inputs, or its list of keys */
    const struct libprof_site *row;
    int64_t numbers[RULE_MAX_NUMBERS];
};

struct recent_group {
    struct recent_key key; /* with no meaning if it is empty */
    struct call_outcome outcome;
};

/* Zeroed, it is empty. */
struct recent_groups {
    unsigned replacements;
    struct recent_group entries[(1 << RECENT_GROUP_BITS) + RECENT_GROUP_PROBES - 1];
};

ALWAYS_INLINE struct recent_group *recent_groups_first(struct recent_groups *groups, const struct recent_key *key,
                                                       unsigned count)
{
    uint64_t hash = (uintptr_t)key->row + (uintptr_t)key->meaning;
    for (unsigned i = 0; i < count; i++)
        hash = hash * HASH_MULTIPLIER + (uint64_t)key->numbers[i];
    return &groups->entries[hash_number(hash, RECENT_GROUP_BITS)];
}

/* `count` is how many numbers a key of this meaning has. NULL if there is no entry. */
ALWAYS_INLINE struct call_outcome *recent_groups_find(struct recent_groups *groups, const struct recent_key *key,
                                                      unsigned count)
{
    struct recent_group *entry = recent_groups_first(groups, key, count);
    for (unsigned probe = 0; probe < RECENT_GROUP_PROBES; probe++, entry++) {
        uint64_t differences = ((uintptr_t)entry->key.meaning ^ (uintptr_t)key->meaning) |
                               ((uintptr_t)entry->key.row ^ (uintptr_t)key->row);
        for (unsigned i = 0; i < count; i++)
            differences |= (uint64_t)(entry->key.numbers[i] ^ key->numbers[i]);
        if (LIKELY(!differences))
            return &entry->outcome;
    }
    return NULL;
}

static inline void recent_groups_add(struct recent_groups *groups, const struct recent_key *key, unsigned count,
                                     const struct call_outcome *outcome)
{
    struct recent_group *first = recent_groups_first(groups, key, count), *place = first;
    while (place < first + RECENT_GROUP_PROBES && place->key.meaning)
        place++;
    if (place == first + RECENT_GROUP_PROBES)
        place = first + groups->replacements++ % RECENT_GROUP_PROBES;
    /* A signal handler may jump out of this hook at any point. */
    place->key.meaning = NULL;
    SIGNAL_FENCE();
    place->key.row = key->row;
    for (unsigned i = 0; i < count; i++)
        place->key.numbers[i] = key->numbers[i];
    place->outcome = *outcome;
    SIGNAL_FENCE();
    place->key.meaning = key->meaning;
}

#endif
