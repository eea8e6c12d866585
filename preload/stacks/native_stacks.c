#include "preload/stacks/native_stacks.h"

#include "cpu.h"
#include "preload/loader/loader_locks.h"
#include "preload/process/process.h"
#include "preload/stacks/mixed/python_path.h"
#include "preload/store/capture.h"
#include "preload/store/locations.h"
#include "preload/store/messages.h"
#include "report/base/memory.h"
#include "report/format/recording_limits.h"
#include "report/settings/device_apis.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

enum { SLOTS = 2 * LIMIT_NATIVE_STACKS };
enum owner { NO_FILE, PROGRAM, LIBC, DRIVER, LIBPROF };

struct request {
    const struct libprof_site *site;
    struct unwind_cursor cursor;
};

struct walk {
    const struct libprof_site *site;
    const struct unwind_cursor *into_python; /* NULL if the thread runs none */
    size_t depth;
    void *returns[LIMIT_NATIVE_STACK_DEPTH];
    struct place {
        enum owner owner;
        struct loaded_object loaded;
    } places[LIMIT_NATIVE_STACK_DEPTH];
};

static bool is_on;
static pthread_once_t loading = PTHREAD_ONCE_INIT;
static int (*backtrace_into)(void **returns, int size);
static void (*flush_unwind_cache)(void *address_space, uintptr_t low, uintptr_t high);
static void *const *own_address_space;
static uint64_t unloads_seen;

/* Under the lock. */
static size_t stack_count;
static struct slot {
    uint64_t hash;
    const struct libprof_site *sub_row;
} * slots;

void native_stacks_init(bool is_wanted)
{
    is_on = is_wanted;
    if (slots)
        memset(slots, 0, SLOTS * sizeof *slots);
    stack_count = 0;
}

/* Never linked: it exports an _Unwind_* of its own, which would take over the program's exceptions. */
static void load(void)
{
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    if (library) {
        backtrace_into = dlsym(library, "unw_backtrace");
        flush_unwind_cache = dlsym(library, "_U" CPU_ARCHITECTURE "_flush_cache");
        own_address_space = dlsym(library, "_UL" CPU_ARCHITECTURE "_local_addr_space");
    }
    if (!backtrace_into)
        messages_warn(WARNING_SETTING, "LIBPROF_STACKS is off: %s. Install libunwind (libunwind8 on Debian)",
                      dlerror());
    else if (!python_path_init() || !(slots = memory_alloc(SLOTS * sizeof *slots)))
        messages_warn(WARNING_MEMORY, "LIBPROF_STACKS is off: out of memory");
    is_on = slots != NULL;
}

/* After a dlclose, the same addresses can mean other code. */
static uint64_t notice_unloads(void)
{
    struct object_counts counts = {.unloads = __atomic_load_n(&unloads_seen, __ATOMIC_RELAXED)};
    /* libunwind is about to take that lock. */
    loader_note_list_is_free();
    object_table_refresh(&counts);
    bool has_changed = __atomic_exchange_n(&unloads_seen, counts.unloads, __ATOMIC_RELAXED) != counts.unloads;
    if (has_changed && flush_unwind_cache && own_address_space)
        flush_unwind_cache(*own_address_space, 0, 0);
    return counts.unloads;
}

static enum owner owner_of(const struct object *object)
{
    if (object_segment_at(object, (uintptr_t)&is_on, 1, 0))
        return LIBPROF;
    if (device_apis_is_under_calls(object->name) || strncmp(object->name, "libprof-", 8) == 0)
        return DRIVER;
    return strncmp(object->name, "libc.so", 7) == 0 || strncmp(object->name, "libpthread.so", 13) == 0 ? LIBC : PROGRAM;
}

/* A return address may already belong to the next line, or the next function. */
static uintptr_t call_at(const struct walk *walk, size_t index)
{
    return (uintptr_t)walk->returns[index] - 1;
}

/* These objects are on the stack, so they stay loaded. */
static void find_places(struct walk *walk)
{
    for (size_t i = 0; i < walk->depth; i++) {
        struct place *place = &walk->places[i];
        bool is_in_file = object_table_find(call_at(walk, i), &place->loaded) &&
                          object_segment_at(&place->loaded.object, call_at(walk, i), 1, PF_X);
        place->owner = is_in_file ? owner_of(&place->loaded.object) : NO_FILE;
    }
}

static const struct location *add_caller(const struct location *parent, const struct walk *walk, size_t index)
{
    const struct place *place = &walk->places[index];
    if (place->owner == NO_FILE)
        return locations_add(parent, (struct code_place){0});
    const struct mapping *mapping = locations_mapping(&place->loaded);
    uint64_t address = call_at(walk, index) - place->loaded.object.base;
    return mapping ? locations_add(parent, (struct code_place){.mapping = mapping, .address = address}) : NULL;
}

/* Leaves out the driver at one end; at the other, libc's start of a thread, or all from the stub of a wrapped function,
 * which is in the tree already. Returns NULL without memory. */
static const struct libprof_site *add_callers(const struct walk *walk)
{
    const struct place *places = walk->places;
    const struct location *innermost = NULL;
    size_t first = 0, end;
    while (first < walk->depth && places[first].owner >= DRIVER)
        first++;
    for (end = first; end < walk->depth && places[end].owner != LIBPROF;)
        end++;
    if (end == LIMIT_NATIVE_STACK_DEPTH) {
        if (!(innermost = locations_add(NULL, (struct code_place){0})))
            return NULL;
    } else if (end == walk->depth) {
        end -= end >= first + 2 && places[end - 2].owner == LIBC;
        while (end > first && places[end - 1].owner == LIBC)
            end--;
    }
    while (end-- > first) {
        if (!(innermost = add_caller(innermost, walk, end)))
            return NULL;
    }
    return innermost ? sites_add_stack(walk->site, innermost) : walk->site;
}

static struct slot *slot_for(uint64_t hash)
{
    size_t index = hash_number(hash, 32) % SLOTS;
    while (slots[index].sub_row && slots[index].hash != hash)
        index = (index + 1) % SLOTS;
    return &slots[index];
}

static bool is_of_driver(const struct object *object)
{
    return owner_of(object) >= DRIVER;
}

static const struct libprof_site *add_stack(struct walk *walk, uint64_t hash)
{
    const struct location *python_path = NULL;
    if (!walk->into_python)
        find_places(walk);
    else if (!python_path_add(*walk->into_python, is_of_driver, &python_path))
        return NULL;
    process_lock();
    const struct libprof_site *sub_row = slot_for(hash)->sub_row;
    bool is_new = !sub_row;
    if (is_new && walk->into_python)
        sub_row = python_path ? sites_add_stack(walk->site, python_path) : walk->site;
    else if (is_new)
        sub_row = add_callers(walk);
    if (is_new && sub_row && stack_count < LIMIT_NATIVE_STACKS) {
        *slot_for(hash) = (struct slot){hash, sub_row};
        stack_count++;
    }
    process_unlock();
    return sub_row;
}

static void find_sub_row(void *context)
{
    struct request *request = context;
    const struct libprof_site **site = &request->site;
    pthread_once(&loading, load);
    if (slots) {
        struct walk walk;
        uint64_t hash = notice_unloads() << 32 | (*site)->id;
        int depth = backtrace_into(walk.returns, LIMIT_NATIVE_STACK_DEPTH);
        walk.site = *site;
        walk.depth = depth > 0 ? (size_t)depth : 0;
        for (size_t i = 0; i < walk.depth; i++)
            hash = hash_mix(hash, (uintptr_t)walk.returns[i]);
        walk.into_python = python_path_mix(&hash) ? &request->cursor : NULL;
        process_lock();
        const struct libprof_site *sub_row = slot_for(hash)->sub_row;
        bool has_room = stack_count < LIMIT_NATIVE_STACKS;
        process_unlock();
        if (sub_row || (has_room && (sub_row = add_stack(&walk, hash))))
            *site = sub_row;
        else
            capture_count_loss(LOSS_NATIVE_STACKS);
    }
}

const struct libprof_site *native_stacks_sub_row(const struct libprof_site *site)
{
    if (LIKELY(!is_on) || !site || this_thread.busy != IDLE || process.finished)
        return site;
    struct request request = {.site = site};
    registers_from_here(&request.cursor.registers);
    isolate_with(ISOLATE_UNCANCELLABLE, find_sub_row, &request);
    return request.site;
}
