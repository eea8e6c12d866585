/* Isolated. */
#include "preload/marks/tools/kokkos.h"

#include "collectors/collector.h"
#include "preload/marks/tools/kokkos_callbacks.h"
#include "preload/process/debug.h"
#include "preload/process/process.h"
#include "preload/store/messages.h"
#include "report/base/list.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define INITIALIZE "_ZN6Kokkos10initialize"
#define TOOLS "_ZN6Kokkos5Tools12Experimental"

enum { MOST_COPIES = 16 };

/* One Kokkos. Each library that links it statically has its own. */
struct copy {
    uint64_t object_id;
    uintptr_t base, address;
    /* A shared library exports the functions. Where the linker has dropped them, the table may still have a name. */
    struct kokkos_table (*get)(void);
    void (*set)(struct kokkos_table table);
    struct kokkos_table *table;
    bool lets_tools_choose_fences, is_joined;
};

extern struct libprof_collector kokkos_collector;

bool kokkos_is_on;

static struct copy copies[MOST_COPIES];
static size_t copy_count;

/* Link-time optimisation adds a suffix. */
static bool is_named(const char *symbol, const char *name)
{
    return strncmp(symbol, name, strlen(name)) == 0 &&
           (!symbol[strlen(name)] || strncmp(symbol + strlen(name), ".lto_priv", strlen(".lto_priv")) == 0 ||
            strncmp(symbol + strlen(name), ".llvm", strlen(".llvm")) == 0);
}

static void note_symbol(const struct elf_symbol *symbol, void *context)
{
    struct copy *copy = context;
    if (strncmp(symbol->name, TOOLS, strlen(TOOLS)) != 0)
        return;
    const char *name = symbol->name + strlen(TOOLS);
    void *address = (void *)(copy->base + symbol->entry->st_value);
    if (is_named(name, "13get_callbacksEv"))
        copy->get = address;
    else if (is_named(name, "13set_callbacksE25Kokkos_Profiling_EventSet"))
        copy->set = address;
    else if (is_named(name, "L17current_callbacksE") && symbol->entry->st_size == sizeof *copy->table)
        copy->table = address;
    else if (is_named(name, "4Impl18tool_invoked_fenceEj"))
        copy->lets_tools_choose_fences = true;
}

static void find_symbols(struct copy *copy, const struct object *object)
{
    struct symbol_files files = {0};
    const char *path;
    if (!object_open_symbols(object, &files, &path)) {
        symbol_files_find_rest(&files, path);
        symbol_files_visit(&files, note_symbol, copy);
    }
    symbol_files_close(&files);
    if (!copy->get || !copy->set)
        copy->get = NULL, copy->set = NULL;
}

static struct kokkos_table table_of(const struct copy *copy)
{
    return copy->get ? copy->get() : *copy->table;
}

static bool has_callbacks(const struct copy *copy)
{
    struct kokkos_table table = table_of(copy);
    return memcmp(&table, &(struct kokkos_table){0}, sizeof table) != 0;
}

static const char *variable_of_other_tool(void)
{
    static const char *const variables[] = {KOKKOS_NEW_VARIABLE, KOKKOS_OLD_VARIABLE};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = list_find_variable(environ, variables[i]);
        if (value && *value)
            return variables[i];
    }
    return NULL;
}

__attribute__((format(printf, 1, 2))) static void stay_off(const char *format, ...)
{
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    messages_collector_is_off(kokkos_collector.name, reason);
}

static void join(struct copy *copy, const struct object *object)
{
    struct kokkos_table table = {0};
    const char *variable = variable_of_other_tool();
    if (variable) {
        stay_off("%s names another tool (%.300s); unset it to record Kokkos's kernels here", variable,
                 list_find_variable(environ, variable));
        return;
    }
    find_symbols(copy, object);
    /* A program may read the variable itself, while its Kokkos is in a library. */
    if (!copy->set && !copy->table && object_dynamic_names_hold(object, INITIALIZE, strlen(INITIALIZE)))
        return;
    if (!copy->set && !copy->table)
        stay_off("%.200s looks for a Kokkos tool, but has none of Kokkos's symbols. If Kokkos is linked into it, do "
                 "not strip it",
                 object->name);
    else if (!copy->lets_tools_choose_fences)
        stay_off("the Kokkos in %.200s is older than 3.4, and would fence around each kernel", object->name);
    else if (has_callbacks(copy))
        stay_off("the program has set the callbacks of a Kokkos tool of its own");
    else if (!(copy->is_joined = kokkos_callbacks_fill(&table)))
        stay_off("there was no memory");
    else if (copy->set)
        copy->set(table);
    else
        *copy->table = table;
    DEBUG_LOG(DEBUG_COLLECTORS, "the Kokkos in %s is %s", object->name, copy->is_joined ? "joined" : "left alone");
}

/* NULL if this one has been dealt with. */
static struct copy *add_copy(const struct loaded_object *asker)
{
    struct copy *copy = copies;
    process_lock();
    while (copy < copies + copy_count && copy->object_id != asker->id)
        copy++;
    bool is_new = copy == copies + copy_count && copy_count < MOST_COPIES;
    bool is_past_limit = copy == copies + MOST_COPIES;
    if (is_new)
        copies[copy_count++] =
            (struct copy){.object_id = asker->id, .base = asker->object.base, .address = asker->start};
    process_unlock();
    if (is_past_limit)
        stay_off("the program has loaded more than %d copies of Kokkos", MOST_COPIES);
    return is_new ? copy : NULL;
}

void kokkos_join(const struct loaded_object *asker)
{
    struct copy *copy = add_copy(asker);
    if (copy)
        join(copy, &asker->object);
}

static void check_callbacks(void *unused)
{
    (void)unused;
    struct kokkos_table own = {0};
    struct loaded_object loaded;
    for (const struct copy *copy = copies; copy < copies + copy_count; copy++) {
        if (!copy->is_joined || !object_table_find(copy->address, &loaded) || loaded.id != copy->object_id)
            continue;
        struct kokkos_table table = table_of(copy);
        if (kokkos_callbacks_fill(&own) && memcmp(&table, &own, sizeof own) != 0)
            stay_off("the program gave Kokkos another tool, or paused its tools, so kernels are missing from then on");
    }
}

/* A tool from Kokkos's command line, or one that the program sets later, simply overwrites the callbacks. */
static void kokkos_flush(void)
{
    if (copy_count)
        object_table_hold(check_callbacks, NULL);
}

static const char *kokkos_init(const struct libprof_services *services)
{
    (void)services;
    kokkos_is_on = true;
    return NULL;
}

struct libprof_collector kokkos_collector = {
    .size = sizeof kokkos_collector,
    .version = LIBPROF_COLLECTOR_VERSION,
    .name = "kokkos",
    .flags = LIBPROF_COLLECTOR_ASYNC_SAFE,
    .init = kokkos_init,
    .flush = kokkos_flush,
};
