#include "preload/life/attach/attached.h"

#include "preload/hooks/arrivals.h"
#include "preload/hooks/coverage.h"
#include "preload/hooks/gate.h"
#include "preload/host/collector_host.h"
#include "preload/life/environment.h"
#include "preload/life/recording.h"
#include "preload/loader/imports.h"
#include "preload/process/own_stack.h"
#include "preload/process/process.h"
#include "preload/process/run.h"
#include "preload/process/spent.h"
#include "preload/stacks/sample_records.h"
#include "preload/stacks/sampler.h"
#include "preload/stacks/stack_walk.h"
#include "preload/stacks/summons.h"
#include "preload/stacks/tick_signal.h"
#include "preload/store/capture_file.h"
#include "preload/store/jail.h"
#include "preload/store/messages.h"
#include "preload/store/store.h"
#include "report/base/sys.h"
#include "report/io/format_json.h"

#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier): glibc's name */
extern int __cxa_atexit(void (*handler)(void *context), void *context, void *module);

static bool is_recording, is_finished;
static int import_error;

static void end_recording(enum recording_end why)
{
    recording_stop(why);
    process_lock();
    summons_withdraw();
    /* The command has it open. */
    capture_file_remove();
    process_unlock();
}

static void end_with_process(void *why)
{
    /* A vfork child's exit is not its parent's. */
    if (SYS(getpid) == process.pid && __atomic_exchange_n(&is_recording, false, __ATOMIC_ACQ_REL))
        end_recording(*(enum recording_end *)why);
}

static void before_end(enum recording_end why)
{
    if (is_recording && process_page.epoch && !process.has_own_filter)
        isolate_with(ISOLATE_UNCANCELLABLE, end_with_process, &why);
}

static void on_exit_ending(void *unused)
{
    (void)unused;
    before_end(RECORDING_ENDS_WITH_PROCESS);
}

static void before_raw_exit(void)
{
    before_end(RECORDING_ENDS_ABRUPTLY);
}

static void before_chroot(void)
{
}

static void before_exec(int folder, const char *path, char *const *environment)
{
    (void)folder, (void)path, (void)environment;
}

/* Nobody would stop a child's recording. */
static void take_over_child(void)
{
    process.is_attached = process.records_own_block = is_recording = false;
    spent_forget();
    summons_forget();
    recording_take_over_child();
    sampler_is_on = false;
    recording_abandon();
}

static void revert(struct patches *patches, const struct object *object, void *unused)
{
    (void)unused;
    patches_revert(patches, object);
}

static void give_child_its_code(void *unused)
{
    (void)unused;
    process_note_fork();
    process_lock();
    arrivals_visit_patches(revert, NULL);
    process_unlock();
}

static void on_fork_in_child(void)
{
    if (is_recording && !process.has_own_filter)
        isolate(give_child_its_code, NULL);
}

void attached_init(void)
{
    if (process.pid) {
        /* A forked child takes over here, if it has not yet. */
        process_lock();
        process_unlock();
        return;
    }
    import_error = imports_bind_to_libc();
    process.is_attached = true;
    process_init(take_over_child);
    pthread_atfork(NULL, NULL, on_fork_in_child);
    __cxa_atexit(on_exit_ending, NULL, NULL);
    isolation_spare_child_signal();
    report_json_set_up();
    own_stack_init();
    recording_init();
    gate_listen_to_process((struct gate_process_listeners){before_raw_exit, before_chroot, before_exec});
    /* Now, since the command removes any copy of the decoder that it has made. */
    patcher_init();
}

static const char *first_problem;

static void note_problem(const char *problem)
{
    static char text[512];
    if (!first_problem)
        snprintf(text, sizeof text, "%s", problem);
    first_problem = text;
}

void attached_free_settings(struct settings *chosen)
{
    settings_free(chosen);
    memory_free(chosen);
}

static void free_spent_settings(void *chosen, size_t size)
{
    (void)size;
    attached_free_settings(chosen);
}

struct settings *attached_read_settings(char *const *entries, const char *folder, const char **problem)
{
    struct settings *chosen = memory_alloc(sizeof *chosen);
    first_problem = chosen ? NULL : "there is no memory left";
    if (chosen)
        settings_parse(chosen, entries, folder, note_problem);
    if (chosen && first_problem)
        attached_free_settings(chosen);
    *problem = first_problem;
    return first_problem ? NULL : chosen;
}

static const char *open_capture(char path[PATH_MAX])
{
    process_lock();
    if (sampler_is_on)
        sample_records_store();
    else
        store_open();
    bool has_file = capture_is_open() && !capture_header->spilled;
    snprintf(path, PATH_MAX, "%s", capture_file_path());
    process_unlock();
    return has_file ? NULL : "it can write a capture in no folder. Name one with --capture-dir";
}

const char *attached_start(struct settings *chosen, char capture[PATH_MAX])
{
    process.is_attached = true;
    spent_note(free_spent_settings, chosen, 0);
    if (!environ)
        return "it has cleared its environment, which libprof needs";
    environment_describe_process();
    jail_note_root();
    /* Nothing has watched the loader meanwhile. */
    stack_walk_note_dlclose();
    is_recording = true;
    patches_are_held_back = true;
    recording_start(chosen);
    patches_are_held_back = false;
    if (import_error)
        messages_warn(WARNING_ACCURACY, "times may be wrong if the program replaces functions of libc: %s",
                      sys_error_text(import_error));
    return open_capture(capture);
}

void attached_go(void)
{
    collector_host_join();
    process_lock();
    if (sampler_is_on)
        summons_send();
    process_unlock();
}

void attached_end_ticks(void)
{
    process_lock();
    summons_withdraw();
    sampler_stop();
    process_unlock();
    tick_signal_discard();
}

void attached_finish(void)
{
    if (!__atomic_exchange_n(&is_recording, false, __ATOMIC_ACQ_REL))
        return;
    is_finished = true;
    /* The thread may be inside malloc, which fnmatch calls in any other locale. */
    locale_t programs_locale = uselocale(newlocale(LC_ALL_MASK, "C", NULL));
    end_recording(RECORDING_ENDS_MIDWAY);
    uselocale(programs_locale);
}

void attached_stop(void)
{
    attached_finish();
    if (!is_finished)
        return;
    is_finished = false;
    recording_leave_capture();
    coverage_free_patterns();
}
