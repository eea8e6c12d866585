#include "preload/hooks/arrivals.h"

#include "preload/hooks/coverage.h"
#include "preload/hooks/patch_watch.h"
#include "preload/hooks/python/entry.h"
#include "preload/hooks/torch_preset.h"
#include "preload/loader/address_sort.h"
#include "preload/loader/loader_locks.h"
#include "preload/loader/object_table.h"
#include "preload/process/debug.h"
#include "preload/process/process.h"
#include "preload/python/interpreter.h"
#include "preload/stacks/mixed/registered_code.h"
#include "preload/stacks/sampler.h"
#include "preload/store/facts.h"
#include "preload/store/messages.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

/* What has been done to an object of the loader's table. */
struct progress {
    uint64_t id, serial;
    uintptr_t start;
    bool is_searched, has_announced;
    struct patches patches;
};

struct candidate {
    uintptr_t serial; /* to sort by */
    struct loaded_object loaded;
};

struct gathering {
    uint64_t after_serial;
    const void *announcer;
    ARRAY_OF(struct candidate) candidates;
};

/* By id. It moves only under the process's lock, since the exit handler reads it without the loader's. */
static ARRAY_OF(struct progress) progress;
static struct object_counts seen;
static uint64_t settled_serial; /* every object up to it has been searched */
static bool announcements_work;

static bool holds(const struct loaded_object *loaded, uintptr_t address)
{
    return object_segment_at(&loaded->object, address, 1, 0) != NULL;
}

static bool is_of_program(const struct loaded_object *loaded)
{
    return !holds(loaded, getauxval(AT_SYSINFO_EHDR)) && !holds(loaded, (uintptr_t)&progress) &&
           strncmp(loaded->object.name, "libZydis.so", strlen("libZydis.so")) != 0 &&
           strcmp(loaded->object.name, "libprof-events.so") != 0 &&
           strcmp(loaded->object.name, "libprof-opencl.so") != 0 && strcmp(loaded->object.name, "libprof-itt.so") != 0;
}

static void gather_one(const struct loaded_object *loaded, void *context)
{
    struct gathering *gathering = context;
    bool is_wanted = loaded->serial > gathering->after_serial || holds(loaded, (uintptr_t)gathering->announcer);
    struct candidate *place = is_wanted && is_of_program(loaded) ? ARRAY_APPEND(&gathering->candidates) : NULL;
    if (place)
        *place = (struct candidate){loaded->serial, *loaded};
}

/* Leaves the candidates in the order of loading. Free them either way. */
static bool gather(struct gathering *gathering, struct object_counts *counts)
{
    unsigned failures = memory_failures();
    int error = object_table_visit(counts, gather_one, gathering);
    if (gathering->candidates.count > 1)
        address_sort((uintptr_t *)gathering->candidates.items, gathering->candidates.count,
                     sizeof(struct candidate) / sizeof(uintptr_t));
    if (memory_failures() == failures)
        return !error;
    messages_warn(WARNING_MEMORY, "some libraries may not be wrapped: out of memory");
    return false;
}

static int compare_id(const void *id, const void *entry)
{
    uint64_t wanted = *(const uint64_t *)id, found = ((const struct progress *)entry)->id;
    return (wanted > found) - (wanted < found);
}

static struct progress *find_progress(uint64_t id)
{
    return progress.count ? bsearch(&id, progress.items, progress.count, sizeof *progress.items, compare_id) : NULL;
}

static struct progress *add_progress(const struct loaded_object *loaded)
{
    process_lock();
    struct progress *added = ARRAY_APPEND(&progress);
    if (added)
        *added = (struct progress){.id = loaded->id, .serial = loaded->serial, .start = loaded->start};
    process_unlock();
    return added;
}

static void forget_unloaded(void)
{
    size_t kept = 0;
    process_lock();
    for (struct progress *entry = progress.items; entry < progress.items + progress.count; entry++) {
        struct loaded_object loaded;
        if (object_table_find(entry->start, &loaded) && loaded.id == entry->id) {
            progress.items[kept++] = *entry;
            continue;
        }
        patch_watch_remove(entry->id);
        patches_release(&entry->patches);
    }
    progress.count = kept;
    process_unlock();
}

/* It has lost its mark and all of its patches, or has none and announces itself a second time. */
static bool was_loaded_again(const struct progress *entry, const struct loaded_object *loaded, bool is_announcer)
{
    if (!entry->patches.trampolines)
        return entry->has_announced && is_announcer;
    return entry->serial != loaded->serial && !patches_remain(&entry->patches, &loaded->object);
}

static struct progress *progress_of(const struct loaded_object *loaded, bool is_announcer)
{
    struct progress *entry = find_progress(loaded->id) ?: add_progress(loaded);
    if (!entry)
        return NULL;
    if (was_loaded_again(entry, loaded, is_announcer)) {
        DEBUG_LOG(DEBUG_HOOKS, "%s was opened again at its old address", loaded->object.name);
        patch_watch_remove(entry->id);
        if (entry->patches.mark || (entry->has_announced && is_announcer))
            patches_release(&entry->patches);
        else
            patches_abandon(&entry->patches);
        entry->is_searched = entry->has_announced = false;
    }
    if (entry->serial != loaded->serial)
        patch_watch_confirm(loaded);
    entry->serial = loaded->serial;
    entry->has_announced |= is_announcer;
    return entry;
}

static void leave_for_later(const struct loaded_object *loaded)
{
    if (settled_serial >= loaded->serial)
        settled_serial = loaded->serial - 1;
}

/* Returns whether any was searched. */
static bool wrap_candidates(const struct gathering *gathering, enum arrival arrival)
{
    bool has_searched = false;
    for (size_t i = 0; i < gathering->candidates.count; i++) {
        const struct loaded_object *loaded = &gathering->candidates.items[i].loaded;
        bool is_announcer = holds(loaded, (uintptr_t)gathering->announcer);
        struct progress *entry = progress_of(loaded, is_announcer);
        if (!entry) {
            messages_warn(WARNING_MEMORY, "no function of %s or of later libraries is wrapped: out of memory",
                          loaded->object.name);
            leave_for_later(loaded);
            break;
        }
        if (entry->is_searched)
            continue;
        bool will_announce = announcements_work && object_announces_itself(&loaded->object);
        if (will_announce && arrival == ARRIVED_UNNOTICED) {
            DEBUG_LOG(DEBUG_HOOKS, "%s is left until it announces itself", loaded->object.name);
            leave_for_later(loaded);
            continue;
        }
        if (will_announce)
            arrival = ARRIVED_IN_TIME;
        entry->is_searched = has_searched = true;
        python_entry_notice(python_interpreter_notice(loaded));
        if (arrival != ARRIVED_UNNOTICED)
            torch_preset_offer(&loaded->object);
        if (sampler_is_on)
            registered_code_notice(loaded);
        wrap_object(&loaded->object, arrival, &entry->patches);
        patch_watch_add(loaded, &entry->patches);
    }
    return has_searched;
}

void arrivals_wrap(enum arrival arrival, const void *announcer)
{
    struct gathering gathering = {.after_serial = settled_serial, .announcer = announcer};
    struct object_counts counts;
    /* In any other locale fnmatch may call malloc, and a pattern would mean something else than at start-up. */
    locale_t programs_locale = uselocale(newlocale(LC_ALL_MASK, "C", NULL));
    if (gather(&gathering, &counts)) {
        /* With -pg the executable has a __gmon_start__ of its own, and then only this library's _init calls ours. */
        struct loaded_object caller;
        announcements_work |= object_table_find((uintptr_t)announcer, &caller) && !holds(&caller, (uintptr_t)&progress);
        if (counts.unloads != seen.unloads)
            forget_unloaded();
        seen = counts;
        settled_serial = counts.latest_serial;
        if (wrap_candidates(&gathering, arrival))
            coverage_publish();
    }
    memory_free(gathering.candidates.items);
    uselocale(programs_locale);
}

bool arrivals_are_waiting(uint64_t latest_serial)
{
    return latest_serial != seen.latest_serial;
}

static void note_if_missed(const struct loaded_object *loaded, void *unused)
{
    (void)unused;
    process_lock();
    const struct progress *entry = find_progress(loaded->id);
    bool is_searched = entry && entry->is_searched && !was_loaded_again(entry, loaded, false);
    process_unlock();
    if (is_searched || !is_of_program(loaded) || !selection_concerns(&loaded->object))
        return;
    if (!announcements_work || !object_announces_itself(&loaded->object))
        facts_late(loaded->object.name, "it was opened without notice and never searched for functions");
}

void arrivals_note_missed(void)
{
    object_table_visit(NULL, note_if_missed, NULL);
}

size_t arrivals_list(const char *only_path)
{
    struct gathering gathering = {0};
    bool is_loaded = false;
    size_t listed = 0, count = gather(&gathering, NULL) ? gathering.candidates.count : 0;
    for (size_t i = 0; i < count; i++) {
        const struct object *object = &gathering.candidates.items[i].loaded.object;
        if (!*only_path || strcmp(strchr(only_path, '/') ? object->path : object->name, only_path) == 0) {
            listed += wrap_list_object(object);
            is_loaded = true;
        }
    }
    memory_free(gathering.candidates.items);
    return is_loaded || !strchr(only_path, '/') ? listed : wrap_list_file(only_path);
}

static void unwrap(const struct loaded_object *loaded, void *unused)
{
    (void)unused;
    struct progress *entry = find_progress(loaded->id);
    if (!entry)
        return;
    patch_watch_remove(entry->id);
    const char *refusal = patches_revert(&entry->patches, &loaded->object);
    if (refusal)
        messages_warn(WARNING_COVERAGE, "%s stays wrapped: %s", loaded->object.name, refusal);
    else
        entry->is_searched = false;
}

void arrivals_unwrap(void)
{
    object_table_visit(NULL, unwrap, NULL);
    settled_serial = 0;
}

/* Nothing in memory need show them yet: an object that ends with its page has no room for a mark. */
void arrivals_visit_held_patches(void (*visit)(const struct patches *patches, void *context), void *context)
{
    for (size_t i = 0; i < progress.count; i++)
        visit(&progress.items[i].patches, context);
}

/* A forked child's table may be stale, and then only the mark shows that the object can be read. */
static bool find_patched(const struct progress *entry, struct loaded_object *loaded)
{
    if (!object_table_find(entry->start, loaded) || loaded->id != entry->id)
        return false;
    return loader_list_is_free() ? patches_remain(&entry->patches, &loaded->object)
                                 : patches_mark_remains(&entry->patches);
}

void arrivals_visit_patches(void (*visit)(struct patches *patches, const struct object *object, void *context),
                            void *context)
{
    for (size_t i = 0; i < progress.count; i++) {
        struct loaded_object loaded;
        if (progress.items[i].patches.edits.count && find_patched(&progress.items[i], &loaded))
            visit(&progress.items[i].patches, &loaded.object, context);
    }
}

int arrivals_drop_unloaded(void)
{
    int error = object_table_refresh(NULL);
    for (size_t i = 0; !error && i < progress.count; i++) {
        struct progress *entry = &progress.items[i];
        struct loaded_object loaded;
        if (entry->patches.mark && !find_patched(entry, &loaded)) {
            patch_watch_remove(entry->id);
            patches_release(&entry->patches);
        }
    }
    return error;
}

void arrivals_forget_all(void)
{
    process_lock();
    while (progress.count) {
        struct progress *entry = &progress.items[--progress.count];
        patch_watch_remove(entry->id);
        patches_abandon(&entry->patches);
    }
    settled_serial = 0;
    process_unlock();
}
