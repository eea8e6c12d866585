#include "preload/hooks/wrap.h"

#include "preload/hooks/caveats.h"
#include "preload/hooks/coverage.h"
#include "preload/hooks/gate.h"
#include "preload/hooks/listing.h"
#include "preload/hooks/memory_hooks.h"
#include "preload/hooks/object_names.h"
#include "preload/hooks/python/choice.h"
#include "preload/hooks/row_site.h"
#include "preload/hooks/shared_code.h"
#include "preload/hooks/special.h"
#include "preload/loader/runtimes.h"
#include "preload/marks/tools/tool_search.h"
#include "preload/process/debug.h"
#include "preload/process/other_threads.h"
#include "preload/stacks/sampler.h"
#include "preload/store/facts.h"
#include "preload/store/messages.h"
#include "preload/store/sites.h"
#include "report/base/sys.h"

/* Returns whether there is anything to wrap. Free `selection` and close `files` either way. */
static bool choose(const struct object *object, bool is_relocated, struct symbol_files *files,
                   struct selection *selection)
{
    *files = (struct symbol_files){0};
    *selection = (struct selection){0};
    if (!*object->path)
        coverage_note_program(object->name);
    if (!selection_concerns(object)) {
        DEBUG_LOG(DEBUG_HOOKS, "%s is not searched, because no pattern covers it", object->name);
        return false;
    }
    const char *path, *refusal = object_open_symbols(object, files, &path);
    /* libc exports all that libprof itself wraps, and every process would pay for reading its debug file. */
    if (!refusal && (!special_is_libc(object->name) || selection_has_pattern_for(object)))
        symbol_files_find_rest(files, path);
    if (!refusal && !selection_make(selection, object, files, is_relocated))
        refusal = "out of memory";
    if (refusal)
        messages_warn(WARNING_COVERAGE, "no function of %s is wrapped, because its symbols cannot be read: %s",
                      *object->path ? object->path : object->name, refusal);
    else
        coverage_note_symbols(object, files);
    if (!refusal)
        DEBUG_LOG(DEBUG_HOOKS, "%s%s is searched in %s: %zu to wrap", object->name,
                  symbol_files_are_stripped(files) ? ", which is stripped," : "",
                  files->debug.data ? files->debug_path : path, selection->targets.count);
    return !refusal && selection->targets.count > 0;
}

static void name_targets(const struct object *object, const struct symbol_files *files, struct selection *selection,
                         const char *obstacle)
{
    bool is_any_wanted = false;
    for (size_t i = 0; i < selection->targets.count; i++)
        is_any_wanted |= selection->targets.items[i].is_wanted;
    if (is_any_wanted) {
        selection->label = object_names_label(object);
        row_site_assign(object, selection);
        shared_code_find(selection, object, files);
    }
    for (size_t i = 0; i < selection->targets.count; i++) {
        struct target *target = &selection->targets.items[i];
        if (!target->skip_reason)
            target->skip_reason = target->is_wanted && !target->site ? "there was no memory" : obstacle;
    }
}

static void account_for(const char *label, const struct target *target)
{
    const struct libprof_site *site = target->site;
    const char *name = site ? site->name : target->symbol;
    bool is_new = !target->skip_reason && site && !site->was_wrapped;
    if (target->skip_reason)
        coverage_note_skipped(name, label, target->skip_reason);
    else if (target->flags & HOOK_UNTIMED)
        facts_untimed(name, label, target->untimed_reason);
    if (is_new)
        coverage_note_wrapped();
    const struct preset *counted_in = NULL;
    size_t count;
    struct covered_pattern *patterns = coverage_patterns(&count);
    for (const struct match *match = target->matches; match < target->matches + target->match_count; match++) {
        if (match->pattern >= count || (match > target->matches && match->pattern == match[-1].pattern))
            continue;
        const struct preset *preset = patterns[match->pattern].preset;
        bool counts = is_new || (!target->skip_reason && coverage_awaits_match(&patterns[match->pattern]));
        patterns[match->pattern].wrapped += counts && (!preset || preset != counted_in);
        counted_in = preset;
        if (target->skip_reason)
            patterns[match->pattern].skip_reason = target->skip_reason;
    }
}

/* Returns how many of the targets the user wants. */
static size_t account(const struct selection *selection)
{
    size_t wanted = 0;
    const struct target *targets = selection->targets.items, *end = targets + selection->targets.count;
    for (const struct target *target = targets; target < end; target++) {
        if (target->is_wanted)
            account_for(selection->label, target);
        wanted += target->is_wanted;
    }
    /* Afterwards, so that static functions of one name each count, but a library that is opened again does not. */
    for (const struct target *target = targets; target < end; target++) {
        if (target->site && !target->skip_reason)
            ((struct libprof_site *)target->site)->was_wrapped = true;
    }
    return wanted;
}

static const char *obstacle_to(const struct object *object, enum arrival arrival)
{
    if (runtimes_is_precompiled_image(object))
        return "a runtime generated it ahead of time, and inspects it";
    if (arrival == ARRIVED_IN_TIME)
        return NULL;
    if (arrival == ARRIVED_UNNOTICED && object_dynamic_value(object, DT_FLAGS) & DF_TEXTREL)
        return "its library was found late, and the loader may still be changing its code";
    bool has_constructors = object_dynamic_value(object, DT_INIT) || object_dynamic_value(object, DT_INIT_ARRAYSZ);
    return has_constructors && !other_threads_are_absent()
               ? "its library was found late, and other threads may be running it"
               : NULL;
}

static void log_target(const struct object *object, const struct target *target)
{
    const char *reason = target->skip_reason ?: target->flags & HOOK_UNTIMED ? target->untimed_reason : NULL;
    const char *verdict = "wrapped";
    if (target->skip_reason)
        verdict = "skipped";
    else if (!target->is_wanted)
        verdict = "wrapped for libprof's own needs";
    else if (reason)
        verdict = "counted but not timed";
    DEBUG_LOG(DEBUG_HOOKS, "%s@%s at %#lx: %s%s%s", target->symbol, object->name, target->address, verdict,
              reason ? ", because " : "", reason ? reason : "");
}

/* Without these, new threads, seccomp filters, Python's calls and OpenMP's regions would go unseen. */
static void check_own_hooks(const struct selection *selection)
{
    for (size_t i = 0; i < selection->targets.count; i++) {
        const struct target *target = &selection->targets.items[i];
        if (target->skip_reason && target->flags & (HOOK_STARTS_THREAD | HOOK_IS_PRCTL | HOOK_IS_SYSCALL))
            sampler_give_up("libc's %s cannot be wrapped: %s", target->symbol, target->skip_reason);
        if (target->skip_reason && target->flags & HOOK_ENTERS_PYTHON)
            python_choice_refuse("the interpreter's PyEval_EvalCode cannot be wrapped; LIBPROF_DEBUG=hooks says why");
        if (target->skip_reason && target->flags & HOOK_READS_VARIABLE)
            tool_search_give_up("libc's getenv cannot be wrapped; LIBPROF_DEBUG=hooks says why");
        if (target->skip_reason && target->flags & HOOK_OF_OPENMP && !target->is_wanted)
            messages_warn(WARNING_COVERAGE, "the OpenMP regions or tasks that %s starts have no rows, because %s",
                          target->symbol, target->skip_reason);
    }
}

static void patch(const struct object *object, struct selection *selection, struct patches *patches)
{
    patcher_prepare(object, selection, patches);
    const char *refusal = patches_commit(patches, object);
    if (refusal) {
        selection_skip_rest(selection, refusal);
        patches_release(patches);
    }
    check_own_hooks(selection);
    memory_hooks_note_patches(selection, object);
    for (size_t i = 0; debug_is_on() && i < selection->targets.count; i++)
        log_target(object, &selection->targets.items[i]);
}

void wrap_object(const struct object *object, enum arrival arrival, struct patches *patches)
{
    struct symbol_files files;
    struct selection selection;
    if (choose(object, arrival != ARRIVED_UNNOTICED, &files, &selection)) {
        name_targets(object, &files, &selection, obstacle_to(object, arrival));
        patch(object, &selection, patches);
        caveats_warn(&selection);
        if (account(&selection) && arrival != ARRIVED_IN_TIME) {
            facts_late(object->name, "it was wrapped only after it was opened, so earlier calls are missing");
            messages_warn(WARNING_COVERAGE,
                          "%s was wrapped only after it was opened (it is linked with -nostartfiles or -init, or the "
                          "program with "
                          "-pg), so any calls from its constructors are missing",
                          object->name);
        }
    }
    if (selection.get_cfa) {
        uintptr_t start, end;
        object_extent(object, &start, &end);
        gate_note_libunwind(start, end, selection.get_cfa);
    }
    selection_free(&selection);
    symbol_files_close(&files);
}

static size_t list(const struct object *object, bool is_relocated)
{
    struct symbol_files files;
    struct selection selection;
    size_t listed = 0;
    if (choose(object, is_relocated, &files, &selection)) {
        name_targets(object, &files, &selection, obstacle_to(object, ARRIVED_IN_TIME));
        patcher_prepare(object, &selection, NULL);
        /* A run will resolve these. */
        for (size_t i = 0; i < selection.targets.count; i++) {
            if (selection.targets.items[i].matches->unresolved)
                selection.targets.items[i].skip_reason = NULL;
        }
        listed = account(&selection);
        for (size_t i = 0; i < selection.targets.count; i++) {
            if (selection.targets.items[i].is_wanted)
                listing_print(&selection.targets.items[i], selection.label);
        }
    }
    selection_free(&selection);
    symbol_files_close(&files);
    return listed;
}

size_t wrap_list_object(const struct object *object)
{
    return list(object, true);
}

size_t wrap_list_file(const char *path)
{
    struct object object;
    const char *refusal = listing_map_library(path, &object);
    if (refusal)
        coverage_fail_all(refusal);
    return refusal ? 0 : list(&object, false);
}
