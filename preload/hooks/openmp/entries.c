#include "preload/hooks/openmp/entries.h"

#include "abi.h"
#include "preload/hooks/coverage.h"
#include "preload/hooks/openmp/tasks.h"
#include "preload/hooks/openmp/teams.h"
#include "preload/marks/ranges.h"
#include "preload/process/process.h"
#include "preload/stacks/own_code.h"
#include "preload/store/messages.h"
#include "report/elf/demangle.h"

#include <string.h>

enum { MOST_ENTRIES = 256, LLVM_VARIABLE_COUNT_ARGUMENT = 1, LLVM_TASK_FLAGS_ARGUMENT = 2, LLVM_TASK_IS_TIED = 1 };

struct form {
    const char *glob;
    unsigned body_argument;
    bool is_of_llvm;
    void *start; /* NULL for a task */
};

/* Only names that the preset lists are compared with these. */
static const struct form forms[] = {
    {"GOMP_parallel_reductions", 0, false, teams_start_gnu_with_reductions},
    {"GOMP_parallel*", 0, false, teams_start_gnu},
    {"GOMP_task", 0, false, NULL},
    {"GOMP_taskloop*", 0, false, NULL},
    {"__kmpc_fork_call", 2, true, teams_start_llvm},
    {"__kmpc_omp_task_alloc", 5, true, NULL},
};

/* LLVM's ident_t, which is the first argument of each of its functions. */
struct llvm_place {
    int32_t numbers[4];
    const char *source;
};

static struct entry {
    uintptr_t function;
    const struct form *form; /* NULL for a wait */
    bool yields; /* only `auto` chose it, so the time in another preset's library stays with that preset's rows */
} entries[MOST_ENTRIES];

static struct entry *entry_at(uintptr_t function)
{
    for (struct entry *entry = entries; entry < entries + MOST_ENTRIES; entry++) {
        if (entry->function == function || !entry->function)
            return entry;
    }
    return NULL;
}

static const struct form *form_of(const char *symbol)
{
    struct demangled names;
    demangle(symbol, &names);
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (pattern_glob_matches(forms[i].glob, names.name))
            return &forms[i];
    }
    return NULL;
}

void openmp_entries_adapt(struct target *target)
{
    size_t count;
    const struct covered_pattern *patterns = coverage_patterns(&count);
    const struct form *form = NULL;
    bool is_of_preset = false;
    for (const struct match *match = target->matches; match < target->matches + target->match_count; match++) {
        const struct covered_pattern *pattern = match->pattern < count ? &patterns[match->pattern] : NULL;
        if (!pattern || !pattern->preset || strcmp(pattern->preset->name, PRESET_OPENMP) != 0)
            continue;
        is_of_preset = true;
        form = form ?: form_of(match->symbol);
    }
    if (!is_of_preset || !target->is_wanted)
        return;
    bool yields = !coverage_names_preset(PRESET_OPENMP), is_named = !patterns[target->matches->pattern].preset;
    if (!form && (is_named || !yields))
        return;
    struct entry *entry = entry_at(target->address);
    if (entry)
        *entry = (struct entry){target->address, form, yields};
    else
        target->skip_reason = "the program has loaded too many OpenMP runtimes";
    target->flags |= HOOK_OF_OPENMP;
    target->is_wanted = is_named || !form;
}

static void warn_of_variables(void *has_warned)
{
    *(bool *)has_warned = true;
    messages_warn(WARNING_COVERAGE, "OpenMP regions that share more than %d variables have no rows",
                  LIMIT_OPENMP_SHARED_VARIABLES);
}

static bool has_too_many_variables(const struct form *form, const uintptr_t *return_slot)
{
    static bool has_warned;
    if (form->start != teams_start_llvm ||
        (uint32_t)*abi_argument(return_slot, LLVM_VARIABLE_COUNT_ARGUMENT) <= LIMIT_OPENMP_SHARED_VARIABLES)
        return false;
    if (!has_warned)
        isolate(warn_of_variables, &has_warned);
    return true;
}

static void warn_of_parts(void *has_warned)
{
    *(bool *)has_warned = true;
    messages_warn(WARNING_COVERAGE, "an untied OpenMP task runs in several parts, and each part counts as a call");
}

/* Clang's body for an untied task returns at each scheduling point, and is called again for the next part. */
static void note_untied_task(const struct form *form, const uintptr_t *return_slot)
{
    static bool has_warned;
    if (form->is_of_llvm && !has_warned && !(*abi_argument(return_slot, LLVM_TASK_FLAGS_ARGUMENT) & LLVM_TASK_IS_TIED))
        isolate(warn_of_parts, &has_warned);
}

static void replace_body(const struct entry *entry, const struct hook *hook, uintptr_t *return_slot)
{
    const struct form *form = entry->form;
    uintptr_t *argument = (uintptr_t *)abi_argument(return_slot, form->body_argument);
    /* The body is libprof's already if one of the runtime's functions has called another. */
    if (process.finished || !*argument || own_code_is_in_library(*argument) ||
        has_too_many_variables(form, return_slot))
        return;
    const struct llvm_place *place = form->is_of_llvm ? (const void *)*abi_argument(return_slot, 0) : NULL;
    struct body *body = bodies_find_or_add(&(struct body_key){
        *argument, hook->function, *return_slot, place ? place->source : NULL, !form->start, entry->yields});
    if (!body || (body->is_in_other_preset && entry->yields))
        return;
    if (!form->start) {
        note_untied_task(form, return_slot);
        *argument = tasks_runner_of(body);
        return;
    }
    /* Workers read the rest of its cache line. */
    if (body->resume != hook->resume)
        body->resume = hook->resume;
    this_thread.callbacks++;
    *argument = (uintptr_t)body;
    abi_divert(return_slot, (uintptr_t)form->start);
}

bool openmp_entries_on_call(const struct hook *hook, uintptr_t *return_slot)
{
    const struct entry *entry = entry_at(hook->function);
    if (!entry->form)
        return bodies_domain && ranges_are_open(bodies_domain);
    replace_body(entry, hook, return_slot);
    return true;
}
