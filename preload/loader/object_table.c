#include "preload/loader/object_table.h"

#include "preload/loader/address_sort.h"
#include "preload/loader/loader_locks.h"
#include "preload/process/debug.h"
#include "report/base/hash.h"
#include "report/base/memory.h"
#include "report/base/sys.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>

enum { SPARE_ENTRIES = 16 };

struct table {
    size_t count, capacity;
    unsigned long long adds, subs; /* the loader's own counts */
    struct object_counts counts;
    struct loaded_object entries[]; /* by address */
};

struct update {
    const struct table *old;
    struct table *fresh;
    size_t position;       /* in the loader's list, which is in the order of loading */
    size_t first_doubtful; /* objects before this position have stayed loaded since the old table was made */
};

struct census {
    size_t count;
    uint64_t fingerprint;
};

struct request {
    struct object_counts *counts;
    void (*visit)(const struct loaded_object *loaded, void *context);
    void (*work)(void *context);
    void *context;
    int error;
};

/* Readers use the table of the current version, while a writer fills the other. One that has been outgrown is never
 * freed, since a reader may still be in it. The loader's list lock keeps writers apart. */
static struct table no_objects, *tables[2] = {&no_objects, &no_objects};
uint64_t object_table_version;
/* Of the current table, for those who do not hold the list lock. */
static uint64_t current_fingerprint, current_serial;
static char program_name[NAME_MAX + 1];

/* How many entries start at or below `address`. */
HOOK_CODE static size_t count_up_to(const struct table *table, uintptr_t address)
{
    size_t low = 0, high = __atomic_load_n(&table->count, __ATOMIC_RELAXED);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (table->entries[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The last entry that starts at or below `address`, or NULL. The kernel leaves the gaps between the loader's segments
 * unmapped, and may put the vDSO there, so one entry can lie inside the one before it. */
HOOK_CODE static const struct loaded_object *nearest_below(const struct table *table, uintptr_t address)
{
    size_t count = count_up_to(table, address);
    if (!count)
        return NULL;
    const struct loaded_object *last = &table->entries[count - 1];
    return count > 1 && address >= last->end && last[-1].end > last->end ? last - 1 : last;
}

bool object_table_find(uintptr_t address, struct loaded_object *found)
{
    for (;;) {
        uint64_t before = __atomic_load_n(&object_table_version, __ATOMIC_ACQUIRE);
        const struct table *table = __atomic_load_n(&tables[before % 2], __ATOMIC_ACQUIRE);
        const struct loaded_object *nearest = nearest_below(table, address);
        if (nearest)
            *found = *nearest;
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (__atomic_load_n(&object_table_version, __ATOMIC_RELAXED) == before)
            return nearest && address < found->end;
    }
}

/* Of the nearest object at or below `address`; both are zero if there is none. */
HOOK_CODE static void find_extent(uintptr_t address, uintptr_t *start, uintptr_t *end)
{
    uint64_t before;
    do {
        before = __atomic_load_n(&object_table_version, __ATOMIC_ACQUIRE);
        const struct table *table = __atomic_load_n(&tables[before % 2], __ATOMIC_ACQUIRE);
        const struct loaded_object *nearest = nearest_below(table, address);
        *start = nearest ? nearest->start : 0;
        *end = nearest ? nearest->end : 0;
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
    } while (__atomic_load_n(&object_table_version, __ATOMIC_RELAXED) != before);
}

HOOK_CODE bool object_table_overlaps(uintptr_t start, uintptr_t end)
{
    uintptr_t object_start, object_end;
    find_extent(end - 1, &object_start, &object_end);
    return start < end && object_end > start;
}

HOOK_CODE bool object_table_extent(uintptr_t address, uintptr_t *start, uintptr_t *end)
{
    find_extent(address, start, end);
    return address < *end;
}

static struct loaded_object entry_for(const struct dl_phdr_info *info)
{
    const char *path = info->dlpi_name;
    struct loaded_object entry = {
        .path_hash = hash_text(0, path),
        .object = {path, *path ? basename(path) : program_name, info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum}};
    object_extent(&entry.object, &entry.start, &entry.end);
    return entry;
}

static void number_as_new(struct table *table, struct loaded_object *entry)
{
    entry->id = entry->serial = ++table->counts.latest_serial;
    DEBUG_LOG(DEBUG_LOADER, "object %llu is %s, at %#lx to %#lx", (unsigned long long)entry->id,
              *entry->object.path ? entry->object.path : "the program", entry->start, entry->end);
}

/* With nothing unloaded, the loader's list has only grown at its end. */
static int insert_if_new(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct update *update = context;
    if (update->position++ < update->old->count)
        return 0;
    struct table *table = update->fresh;
    struct loaded_object entry = entry_for(info);
    number_as_new(table, &entry);
    size_t place = count_up_to(table, entry.start);
    memmove(table->entries + place + 1, table->entries + place, (table->count - place) * sizeof entry);
    table->entries[place] = entry;
    table->count++;
    return 0;
}

static int append_again(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct update *update = context;
    struct table *table = update->fresh;
    struct loaded_object entry = entry_for(info);
    size_t count = count_up_to(update->old, entry.start);
    const struct loaded_object *known = count ? &update->old->entries[count - 1] : NULL;
    if (known && known->start == entry.start && known->path_hash == entry.path_hash) {
        entry.id = known->id;
        entry.serial = update->position < update->first_doubtful ? known->serial : ++table->counts.latest_serial;
    } else {
        number_as_new(table, &entry);
    }
    update->position++;
    table->entries[table->count++] = entry;
    return 0;
}

static void add_to_census(struct census *census, uintptr_t base, const char *path)
{
    census->count++;
    census->fingerprint = (census->fingerprint + base + 1) * HASH_MULTIPLIER + (uintptr_t)path;
}

static int count_one(struct dl_phdr_info *info, size_t size, void *census)
{
    (void)size;
    add_to_census(census, info->dlpi_addr, info->dlpi_name);
    return 0;
}

static struct table *spare_table(size_t count)
{
    struct table **spare = &tables[(object_table_version + 1) % 2];
    if ((*spare)->capacity >= count)
        return *spare;
    size_t capacity = count + count / 2 + SPARE_ENTRIES;
    struct table *larger = memory_alloc(sizeof *larger + capacity * sizeof *larger->entries);
    if (!larger)
        return NULL;
    larger->capacity = capacity;
    __atomic_store_n(spare, larger, __ATOMIC_RELEASE);
    return larger;
}

static int replace_table(const struct table *old, const struct dl_phdr_info *first)
{
    unsigned failures = memory_failures();
    struct census census = {0};
    dl_iterate_phdr(count_one, &census);
    size_t count = census.count, added = first->dlpi_adds - old->adds;
    struct table *fresh = spare_table(count);
    if (!fresh)
        return -ENOMEM;
    __atomic_thread_fence(__ATOMIC_RELEASE);
    *fresh = (struct table){0, fresh->capacity, first->dlpi_adds, first->dlpi_subs, old->counts};
    struct update update = {old, fresh, 0, added < count ? count - added : 0};
    if (!old->count || (first->dlpi_subs == old->subs && count >= old->count)) {
        memcpy(fresh->entries, old->entries, old->count * sizeof *old->entries);
        fresh->count = old->count;
        dl_iterate_phdr(insert_if_new, &update);
    } else {
        DEBUG_LOG(DEBUG_LOADER, "something was unloaded, so all %zu objects are compared with the table", count);
        fresh->counts.unloads++;
        dl_iterate_phdr(append_again, &update);
        address_sort((uintptr_t *)fresh->entries, fresh->count, sizeof *fresh->entries / sizeof(uintptr_t));
    }
    if (memory_failures() != failures)
        return -ENOMEM;
    __atomic_store_n(&object_table_version, object_table_version + 1, __ATOMIC_RELEASE);
    __atomic_store_n(&current_serial, fresh->counts.latest_serial, __ATOMIC_RELAXED);
    __atomic_store_n(&current_fingerprint, census.fingerprint, __ATOMIC_RELEASE);
    return 0;
}

/* All happens in the call for the first object, which holds the list lock. That lock nests. */
static int serve(struct dl_phdr_info *first, size_t size, void *context)
{
    (void)size;
    struct request *request = context;
    const struct table *table = tables[object_table_version % 2];
    if (first->dlpi_adds != table->adds || first->dlpi_subs != table->subs)
        request->error = replace_table(table, first);
    if (request->error)
        return 1;
    table = tables[object_table_version % 2];
    if (request->counts)
        *request->counts = table->counts;
    for (size_t i = 0; request->visit && i < table->count; i++)
        request->visit(&table->entries[i], request->context);
    if (request->work)
        request->work(request->context);
    return 1;
}

static int ask_loader(struct request request)
{
    if (!loader_list_is_free()) {
        DEBUG_LOG(DEBUG_LOADER, "not asking for the list of objects: a thread of the parent's may have had its lock");
        return -EDEADLK;
    }
    dl_iterate_phdr(serve, &request);
    return request.error;
}

int object_table_visit(struct object_counts *counts, void (*visit)(const struct loaded_object *loaded, void *context),
                       void *context)
{
    return ask_loader((struct request){.counts = counts, .visit = visit, .context = context});
}

int object_table_hold(void (*work)(void *context), void *context)
{
    return ask_loader((struct request){.work = work, .context = context});
}

int object_table_refresh(struct object_counts *counts)
{
    return object_table_visit(counts, NULL, NULL);
}

int object_table_refresh_if_changed(uint64_t *latest_serial)
{
    struct census census = {0};
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        add_to_census(&census, map->l_addr, map->l_name);
    bool is_current = census.fingerprint == __atomic_load_n(&current_fingerprint, __ATOMIC_ACQUIRE);
    int error = is_current ? 0 : object_table_refresh(NULL);
    *latest_serial = __atomic_load_n(&current_serial, __ATOMIC_RELAXED);
    return error;
}

void object_table_name_program(void)
{
    char path[PATH_MAX] = "";
    bool has_link = SYS(readlinkat, AT_FDCWD, "/proc/self/exe", path, sizeof path - 1) > 0 && getauxval(AT_BASE);
    snprintf(program_name, sizeof program_name, "%s", has_link ? basename(path) : program_invocation_short_name);
}
