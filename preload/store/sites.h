/* The names of everything that can be recorded. Sites live in private memory for as long as the process, so they
 * outlast a fork; each is copied into the capture when it is first called. */
#ifndef LIBPROF_SITES_H
#define LIBPROF_SITES_H

#include "preload/process/isolation.h"
#include "report/base/hash.h"
#include "report/format/capture_layout.h"
#include "report/format/recording_limits.h"

#include <stddef.h>

/* What sites share apart from their names: a library, an NVTX domain, a device. */
struct site_traits {
    enum capture_kind kind;
    const char *object;
    const char *category;                /* may be NULL */
    const struct libprof_device *device; /* NULL for the host */
    unsigned roles;                      /* enum row_role */
    enum precision precision;
    bool is_announced; /* a runtime reports these functions by name, so settings choose them as they do ranges */
};

struct site_group {
    struct site_group *next;
    struct site_traits traits;
    struct libprof_site *other_names; /* takes the names that are past the limit */
};

/* What a call of a site does to the recording window. */
enum window_role { WINDOW_FOLLOWS, WINDOW_HOLDS, WINDOW_STARTS, WINDOW_STOPS, WINDOW_IGNORES };

/* Rows of their own for some of a site's calls: its first ones, or those that compute in one precision. */
enum site_variant { VARIANT_WARM_UP, VARIANT_F64 = PRECISION_F64, VARIANT_F32, VARIANT_F16, VARIANT_COUNT };
_Static_assert((int)VARIANT_COUNT == PRECISION_COUNT, "each precision is a variant");

struct libprof_site {
    uint32_t id;
    bool may_hold_libc_locks; /* may be called with the allocator's or libc's locks held */
    bool was_wrapped;         /* in this recording; or if it is announced, compared with the ! patterns */
    bool is_excluded;         /* by one of those */
    const struct site_group *group;
    const struct libprof_site *base; /* what this is a sub-row of, or NULL */
    enum capture_sub_row sub_row;
    uint16_t sub_row_counts[SUB_ROW_COUNT];
    const char *name; /* or a sub-row's text */
    const char *signature;
    const struct location *location; /* of a SUB_ROW_STACK */
    struct capture_function *stored;
    uint64_t stored_epoch;
    enum window_role window_role;
    bool begins_step;
    uint64_t first_calls[2]; /* counted only through the warm-up */
    const struct libprof_site *variants[VARIANT_COUNT];
};

struct site_entry {
    const void *owner; /* the group; for a sub-row, its count in the base */
    struct libprof_site *site;
    char key[];
};

/* Open addressing, at most half full. A replaced table is never freed, so readers need no lock. */
struct site_table {
    uint32_t mask;
    const struct site_entry *entries[];
};

extern struct site_table *site_table HIDDEN;
extern bool sites_are_full HIDDEN;
extern uint32_t sites_argument_groups HIDDEN;

static inline bool sites_entry_is(const struct site_entry *entry, const void *owner, const char *key)
{
    size_t same = 0;
    while (key[same] && key[same] == entry->key[same])
        same++;
    return key[same] == entry->key[same] && entry->owner == owner;
}

static inline const struct site_entry *sites_find_entry(const void *owner, const char *key)
{
    const struct site_table *table = __atomic_load_n(&site_table, __ATOMIC_ACQUIRE);
    if (!table)
        return NULL;
    for (uint32_t index = hash_text((uintptr_t)owner, key);; index++) {
        const struct site_entry *entry = __atomic_load_n(&table->entries[index & table->mask], __ATOMIC_ACQUIRE);
        if (!entry || sites_entry_is(entry, owner, key))
            return entry;
    }
}

/* Hook code. Returns the site that `key` was interned as, or NULL. */
static inline struct libprof_site *sites_find(const void *owner, const char *key)
{
    const struct site_entry *entry = sites_find_entry(owner, key);
    return entry ? entry->site : NULL;
}

struct sub_row_request {
    const struct libprof_site *base;
    enum capture_sub_row sub_row;
    const char *text;
    const struct libprof_site *site;
};

/* Isolated. sites_sub_row(), for a sub_row_request. */
void sites_answer(void *request);

/* Hook code. Whether further groups of arguments would be past a limit. */
static inline bool sites_groups_are_full(const struct libprof_site *base, enum capture_sub_row sub_row)
{
    return (sub_row == SUB_ROW_GROUP || sub_row == SUB_ROW_ARGUMENTS) &&
           (sites_argument_groups >= LIMIT_ARGUMENT_GROUPS || base->sub_row_counts[sub_row] >= LIMIT_GROUPS_OF_ONE_ROW);
}

/* Hook code. As sites_sub_row(), which it enters only for a new one. */
static inline const struct libprof_site *sites_find_or_add_sub_row(const struct libprof_site *base,
                                                                   enum capture_sub_row sub_row, const char *text)
{
    const struct libprof_site *site = sites_find(&base->sub_row_counts[sub_row], text);
    if (!site && sites_groups_are_full(base, sub_row))
        site = sites_find(&base->sub_row_counts[sub_row], CAPTURE_OTHER_GROUP);
    if (site)
        return site;
    struct sub_row_request request = {base, sub_row, text, NULL};
    isolate(sites_answer, &request);
    return request.site;
}

struct variant_request {
    const struct libprof_site *site;
    enum site_variant variant;
};

/* Isolated. Adds the variant that a variant_request names. */
void sites_add_variant(void *request);

/* Hook code. Returns NULL without memory. */
static inline const struct libprof_site *sites_variant(const struct libprof_site *site, enum site_variant variant)
{
    if (!__atomic_load_n(&site->variants[variant], __ATOMIC_ACQUIRE))
        isolate(sites_add_variant, &(struct variant_request){site, variant});
    return __atomic_load_n(&site->variants[variant], __ATOMIC_ACQUIRE);
}

/* The rest is isolated. Each finds or adds, and returns NULL only without memory. */

struct site_group *sites_group(const struct site_traits *traits);

/* Names of functions and kernels are demangled, and symbols that come out the same are one site. */
struct libprof_site *sites_intern(const struct site_group *group, const char *key);

/* The site of `name`, which `key` finds from now on. */
struct libprof_site *sites_intern_alias(const struct site_group *group, const char *key, const char *name);

/* For a C++ function whose row has not just the name of its symbol. */
struct libprof_site *sites_intern_as(const struct site_group *group, const char *name, const char *signature);

/* `text` is as enum capture_sub_row says. Past the limits, all further groups of arguments are one. */
struct libprof_site *sites_sub_row(const struct libprof_site *base, enum capture_sub_row sub_row, const char *text);

/* Under the lock. */

/* Always adds, so the caller must remember it. */
struct libprof_site *sites_add_stack(const struct libprof_site *base, const struct location *location);
struct capture_function *sites_store(const struct libprof_site *site);
void sites_leave_capture(void);

/* Before each recording, and so before any site is made. `give_roles` sets `window_role` and `begins_step`. */
void sites_begin_recording(void (*give_roles)(struct libprof_site *site, const char *name));

#endif
