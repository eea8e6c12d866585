#include "report/io/capture/callers.h"

#include "report/elf/inductor.h"
#include "report/elf/symbol_files.h"
#include "report/io/capture/perf_map.h"

#include <string.h>

enum { MAX_OBJECTS = 65536, GRANULE = 4096 };
/* The kernel maps the neighbours of a page that is read. */
enum { BYTES_AROUND_A_NAME = 64 << 10, MOST_BYTES_MAPPED = 4 << 20 };

static struct caller_object *object_at(struct callers *callers, uint64_t number)
{
    for (size_t count = callers->objects.count; number < MAX_OBJECTS && count <= number; count++) {
        const struct caller_object *added = ARRAY_APPEND(&callers->objects);
        if (!added)
            break;
    }
    return number < callers->objects.count ? &callers->objects.items[number] : NULL;
}

void callers_add_object(struct callers *callers, uint64_t number, const char *path, const char *identity)
{
    struct caller_object *object = object_at(callers, number);
    if (object) {
        object->path = path;
        object->identity = identity;
    }
}

static size_t first_not_below(const struct caller_object *object, uint64_t address)
{
    size_t low = 0;
    for (size_t high = object->callers.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (object->callers.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct caller *find_or_add(struct caller_object *object, uint64_t address)
{
    size_t place = map_get(&object->places, NUMBER_KEY(address));
    if (place)
        return &object->callers.items[place - 1];
    struct caller *caller = ARRAY_APPEND(&object->callers);
    if (!caller)
        return NULL;
    caller->address = address;
    map_set(&object->places, NUMBER_KEY(address), object->callers.count);
    return caller;
}

static void sift_down(struct caller *callers, size_t root, size_t count)
{
    struct caller sinking = callers[root];
    for (size_t child; (child = 2 * root + 1) < count; root = child) {
        child += child + 1 < count && callers[child + 1].address > callers[child].address;
        if (callers[child].address <= sinking.address)
            break;
        callers[root] = callers[child];
    }
    callers[root] = sinking;
}

/* A heap sort, because qsort() allocates from the program's heap. */
static void sort_by_address(struct caller_object *object)
{
    struct caller *callers = object->callers.items;
    size_t count = object->callers.count;
    for (size_t root = count / 2; root-- > 0;)
        sift_down(callers, root, count);
    for (size_t left = count; left-- > 1;) {
        struct caller highest = callers[0];
        callers[0] = callers[left];
        callers[left] = highest;
        sift_down(callers, 0, left);
    }
    for (size_t i = 0; i < count; i++)
        map_set(&object->places, NUMBER_KEY(callers[i].address), i + 1);
}

bool callers_has_object(const struct callers *callers, uint64_t number)
{
    return number < callers->objects.count && callers->objects.items[number].path;
}

void callers_add_frame(struct callers *callers, uint32_t id, struct caller_frame frame)
{
    while (callers->frames.count < id) {
        const struct caller_frame *added = ARRAY_APPEND(&callers->frames);
        if (!added)
            return;
    }
    if (!callers_has_object(callers, frame.object))
        frame.address = frame.object = 0;
    if (frame.language == LANGUAGE_GENERATED)
        find_or_add(&callers->generated, frame.offset);
    callers->frames.items[id - 1] = frame;
    const struct caller_object *object;
    callers_at(callers, id, &object);
}

struct caller_frame callers_frame(const struct callers *callers, uint32_t id)
{
    return id - 1 < callers->frames.count ? callers->frames.items[id - 1] : (struct caller_frame){0};
}

struct caller *callers_at(struct callers *callers, uint32_t id, const struct caller_object **object)
{
    struct caller_frame frame = callers_frame(callers, id);
    struct caller_object *found = object_at(callers, frame.object);
    *object = found;
    return found ? find_or_add(found, frame.address) : NULL;
}

uint32_t callers_parent(const struct callers *callers, uint32_t id)
{
    return callers_frame(callers, id).parent;
}

struct naming {
    struct caller_object *object;
    const struct symbol_files *files;
    size_t bytes_mapped;                /* of them, at most */
    struct elf_address_filter granules; /* that have a caller */
};

static void note_mapped(struct naming *naming, size_t bytes)
{
    if ((naming->bytes_mapped += bytes) < MOST_BYTES_MAPPED)
        return;
    symbol_files_drop_pages(naming->files);
    naming->bytes_mapped = 0;
}

/* A large library has hundreds of thousands of functions, whose names would take as much memory as the program. */
static bool holds_caller(const Elf64_Sym *entry, void *context)
{
    struct naming *naming = context;
    note_mapped(naming, sizeof *entry);
    uint64_t granule = entry->st_value / GRANULE;
    if (ELF64_ST_TYPE(entry->st_info) != STT_FUNC ||
        (entry->st_size <= GRANULE && !elf_address_filter_holds(&naming->granules, granule) &&
         !elf_address_filter_holds(&naming->granules, granule + 1)))
        return false;
    size_t first = first_not_below(naming->object, entry->st_value);
    return first < naming->object->callers.count &&
           naming->object->callers.items[first].address - entry->st_value < entry->st_size;
}

/* Of aliases, the shortest is mostly the one that people know. */
static void name_callers_inside(const struct elf_symbol *symbol, void *context)
{
    struct naming *naming = context;
    struct caller_object *object = naming->object;
    note_mapped(naming, BYTES_AROUND_A_NAME);
    const Elf64_Sym *entry = symbol->entry;
    for (size_t i = first_not_below(object, entry->st_value);
         i < object->callers.count && object->callers.items[i].address - entry->st_value < entry->st_size; i++) {
        struct caller *caller = &object->callers.items[i];
        if (!caller->symbol || strlen(symbol->name) < strlen(caller->symbol)) {
            memory_free(caller->symbol);
            caller->symbol = memory_copy_text(symbol->name);
        }
    }
}

static void name_callers(struct caller_object *object, const struct symbol_files *files)
{
    struct naming naming = {.object = object, .files = files};
    for (size_t i = 0; i < object->callers.count; i++)
        elf_address_filter_add(&naming.granules, object->callers.items[i].address / GRANULE);
    symbol_files_visit_some(files, holds_caller, name_callers_inside, &naming);
}

/* Its parts, such as kernel._omp_fn.0, keep their suffixes. */
static void name_inductor_kernel(struct caller_object *object, struct inductor_search *search)
{
    char *name = inductor_kernel_name(search, object->path);
    size_t length = strlen(INDUCTOR_SYMBOL);
    for (size_t i = 0; name && i < object->callers.count; i++) {
        char *symbol = object->callers.items[i].symbol;
        if (!symbol || strcspn(symbol, ".") != length || strncmp(symbol, INDUCTOR_SYMBOL, length) != 0)
            continue;
        object->callers.items[i].symbol = memory_format("%s%s", name, symbol + length);
        memory_free(symbol);
    }
    memory_free(name);
}

/* The vDSO has a name, but no file. */
static bool is_of_kernel(const char *path)
{
    return !strchr(path, '/') && strstr(path, "vdso");
}

void callers_find_names(struct callers *callers, struct profile *profile)
{
    struct inductor_search inductor = {0};
    for (size_t i = 0; i < callers->objects.count; i++) {
        struct caller_object *object = &callers->objects.items[i];
        if (!object->path || !object->callers.count || is_of_kernel(object->path))
            continue;
        sort_by_address(object);
        struct symbol_files files;
        const char *refusal = symbol_files_reopen(&files, object->path, object->identity);
        char *warning = refusal ? memory_format("callers in %s have no names: %s", object->path, refusal) : NULL;
        if (!refusal)
            name_callers(object, &files);
        name_inductor_kernel(object, &inductor);
        profile_warn(profile, warning);
        memory_free(warning);
        symbol_files_close(&files);
    }
    memory_free(inductor.latest_module);
}

/* A map has no times. Of two entries for an address, the later is the one that was there at the end. */
static void name_generated_inside(uint64_t start, uint64_t size, const char *name, void *context)
{
    struct callers *callers = context;
    struct caller_object *object = &callers->generated;
    callers->has_perf_map = true;
    for (size_t i = first_not_below(object, start);
         i < object->callers.count && object->callers.items[i].address - start < size; i++)
        text_replace(&object->callers.items[i].symbol, name);
}

void callers_name_generated_code(struct callers *callers, int pid, uint64_t start_unix_ns)
{
    if (!callers->generated.callers.count)
        return;
    sort_by_address(&callers->generated);
    perf_map_visit(pid, start_unix_ns, name_generated_inside, callers);
}

const char *callers_generated_name(const struct callers *callers, uint64_t address)
{
    size_t place = map_get(&callers->generated.places, NUMBER_KEY(address));
    return place ? callers->generated.callers.items[place - 1].symbol : NULL;
}

static void free_object(struct caller_object *object)
{
    ARRAY_EACH(caller, object->callers)
        memory_free(caller->symbol);
    memory_free(object->callers.items);
    map_free(&object->places);
}

void callers_free(struct callers *callers)
{
    ARRAY_EACH(object, callers->objects)
        free_object(object);
    free_object(&callers->generated);
    memory_free(callers->objects.items);
    memory_free(callers->frames.items);
}
