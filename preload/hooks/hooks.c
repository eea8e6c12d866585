#include "preload/hooks/hooks.h"

#include "preload/hooks/arrivals.h"
#include "preload/hooks/coverage.h"
#include "preload/hooks/gate.h"
#include "preload/hooks/memory_hooks.h"
#include "preload/hooks/patch_watch.h"
#include "preload/hooks/python/choice.h"
#include "preload/hooks/python/entry.h"
#include "preload/loader/loader_locks.h"
#include "preload/loader/object_table.h"
#include "preload/marks/tools/tool_search.h"
#include "preload/marks/torch/observer.h"
#include "preload/process/debug.h"
#include "preload/process/other_threads.h"
#include "preload/stacks/sampler.h"
#include "preload/stacks/stack_walk.h"
#include "preload/store/facts.h"
#include "preload/store/messages.h"
#include "report/base/sys.h"

#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static bool is_active, has_started, has_patterns;

static bool is_following(void)
{
    return is_active && !process.finished && (has_patterns || sampler_is_on || tool_search_is_on());
}

bool hooks_are_active(void)
{
    return is_active;
}

static void on_announcement(void *caller)
{
    arrivals_wrap(ARRIVED_LATE, caller);
}

void hooks_on_object_init(const void *caller)
{
    /* The loader has just added that object to its list. */
    loader_note_list_is_free();
    /* What libprof opens for itself is wrapped too, since the program may go on to use the same library. */
    if (is_following())
        isolate(on_announcement, (void *)caller);
}

/* A call of one of the loader's functions, which will itself take the load lock. */
struct loader_call {
    void (*prepare)(void *call); /* under that lock */
    const void *handle;
};

static void prepare_under_lock(void *call)
{
    loader_with_load_lock(((struct loader_call *)call)->prepare, call);
}

static void before_loader_call(void (*prepare)(void *call), const void *handle)
{
    if (is_following())
        isolate(prepare_under_lock, &(struct loader_call){prepare, handle});
}

static bool refresh_table(void)
{
    uint64_t latest_serial;
    return object_table_refresh_if_changed(&latest_serial) == 0;
}

/* The last chance to wrap a library that did not announce itself. */
static void prepare_for_dlsym(void *unused)
{
    (void)unused;
    if (!loader_list_is_free())
        loader_after_dlopen();
    uint64_t latest_serial;
    bool table_is_fresh = object_table_refresh_if_changed(&latest_serial) == 0;
    if (table_is_fresh && arrivals_are_waiting(latest_serial))
        arrivals_wrap(ARRIVED_UNNOTICED, NULL);
    patch_watch_check_some(WATCH_EFFORT_OF_DLSYM, table_is_fresh);
}

static void prepare_for_dlopen(void *unused)
{
    (void)unused;
    if (!loader_list_is_free())
        loader_before_dlopen();
    patch_watch_check_some(WATCH_EFFORT_OF_DLOPEN, refresh_table());
}

static void prepare_for_dlclose(void *call)
{
    patch_watch_check_before_close(((struct loader_call *)call)->handle, refresh_table());
}

static void before_dlsym(void)
{
    before_loader_call(prepare_for_dlsym, NULL);
}

static void before_dlopen(void)
{
    before_loader_call(prepare_for_dlopen, NULL);
}

static void before_dlclose(const void *handle)
{
    if (sampler_is_on)
        stack_walk_note_dlclose();
    before_loader_call(prepare_for_dlclose, handle);
}

static void warn_of_namespace(void *unused)
{
    (void)unused;
    messages_warn(WARNING_COVERAGE, "the program calls dlmopen, and libraries in other namespaces are not wrapped");
}

static void before_dlmopen(void)
{
    isolate(warn_of_namespace, NULL);
}

struct memory_call {
    uintptr_t start;
    size_t size;
    bool is_done;
};

static void check_range(void *context)
{
    const struct memory_call *call = context;
    patch_watch_check_range(call->start, call->size);
}

/* Whoever patches code calls this after writing it, or before putting the old bytes back. */
static void before_mprotect(uintptr_t start, size_t size)
{
    if (is_following() && object_table_overlaps(start, start + size))
        isolate(check_range, &(struct memory_call){start, size, false});
}

static void drop_pages(void *context)
{
    struct memory_call *call = context;
    call->is_done = patch_watch_drop_pages(call->start, call->size);
}

static bool before_madvise(uintptr_t start, size_t size, int advice)
{
    struct memory_call call = {start, size, false};
    if (advice == MADV_DONTNEED && is_following() && object_table_overlaps(start, start + size))
        isolate(drop_pages, &call);
    return call.is_done;
}

/* The loader runs these before any library's code, libprof's included. A sanitizer's own is of no interest. */
static void warn_of_preinit_functions(void)
{
    struct loaded_object program;
    if (!object_table_find(getauxval(AT_PHDR), &program) || !object_dynamic_value(&program.object, DT_PREINIT_ARRAYSZ))
        return;
    static const char sanitizer[] = "__sanitizer_";
    const struct object *object = &program.object;
    const uintptr_t *functions = (const uintptr_t *)(object->base + object_dynamic_value(object, DT_PREINIT_ARRAY));
    size_t own = 0;
    for (size_t i = 0; i < object_dynamic_value(object, DT_PREINIT_ARRAYSZ) / sizeof *functions; i++)
        own += object_segment_at(object, functions[i], 1, PF_X) != NULL;
    if (own > (size_t)object_dynamic_names_hold(object, sanitizer, strlen(sanitizer)))
        messages_warn(
            WARNING_COVERAGE,
            "the .preinit_array functions of %s ran before anything could be wrapped, so their calls, and any "
            "that they made, are missing",
            object->name);
}

static void print_explanation(const char *message)
{
    messages_print("%s", message);
}

static void list_and_exit(const char *only_path)
{
    if (*only_path)
        coverage_note_program(basename(only_path));
    size_t listed = is_active ? arrivals_list(only_path) : 0;
    python_choice_refuse("Python functions are found only as their files run, so they cannot be listed");
    coverage_publish();
    if (!listed)
        facts_visit_pattern_messages(print_explanation);
    SYS(exit_group, listed ? 0 : 1);
}

static bool prepare_to_wrap(size_t pattern_count)
{
    has_patterns = pattern_count > 0;
    python_entry_init();
    memory_hooks_init();
    if (!has_patterns && !sampler_is_on && !tool_search_warrants_patches()) {
        tool_search_give_up("nothing else needs libc to be wrapped. To have it even so, name it in LIBPROF_COLLECTORS");
        DEBUG_LOG(DEBUG_HOOKS, "nothing is wrapped, because no function is named");
        return false;
    }
    object_table_name_program();
    loader_locks_init();
    gate_init((struct gate_listeners){before_dlopen, before_dlmopen, before_dlsym, before_dlclose, before_mprotect,
                                      before_madvise, messages_note_exit});
    const char *failure = !patches_are_held_back && other_threads_are_present()
                              ? "threads were running before libprof was loaded, so patching "
                                "is not safe. Put libprof in LD_PRELOAD"
                              : patcher_init();
    if (failure)
        DEBUG_LOG(DEBUG_HOOKS, "nothing is wrapped: %s", failure);
    coverage_fail_all(failure);
    if (failure) {
        sampler_give_up("no function of libc can be wrapped: %s", failure);
        tool_search_give_up(failure);
    }
    return !failure;
}

/* Either no other thread is running, or the caller holds the load lock. */
void hooks_start(void)
{
    const char *list_path = list_find_variable(environ, RUN_LIST_VARIABLE);
    is_active = prepare_to_wrap(coverage_init());
    if (list_path)
        list_and_exit(list_path);
    if (is_active)
        arrivals_wrap(ARRIVED_IN_TIME, NULL);
    if (is_active && !has_started && !process.is_attached)
        warn_of_preinit_functions();
    has_started = true;
    coverage_publish();
}

void hooks_start_again(const struct settings *added)
{
    torch_observer_stop(true);
    is_active = prepare_to_wrap(coverage_add(added));
    if (is_active)
        arrivals_wrap(ARRIVED_IN_TIME, NULL);
    coverage_publish();
}

void hooks_give_up(void)
{
    is_active = false;
}

void hooks_stop(bool restores_code)
{
    if (!is_active)
        return;
    is_active = false;
    torch_observer_stop(restores_code);
    patch_watch_check_all();
    arrivals_note_missed();
    if (restores_code && !other_threads_are_absent())
        messages_warn(WARNING_COVERAGE,
                      "functions stay wrapped after the recording, because other threads may be running them");
    else if (restores_code)
        arrivals_unwrap();
}

void hooks_flush_streams(void)
{
    gate_is_exiting = true;
    fcloseall();
}
