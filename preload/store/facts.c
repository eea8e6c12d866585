#include "preload/store/facts.h"

#include "preload/process/process.h"
#include "preload/store/capture.h"
#include "report/base/hash.h"
#include "report/base/memory.h"

#include <stdio.h>
#include <string.h>

enum { BUCKETS = 512, EARLY_FACTS = 4 * BUCKETS, LATE_BUCKETS = 1 << 17 };

struct fact {
    struct fact *next, *next_in_bucket;
    enum capture_fact_kind kind;
    bool is_inherited;
    uint64_t number;
    char *key; /* followed by the detail and the extra */
    struct capture_fact *stored;
};

static struct fact *first, **end = &first, *buckets[BUCKETS];
/* For all after the early ones, as with a long functions file. Most processes never pay for its pages. */
static struct fact **late_buckets;
static size_t fact_count;
static bool incomplete;

static const char *next_text(const char *text)
{
    return text + strlen(text) + 1;
}

static void store(struct fact *fact)
{
    size_t size = (size_t)(next_text(next_text(next_text(fact->key))) - fact->key);
    fact->stored = capture_is_open() ? capture_reserve(sizeof *fact->stored + size) : NULL;
    incomplete |= capture_is_open() && !fact->stored;
    if (!fact->stored)
        return;
    fact->stored->kind = fact->kind;
    fact->stored->number = fact->number;
    memcpy(fact->stored->text, fact->key, size);
    capture_publish(fact->stored, RECORD_FACT);
}

static struct fact *find_in(struct fact *bucket, enum capture_fact_kind kind, const char *key, const char *detail)
{
    bool detail_is_owner = kind == FACT_SKIPPED || kind == FACT_UNTIMED || kind == FACT_DETAIL || kind == FACT_COUNT ||
                           kind == FACT_DEVICE;
    for (struct fact *fact = bucket; fact; fact = fact->next_in_bucket) {
        if (fact->kind == kind && strcmp(fact->key, key) == 0 &&
            (!detail_is_owner || strcmp(next_text(fact->key), detail) == 0))
            return fact;
    }
    return NULL;
}

static bool says_the_same(const struct fact *fact, const char *detail, const char *extra)
{
    const char *known_detail = next_text(fact->key);
    return fact->kind == FACT_SKIPPED ||
           (strcmp(known_detail, detail) == 0 && strcmp(next_text(known_detail), extra) == 0);
}

static struct fact *find(enum capture_fact_kind kind, const char *key, const char *detail)
{
    uint32_t hash = hash_text(kind, key);
    struct fact *fact = find_in(buckets[hash % BUCKETS], kind, key, detail);
    return fact || !late_buckets ? fact : find_in(late_buckets[hash % LATE_BUCKETS], kind, key, detail);
}

static struct fact **bucket_for_new(enum capture_fact_kind kind, const char *key)
{
    if (++fact_count > EARLY_FACTS && !late_buckets)
        late_buckets = memory_alloc(LATE_BUCKETS * sizeof(void *));
    uint32_t hash = hash_text(kind, key);
    return late_buckets ? &late_buckets[hash % LATE_BUCKETS] : &buckets[hash % BUCKETS];
}

/* `end` lags behind, so that one store puts the fact in the list, whenever a fork comes. */
static void add(struct fact *fact)
{
    struct fact **bucket = bucket_for_new(fact->kind, fact->key);
    fact->next_in_bucket = *bucket;
    while (*end)
        end = &(*end)->next;
    SIGNAL_FENCE();
    *end = fact;
    SIGNAL_FENCE();
    *bucket = fact;
}

static bool set(enum capture_fact_kind kind, const char *key, const char *detail, const char *extra, uint64_t number)
{
    process_lock();
    struct fact *known = find(kind, key, detail);
    if (known && says_the_same(known, detail, extra)) {
        known->number = kind == FACT_COUNT ? known->number + number : number;
        if (known->stored)
            known->stored->number = known->number;
        process_unlock();
        return false;
    }
    char *texts = memory_format("%s%c%s%c%s", key, 0, detail, 0, extra);
    struct fact *fact = known || !texts ? known : memory_alloc(sizeof *fact);
    if (fact && texts) {
        char *replaced = fact->key;
        fact->kind = kind;
        fact->number = number;
        fact->key = texts;
        memory_free(replaced);
        if (!known)
            add(fact);
        store(fact);
    } else {
        incomplete = true;
        memory_free(texts);
    }
    process_unlock();
    return !known;
}

void facts_process_text(const char *key, const char *text)
{
    set(FACT_PROCESS, key, text, "", 0);
}

void facts_process_number(const char *key, uint64_t number)
{
    set(FACT_PROCESS, key, "", "", number);
}

void facts_argument(size_t position, const char *text)
{
    char key[24];
    snprintf(key, sizeof key, "%zu", position);
    set(FACT_ARGUMENT, key, text, "", 0);
}

void facts_setting(const char *variable, const char *value)
{
    set(FACT_SETTING, variable, value, "", 0);
}

void facts_metric(const char *name, const char *unit, const char *combine, uint64_t slot)
{
    set(FACT_METRIC, name, unit, combine, slot);
}

void facts_collector_state(const char *collector, const char *reason)
{
    set(FACT_COLLECTOR, collector, reason ? "unavailable" : "active", reason ? reason : "", 0);
}

void facts_collector_detail(const char *collector, const char *key, const char *text)
{
    set(FACT_DETAIL, key, collector, text, 0);
}

void facts_collector_count(const char *collector, const char *key, const char *warning, uint64_t amount)
{
    set(FACT_COUNT, key, collector, warning ? warning : "", amount);
}

void facts_device_figure(const char *device, const char *key, uint64_t value)
{
    set(FACT_DEVICE, key, device, "", value);
}

void facts_device_model(const char *device, const char *model)
{
    set(FACT_DEVICE_MODEL, device, model, "", 0);
}

void facts_pattern(const char *pattern, const char *message, uint64_t wrapped)
{
    set(FACT_PATTERN, pattern, message, "", wrapped);
}

bool facts_skipped(const char *name, const char *object, const char *reason)
{
    return set(FACT_SKIPPED, name, object, reason, 0);
}

void facts_untimed(const char *name, const char *object, const char *reason)
{
    set(FACT_UNTIMED, name, object, reason, 0);
}

void facts_late(const char *object, const char *reason)
{
    set(FACT_LATE, object, reason, "", 0);
}

bool facts_warning(const char *code, const char *text)
{
    return set(FACT_WARNING, text, code, "", 0);
}

void facts_visit_warnings(void (*visit)(const char *text))
{
    process_lock();
    for (const struct fact *fact = first; fact; fact = fact->next) {
        if (fact->kind == FACT_WARNING)
            visit(fact->key);
    }
    process_unlock();
}

void facts_visit_pattern_messages(void (*visit)(const char *message))
{
    process_lock();
    for (const struct fact *fact = first; fact; fact = fact->next) {
        if (fact->kind == FACT_PATTERN && *next_text(fact->key))
            visit(next_text(fact->key));
    }
    process_unlock();
}

bool facts_has_warning(const char *text)
{
    process_lock();
    bool found = find(FACT_WARNING, text, "") != NULL;
    process_unlock();
    return found;
}

bool facts_are_incomplete(void)
{
    return incomplete;
}

void facts_copy_to_capture(void)
{
    for (struct fact *fact = first; fact; fact = fact->next) {
        /* Devices' figures are the parent's: a forked child cannot use its GPU. */
        if (!fact->stored && !(fact->kind == FACT_DEVICE && fact->is_inherited))
            store(fact);
    }
}

void facts_leave_capture(void)
{
    for (struct fact *fact = first; fact; fact = fact->next) {
        fact->stored = NULL;
        fact->is_inherited = true;
        if (fact->kind == FACT_COUNT)
            fact->number = 0;
    }
}

static bool outlasts_recording(enum capture_fact_kind kind)
{
    return kind == FACT_PROCESS || kind == FACT_ARGUMENT || kind == FACT_METRIC || kind == FACT_COLLECTOR ||
           kind == FACT_DETAIL || kind == FACT_COUNT;
}

void facts_forget_recording(void)
{
    struct fact *rest = first;
    first = NULL;
    end = &first;
    memset(buckets, 0, sizeof buckets);
    memory_free(late_buckets);
    late_buckets = NULL;
    fact_count = 0;
    while (rest) {
        struct fact *fact = rest;
        rest = fact->next;
        fact->next = NULL;
        if (outlasts_recording(fact->kind)) {
            add(fact);
        } else {
            memory_free(fact->key);
            memory_free(fact);
        }
    }
}
