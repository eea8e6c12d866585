#include "preload/hooks/selection.h"

#include "abi.h"
#include "cpu.h"
#include "preload/hooks/coverage.h"
#include "preload/hooks/object_names.h"
#include "preload/hooks/python/entry.h"
#include "preload/loader/address_sort.h"
#include "preload/loader/runtimes.h"
#include "preload/process/debug.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#define NO_PATTERN SIZE_MAX

typedef ARRAY_OF(size_t) index_list;

struct search {
    struct selection *selection;
    const struct object *object;
    bool is_relocated;
    index_list includes, excludes; /* the patterns that cover this object, and are not in the index */
    index_list found;              /* those that the index gave for the current symbol */
    bool uses_index;
    size_t comparisons;
    index_list by_opening[PATTERN_OPENINGS];
    bool is_listed[PATTERN_OPENINGS];
    const struct covered_pattern *patterns;
    uintptr_t code_start, code_size; /* of the segment that held the latest function */
    uintptr_t go_start, go_end, get_cfa;
    bool is_libc, is_libunwind, is_runtime;
};

static bool is_loader(const struct object *object)
{
    return object->base == getauxval(AT_BASE) ? object->base != 0 : strncmp(object->name, "ld-linux", 8) == 0;
}

/* The loader has private copies of malloc, memcpy and the like, which nobody means by those names. */
static bool covers(const struct covered_pattern *entry, struct object_names *names)
{
    const struct pattern *pattern = &entry->pattern;
    if (entry->is_retired)
        return false;
    return pattern->object_glob ? object_names_match(names, pattern) : !is_loader(names->object);
}

bool selection_has_pattern_for(const struct object *object)
{
    size_t count;
    const struct covered_pattern *patterns = coverage_patterns(&count);
    struct object_names names;
    object_names_init(&names, object);
    for (size_t i = 0; i < count; i++) {
        if (!patterns[i].pattern.excludes && covers(&patterns[i], &names))
            return true;
    }
    return false;
}

bool selection_concerns(const struct object *object)
{
    return selection_has_pattern_for(object) || special_is_libc(object->name) || python_entry_is_in(object) ||
           strncmp(object->name, "libunwind", 9) == 0;
}

static void note_landmarks(struct search *search, const char *name, uintptr_t address)
{
    if (name[0] == 'r' && strcmp(name, "runtime.text") == 0)
        search->go_start = address;
    else if (name[0] == 'r' && strcmp(name, "runtime.etext") == 0)
        search->go_end = address;
    else if (name[0] == '_' && name[1] == 'U' && strcmp(name, "_Unwind_GetCFA") == 0)
        search->get_cfa = address;
    else if (name[0] == '_' && name[1] == 'U' && strcmp(name, "_UL" CPU_ARCHITECTURE "_step") == 0)
        search->is_libunwind = true;
    else if (runtimes_is_landmark(name))
        search->is_runtime = true;
}

/* Public before private, then the fewest leading underscores, then the shortest: malloc, not __libc_malloc. */
static unsigned rank_of(const struct elf_symbol *symbol)
{
    bool is_local = ELF64_ST_BIND(symbol->entry->st_info) == STB_LOCAL;
    return (unsigned)is_local << 30 | (unsigned)(strspn(symbol->name, "_") & 0xFF) << 20 |
           (unsigned)(strcspn(symbol->name, "@") & 0xFFFFF);
}

static enum pattern_match compare(struct search *search, size_t pattern, struct symbol_names *names)
{
    search->comparisons++;
    return pattern_matches(&search->patterns[pattern].pattern, names);
}

/* To exclude a function excludes its parts, but for one that is asked for by its own name. */
static bool is_excluded_by(struct search *search, const index_list *list, struct symbol_names *names, bool is_named)
{
    for (size_t i = 0; i < list->count; i++) {
        if (!search->patterns[list->items[i]].pattern.excludes)
            continue;
        enum pattern_match match = compare(search, list->items[i], names);
        if (match == PATTERN_MATCHES || (match && !is_named))
            return true;
    }
    return false;
}

static void add_match(struct search *search, const struct elf_symbol *symbol, struct symbol_names *names,
                      size_t pattern, enum suffix_kind part)
{
    struct match *match = ARRAY_APPEND(&search->selection->matches);
    if (!match)
        return;
    *match = (struct match){.address = search->object->base + symbol->entry->st_value,
                            .size = symbol->entry->st_size,
                            .symbol = symbol->name,
                            .entry = symbol->entry,
                            .part = part,
                            .special = special_find(symbol->name, search->is_libc),
                            .pattern = pattern,
                            .rank = rank_of(symbol)};
    bool is_named = pattern != NO_PATTERN && !part && !strchr(search->patterns[pattern].pattern.glob, '*');
    match->excluded = is_excluded_by(search, &search->excludes, names, is_named) ||
                      is_excluded_by(search, &search->found, names, is_named);
    if (ELF64_ST_TYPE(symbol->entry->st_info) != STT_GNU_IFUNC)
        return;
    match->size = 0;
    match->unresolved = !search->is_relocated;
    if (search->is_relocated)
        match->address = (uintptr_t)abi_resolve(match->address);
}

/* The including patterns that could match a symbol which begins as this one does. */
static const index_list *candidates_for(struct search *search, const char *symbol)
{
    unsigned opening = pattern_opening_of(symbol);
    index_list *list = &search->by_opening[opening];
    for (size_t i = 0; !search->is_listed[opening] && i < search->includes.count; i++) {
        size_t pattern = search->includes.items[i];
        size_t *place = search->patterns[pattern].pattern.allows_opening[opening] ? ARRAY_APPEND(list) : NULL;
        if (place)
            *place = pattern;
    }
    search->is_listed[opening] = true;
    return list;
}

static void note_found(size_t pattern, void *context)
{
    struct search *search = context;
    size_t *place = search->patterns[pattern].covers_latest_object ? ARRAY_APPEND(&search->found) : NULL;
    if (place)
        *place = pattern;
}

/* A preset, like the profiler's own calls, means entries that have the documented arguments. */
static bool takes_parts(const struct covered_pattern *entry)
{
    return !entry->preset && (!entry->is_implied || entry->holds_window || entry->begins_step);
}

static void try_patterns(struct search *search, const index_list *list, const struct elf_symbol *symbol,
                         struct symbol_names *names)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct covered_pattern *entry = &search->patterns[list->items[i]];
        enum pattern_match match = entry->pattern.excludes ? PATTERN_MISSES : compare(search, list->items[i], names);
        if (!match || suffix_is_cold(symbol->name))
            continue;
        if (match == PATTERN_MATCHES)
            add_match(search, symbol, names, list->items[i], SUFFIX_OF_COPY);
        else if (takes_parts(entry))
            add_match(search, symbol, names, list->items[i], names->readable.suffix_kind);
    }
}

static bool is_in_code(struct search *search, uintptr_t address)
{
    if (address - search->code_start < search->code_size)
        return true;
    const Elf64_Phdr *segment = object_segment_at(search->object, address, 1, PF_X);
    if (segment) {
        search->code_start = search->object->base + segment->p_vaddr;
        search->code_size = segment->p_memsz;
    }
    return segment != NULL;
}

static bool may_any_match(const struct search *search, const index_list *list, const char *symbol)
{
    for (size_t i = 0; i < list->count; i++) {
        if (pattern_may_match(&search->patterns[list->items[i]].pattern, symbol))
            return true;
    }
    return false;
}

/* Apart, so that the many symbols which no pattern comes near are spared its large frame. */
__attribute__((noinline)) static void match_symbol(struct search *search, const struct elf_symbol *symbol,
                                                   const index_list *candidates, bool is_special)
{
    struct symbol_names names;
    names.raw = symbol->name;
    names.is_demangled = false;
    if (search->found.count)
        try_patterns(search, &search->found, symbol, &names);
    try_patterns(search, candidates, symbol, &names);
    if (is_special)
        add_match(search, symbol, &names, NO_PATTERN, SUFFIX_OF_COPY);
}

static void consider(const struct elf_symbol *symbol, void *context)
{
    struct search *search = context;
    uintptr_t address = search->object->base + symbol->entry->st_value;
    unsigned type = ELF64_ST_TYPE(symbol->entry->st_info);
    /* Assembly often leaves out .type. */
    bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC ||
                       (type == STT_NOTYPE && ELF64_ST_BIND(symbol->entry->st_info) != STB_LOCAL);
    note_landmarks(search, symbol->name, address);
    if (!is_function || !is_in_code(search, address))
        return;
    struct selection *selection = search->selection;
    if (selection->starts.count < selection->starts.capacity)
        selection->starts.items[selection->starts.count++] = address;
    struct unwind_entry entry;
    if (type == STT_NOTYPE && !(object_find_unwind_entry(search->object, address, &entry) && entry.start == address))
        return;
    if (search->uses_index) {
        search->found.count = 0;
        pattern_index_search(coverage_index(), symbol->name, note_found, search);
    }
    const index_list *candidates = candidates_for(search, symbol->name);
    bool is_special = special_find(symbol->name, search->is_libc) != NULL;
    if (search->found.count || is_special || may_any_match(search, candidates, symbol->name))
        match_symbol(search, symbol, candidates, is_special);
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_matches(const void *left, const void *right)
{
    const struct match *a = left, *b = right;
    return COMPARE(a->address, b->address)
               ?: COMPARE(a->pattern, b->pattern) ?: COMPARE(a->rank, b->rank) ?: strcmp(a->symbol, b->symbol);
}

static const char *obstacle(const struct search *search, const struct match *match)
{
    if (match->unresolved)
        return "it is an IFUNC of a library that was found late";
    if (!object_segment_at(search->object, match->address, 1, PF_X))
        return "its IFUNC resolver chose code elsewhere, such as the kernel's vDSO";
    if (is_loader(search->object))
        return "the loader runs before threads have their storage";
    if (match->address >= search->go_start && match->address < search->go_end)
        return "Go moves its stacks, and must know every return address on them";
    if (search->is_runtime && !runtimes_is_compiled(search->object, match->address))
        return "it has no unwind rules, so it may be generated code, which its runtime copies and inspects";
    if (special_is_sanitizer(match->symbol))
        return "a sanitizer runs it while it has the program's threads stopped";
    return NULL;
}

static void add_target(struct search *search, const struct match *matches, size_t count)
{
    struct target target = {.address = matches->address,
                            .symbol = matches->symbol,
                            .is_wanted = matches->pattern != NO_PATTERN && !matches->excluded,
                            .flags = search->is_runtime ? HOOK_IN_RUNTIME : 0,
                            .skip_reason = obstacle(search, matches),
                            .matches = matches,
                            .match_count = count};
    size_t pattern_count;
    struct covered_pattern *patterns = coverage_patterns(&pattern_count);
    for (const struct match *match = matches; match < matches + count; match++) {
        target.size = match->size > target.size ? match->size : target.size;
        if (match->pattern != NO_PATTERN)
            patterns[match->pattern].excluded += matches->excluded;
        if (match->special) {
            target.flags |= special_flags(match->special);
            *(match->special->flags & HOOK_NEVER ? &target.skip_reason : &target.untimed_reason) =
                match->special->reason;
        }
    }
    if (!python_entry_is_in(search->object))
        target.flags &= ~(unsigned)HOOK_ENTERS_PYTHON;
    bool is_needed =
        target.flags & HOOK_ENTERS_PYTHON || (target.flags & (HOOK_LOOKS_AT_CALLER | HOOK_OF_LIBC) && search->is_libc);
    struct target *place = target.is_wanted || is_needed ? ARRAY_APPEND(&search->selection->targets) : NULL;
    if (place)
        *place = target;
}

static void choose_patterns(struct search *search, bool is_stripped)
{
    size_t count;
    struct covered_pattern *patterns = coverage_patterns(&count);
    search->patterns = patterns;
    struct object_names names;
    object_names_init(&names, search->object);
    for (size_t i = 0; i < count; i++) {
        patterns[i].covers_latest_object = covers(&patterns[i], &names);
        if (!patterns[i].covers_latest_object)
            continue;
        patterns[i].saw_object = true;
        patterns[i].saw_stripped_object |= is_stripped;
        search->uses_index |= patterns[i].is_in_index;
        if (patterns[i].is_in_index)
            continue;
        size_t *place =
            patterns[i].pattern.excludes ? ARRAY_APPEND(&search->excludes) : ARRAY_APPEND(&search->includes);
        if (place)
            *place = i;
    }
}

bool selection_make(struct selection *selection, const struct object *object, const struct symbol_files *files,
                    bool is_relocated)
{
    unsigned failures = memory_failures();
    *selection = (struct selection){.file = &files->own, .label = object->name};
    selection->starts.capacity = symbol_files_count(files);
    if (!(selection->starts.items = memory_alloc_array(selection->starts.capacity, sizeof *selection->starts.items)))
        return false;
    struct search search = {.selection = selection,
                            .object = object,
                            .is_relocated = is_relocated,
                            .is_libc = special_is_libc(object->name),
                            .is_runtime = runtimes_is_plugin(object)};
    choose_patterns(&search, symbol_files_are_stripped(files));
    symbol_files_visit(files, consider, &search);
    DEBUG_LOG(DEBUG_HOOKS, "%s has %zu symbols of functions, which took %zu comparisons with patterns", object->name,
              selection->starts.count, search.comparisons);
    selection->get_cfa = search.is_libunwind ? search.get_cfa : 0;

    struct match *matches = selection->matches.items;
    size_t count = selection->matches.count;
    if (count)
        qsort(matches, count, sizeof *matches, compare_matches);
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && matches[next].address == matches[first].address)
            next++;
        add_target(&search, matches + first, next - first);
    }
    if (selection->targets.count)
        address_sort(selection->starts.items, selection->starts.count, 1);
    for (size_t opening = 0; opening < PATTERN_OPENINGS; opening++)
        memory_free(search.by_opening[opening].items);
    memory_free(search.found.items);
    memory_free(search.includes.items);
    memory_free(search.excludes.items);
    return memory_failures() == failures;
}

void selection_skip_rest(struct selection *selection, const char *reason)
{
    for (size_t i = 0; i < selection->targets.count; i++) {
        if (!selection->targets.items[i].skip_reason)
            selection->targets.items[i].skip_reason = reason;
    }
}

void selection_free(struct selection *selection)
{
    memory_free(selection->targets.items);
    memory_free(selection->matches.items);
    memory_free(selection->starts.items);
}

/* `next` is the start of the function after it, or zero. */
static void measure(struct target *target, const struct object *object, uintptr_t next)
{
    struct unwind_entry entry;
    bool has_entry = object_find_unwind_entry(object, target->address, &entry) && target->address < entry.end;
    if (has_entry && !(entry.start == target->address ? entry.starts_as_a_call : entry.has_no_frame))
        target->skip_reason = "its unwind table shows no return address on top of the stack, so it is no entry point";
    if (!target->size && has_entry)
        target->size = entry.end - target->address;
    else if (!target->size && next)
        target->size = next - target->address;
    if (!target->skip_reason && (!target->size || !object_segment_at(object, target->address, target->size, PF_X)))
        target->skip_reason = "nothing tells where it ends";
}

void selection_measure(struct selection *selection, const struct object *object)
{
    size_t next = 0;
    for (size_t i = 0; i < selection->targets.count; i++) {
        struct target *target = &selection->targets.items[i];
        while (next < selection->starts.count && selection->starts.items[next] <= target->address)
            next++;
        if (!target->skip_reason)
            measure(target, object, next < selection->starts.count ? selection->starts.items[next] : 0);
    }
}
