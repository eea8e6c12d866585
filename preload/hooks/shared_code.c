#include "preload/hooks/shared_code.h"

#include "preload/process/debug.h"
#include "report/settings/pattern.h"

#include <stdlib.h>
#include <string.h>

struct search {
    struct selection *selection;
    const struct object *object;
    const struct elf_file *file;
    struct elf_address_filter targets;
};

/* GNU ld never folds. gold leaves a note, and lld and mold put the index of unwind rules before the code. */
static bool linker_can_fold(const struct elf_file *file)
{
    const Elf64_Phdr *index = elf_file_segment(file, PT_GNU_EH_FRAME);
    if (elf_file_section(file, ".note.gnu.gold-version").data)
        return true;
    const unsigned char *code = elf_file_section(file, ".text").data;
    return !index || (code && index->p_offset < (size_t)(code - file->data));
}

static bool is_mangled(const char *symbol)
{
    return pattern_opening_of(symbol) >= PATTERN_SCOPED;
}

static bool are_one_function(const char *first, const char *second)
{
    size_t same = 0;
    while (first[same] && first[same] == second[same])
        same++;
    if (first[same] == second[same])
        return true;
    /* The commonest case, as in C1 and C2. */
    if (same > 0 && strchr("CD", first[same - 1]) && first[same] && second[same] &&
        strcmp(first + same + 1, second + same + 1) == 0 && demangle_structor(first))
        return true;
    struct demangled a, b;
    demangle(first, &a);
    demangle(second, &b);
    return strcmp(a.name, b.name) == 0 && strcmp(a.signature, b.signature) == 0;
}

/* A name without the underscores at its ends. */
struct core {
    const char *text;
    size_t length;
};

static struct core core_of(const char *symbol)
{
    struct core core = {symbol + strspn(symbol, "_"), 0};
    for (core.length = strcspn(core.text, ".@"); core.length && core.text[core.length - 1] == '_';)
        core.length--;
    return core;
}

/* As malloc is in __libc_malloc, MPI_Send in PMPI_Send and open in open64. */
static bool is_at_an_end_of(struct core shorter, struct core longer)
{
    return shorter.length <= longer.length &&
           (strncasecmp(longer.text, shorter.text, shorter.length) == 0 ||
            strncasecmp(longer.text + longer.length - shorter.length, shorter.text, shorter.length) == 0);
}

static unsigned binding_of(const struct elf_symbol *symbol)
{
    return ELF64_ST_BIND(symbol->entry->st_info);
}

static bool are_declared_aliases(const struct elf_symbol *a, const struct elf_symbol *b, const struct elf_file *file)
{
    /* Folded functions have one size, and no version is given to them. */
    if (a->entry->st_size != b->entry->st_size || strchr(a->name, '@') || strchr(b->name, '@'))
        return true;
    if (is_mangled(a->name) || is_mangled(b->name))
        return is_mangled(a->name) != is_mangled(b->name) && !linker_can_fold(file) && binding_of(a) != STB_LOCAL &&
               binding_of(b) != STB_LOCAL;
    struct core core_a = core_of(a->name), core_b = core_of(b->name);
    bool are_alike = is_at_an_end_of(core_a, core_b) || is_at_an_end_of(core_b, core_a);
    bool is_reserved = a->name[0] == '_' || b->name[0] == '_';
    bool is_weak = binding_of(a) == STB_WEAK || binding_of(b) == STB_WEAK;
    if (are_alike && (core_a.length == core_b.length || is_reserved || is_weak))
        return true;
    if (linker_can_fold(file))
        return false;
    /* gcc keeps the addresses of exported C functions apart. */
    int exported = (binding_of(a) != STB_LOCAL) + (binding_of(b) != STB_LOCAL);
    bool is_implementation = strncmp(a->name, "__", 2) == 0 || strncmp(b->name, "__", 2) == 0;
    return exported == 2 || is_implementation || (exported == 1 && (are_alike || is_reserved));
}

static int compare_address(const void *address, const void *target)
{
    uintptr_t wanted = *(const uintptr_t *)address, found = ((const struct target *)target)->address;
    return (wanted > found) - (wanted < found);
}

static struct target *target_without_twin_at(const struct selection *selection, uintptr_t address)
{
    struct target *target =
        bsearch(&address, selection->targets.items, selection->targets.count, sizeof *target, compare_address);
    return target && target->is_wanted && !target->twin ? target : NULL;
}

static bool is_indirect(const Elf64_Sym *entry)
{
    return ELF64_ST_TYPE(entry->st_info) == STT_GNU_IFUNC;
}

static bool may_be_at_target(const Elf64_Sym *entry, void *search)
{
    return elf_address_filter_holds(&((const struct search *)search)->targets, entry->st_value);
}

static void compare_with_target(const struct elf_symbol *symbol, void *context)
{
    const struct search *search = context;
    struct target *target = target_without_twin_at(search->selection, search->object->base + symbol->entry->st_value);
    if (!target || ELF64_ST_TYPE(symbol->entry->st_info) != STT_FUNC || is_indirect(target->matches->entry) ||
        symbol->entry == target->matches->entry || strcmp(symbol->name, target->symbol) == 0)
        return;
    const struct elf_symbol wanted = {target->symbol, target->matches->entry};
    if (are_declared_aliases(&wanted, symbol, search->file) || are_one_function(wanted.name, symbol->name))
        DEBUG_LOG(DEBUG_HOOKS, "%s is taken for another name of %s", symbol->name, wanted.name);
    else
        target->twin = symbol->name;
}

/* libc gives memcpy and memmove the same code. Its resolvers are known to be harmless. */
static void compare_choice_with_target(const struct elf_symbol *symbol, void *context)
{
    const struct search *search = context;
    if (!is_indirect(symbol->entry) || symbol->name[0] == '_' || binding_of(symbol) == STB_LOCAL)
        return;
    uintptr_t chosen = ((uintptr_t(*)(void))(search->object->base + symbol->entry->st_value))();
    struct target *target = target_without_twin_at(search->selection, chosen);
    if (target && is_indirect(target->matches->entry) && target->matches->entry->st_value != symbol->entry->st_value)
        target->twin = symbol->name;
}

void shared_code_find(struct selection *selection, const struct object *object, const struct symbol_files *files)
{
    struct search search = {selection, object, &files->own, {{0}}};
    bool has_direct = false, has_resolved = false;
    for (size_t i = 0; i < selection->targets.count; i++) {
        const struct target *target = &selection->targets.items[i];
        if (!target->is_wanted)
            continue;
        elf_address_filter_add(&search.targets, target->address - object->base);
        has_direct |= !is_indirect(target->matches->entry);
        has_resolved |= is_indirect(target->matches->entry) && !target->matches->unresolved;
    }
    /* glibc is linked by GNU ld, and its thousands of aliases are declared. */
    bool is_libc = special_is_libc(object->name);
    if (has_direct && !is_libc)
        symbol_files_visit_some(files, may_be_at_target, compare_with_target, &search);
    if (has_resolved && is_libc)
        elf_file_visit_symbols(&files->own, NULL, compare_choice_with_target, &search);
}
