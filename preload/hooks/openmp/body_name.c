#include "preload/hooks/openmp/body_name.h"

#include "report/base/memory.h"
#include "report/elf/demangle.h"

#include <string.h>

struct search {
    uintptr_t function, caller; /* in the file */
    const char *of_function, *of_caller;
};

/* Without -g, each of its names is "unknown", and its line is 0. */
static char *name_from_source(const char *source)
{
    const char *function = source && *source == ';' ? strchr(source + 1, ';') : NULL;
    const char *line = function ? strchr(function + 1, ';') : NULL;
    if (!line || !strspn(line + 1, "123456789"))
        return NULL;
    const char *file = memrchr(source, '/', (size_t)(function - source)) ?: source;
    return memory_format("%.*s at %.*s:%.*s", (int)(line - function - 1), function + 1, (int)(function - file - 1),
                         file + 1, (int)strspn(line + 1, "0123456789"), line + 1);
}

static bool holds_caller(const Elf64_Sym *entry, const struct search *search)
{
    return search->caller - 1 - entry->st_value < entry->st_size;
}

static bool is_wanted(const Elf64_Sym *entry, void *context)
{
    const struct search *search = context;
    return ELF64_ST_TYPE(entry->st_info) == STT_FUNC &&
           (entry->st_value == search->function || holds_caller(entry, search));
}

static void note_symbol(const struct elf_symbol *symbol, void *context)
{
    struct search *search = context;
    if (!search->of_function && symbol->entry->st_value == search->function)
        search->of_function = symbol->name;
    if (!search->of_caller && holds_caller(symbol->entry, search))
        search->of_caller = symbol->name;
}

/* GCC's names, and those of Clang since 17, begin with that of the function which the body was taken out of. */
static bool tells_its_origin(const char *symbol)
{
    return symbol && *symbol != '.';
}

static char *name_from_symbols(const struct search *search, const char *object)
{
    struct demangled names;
    if (search->of_function)
        demangle(search->of_function, &names);
    char *own = search->of_function ? memory_copy_text(names.name) : memory_format("%s+%#lx", object, search->function);
    if (!own || !search->of_caller || tells_its_origin(search->of_function))
        return own;
    demangle(search->of_caller, &names);
    char *whole = memory_format("%s in %s", own, names.name);
    memory_free(own);
    return whole;
}

char *body_name(uintptr_t function, uintptr_t caller, const char *source, const struct loaded_object *loaded)
{
    char *name = name_from_source(source);
    if (name || !loaded)
        return name ?: memory_copy_text("(generated code)");
    const struct object *object = &loaded->object;
    struct search search = {function - object->base, caller - object->base, NULL, NULL};
    struct symbol_files files = {0};
    const char *path;
    if (!object_open_symbols(object, &files, &path)) {
        symbol_files_find_rest(&files, path);
        symbol_files_visit_some(&files, is_wanted, note_symbol, &search);
    }
    name = name_from_symbols(&search, object->name);
    symbol_files_close(&files);
    return name;
}
