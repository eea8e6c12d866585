/* The library's start, before any of the program's constructors, and its end, after all of its destructors. */
#include "preload/hooks/coverage.h"
#include "preload/hooks/gate.h"
#include "preload/hooks/hooks.h"
#include "preload/life/attach/attach.h"
#include "preload/life/environment.h"
#include "preload/life/final_report.h"
#include "preload/life/last_moments.h"
#include "preload/life/recording.h"
#include "preload/life/samples_only.h"
#include "preload/life/unprofiled.h"
#include "preload/loader/imports.h"
#include "preload/process/isolation.h"
#include "preload/process/own_stack.h"
#include "preload/process/process.h"
#include "preload/process/run.h"
#include "preload/stacks/sample_records.h"
#include "preload/stacks/sampler.h"
#include "preload/store/jail.h"
#include "preload/store/messages.h"
#include "preload/store/store.h"
#include "report/base/sys.h"
#include "report/io/format_json.h"

#include <pthread.h>
#include <signal.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): these names are glibc's and AddressSanitizer's */
extern int __cxa_atexit(void (*handler)(void *context), void *context, void *module);
EXPORTED void __gmon_start__(void);
EXPORTED const char *__asan_default_options(void);

/* Without this, a program built with AddressSanitizer refuses to run under any preloaded library. */
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
/* NOLINTEND(bugprone-reserved-identifier) */

static bool is_started;

static void note_fork(void *unused)
{
    (void)unused;
    process_note_fork();
    sampler_continue_in_child();
}

static void on_fork_in_child(void)
{
    isolate(note_fork, NULL);
}

static void keep_samples(void)
{
    process_lock();
    sample_records_store();
    process_unlock();
}

/* Or else the run's report would have only its shell's word that a pattern matched nothing. */
static bool has_coverage_for_run(void)
{
    return sampler_is_on && messages_journal_path() && !process.forked && process.rank < 0 && coverage_wrapped_count();
}

static void finish(void *why)
{
    /* A vfork child's exit is not its parent's. */
    if (SYS(getpid) != process.pid || process.finished)
        return;
    last_moments_listen_while_stalled();
    if (has_coverage_for_run())
        keep_samples();
    if (capture_is_open() || (process.first && sampler_is_on)) {
        last_moments_free_descriptor();
        last_moments_stop_timers();
    }
    recording_stop(*(enum recording_end *)why);
    recording_write(NULL);
}

/* A program must not die under its own filter for the sake of samples, which were taken without being asked for. */
static bool must_make_no_system_call(void)
{
    return process.has_own_filter && !(process_page.epoch && store_has_calls());
}

static void end_recording(enum recording_end why)
{
    if (!must_make_no_system_call())
        isolate_with(ISOLATE_UNCANCELLABLE, finish, &why);
    else if (capture_header->ending == CAPTURE_NOT_ENDED)
        capture_header->ending = why == RECORDING_ENDS_WITH_PROCESS ? CAPTURE_EXIT : CAPTURE_RAW_EXIT;
}

static void on_exit_ending(void *unused)
{
    (void)unused;
    hooks_flush_streams();
    /* A forked child that never used libprof has nothing to say, and a sandbox may kill it for any system call. */
    if (process_page.epoch != 0 && final_report_is_needed())
        end_recording(RECORDING_ENDS_WITH_PROCESS);
}

/* A handler runs with its signal blocked, unless it asks otherwise. Under a filter, even asking may be fatal. */
static bool may_be_in_handler(void)
{
    uint64_t blocked = 0;
    return process.has_own_filter || SYS(rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked) != 0 || blocked;
}

/* Workers and shells end so as a rule. Their captures would otherwise pile up where nobody sees them. */
static void before_raw_exit(void)
{
    if (process_page.epoch != 0 && !process.finished && (capture_is_open() || (process.first && sampler_is_on)))
        end_recording(may_be_in_handler() ? RECORDING_ENDS_IN_HANDLER : RECORDING_ENDS_ABRUPTLY);
}

static void prepare_for_jail(void *unused)
{
    (void)unused;
    process_lock();
    /* Or else its samples would take a worker's spare. */
    if (sampler_is_on && process.first)
        sample_records_store();
    store_prepare_for_jail();
    process_unlock();
}

static void before_chroot(void)
{
    if (!process.finished && !must_make_no_system_call())
        isolate(prepare_for_jail, NULL);
}

static void prepare_for_exec(void *unused)
{
    (void)unused;
    if (SYS(getpid) != process.pid)
        return;
    process_lock();
    if (sampler_is_on && !store_has_calls())
        samples_only_before_exec();
    process_unlock();
}

static void before_exec(int folder, const char *path, char *const *environment)
{
    if (must_make_no_system_call())
        return;
    unprofiled_before_exec(folder, path, environment);
    if (process_page.epoch != 0 && capture_is_open() && !store_has_calls())
        isolate(prepare_for_exec, NULL);
}

static void start(void *unused)
{
    (void)unused;
    int import_error = imports_bind_to_libc();
    int fork_error = process_init(recording_take_over_child);
    pthread_atfork(NULL, NULL, on_fork_in_child);
    report_json_set_up();
    environment_join_run();
    environment_read_settings();
    if (import_error)
        messages_warn(WARNING_ACCURACY,
                      "times may be wrong if the program replaces functions of libc, which libprof cannot bypass: %s",
                      sys_error_text(import_error));
    if (fork_error)
        messages_warn(WARNING_ACCURACY,
                      "the calls of a child made by _Fork or a raw system call would count as its parent's, because "
                      "MADV_WIPEONFORK is refused: %s",
                      sys_error_text(fork_error));
    own_stack_init();
    jail_note_root();
    recording_init();
    gate_listen_to_process((struct gate_process_listeners){before_raw_exit, before_chroot, before_exec});
    /* With no module, the handler does not run among this library's destructors, but after everyone's. */
    if (__cxa_atexit(on_exit_ending, NULL, NULL) != 0)
        messages_warn(WARNING_MEMORY,
                      "no report will be written at exit: out of memory. `libprof report` can read the capture");
    recording_start(&settings);
    /* So that `libprof run` has a report even of a program that is killed before its first sample. */
    if (sampler_is_on && process.first && messages_journal_path())
        keep_samples();
    if (hooks_are_active())
        unprofiled_init();
    else
        messages_watch_for_exit();
}

__attribute__((constructor)) static void start_once(void)
{
    /* environ is unset until libc has been initialised. */
    if (is_started || !environ)
        return;
    is_started = true;
    machine_init();
    if (!attach_claims_library() && isolate(start, NULL) != 0) {
        static const char message[] = "libprof: off, because there is no memory for its stack\n";
        SYS(write, STDERR_FILENO, message, sizeof message - 1);
    }
}

/* Each object's _init calls this, after its relocation and before its constructors: at start-up and in dlopen. */
void __gmon_start__(void) /* NOLINT(bugprone-reserved-identifier) */
{
    start_once();
    hooks_on_object_init(__builtin_return_address(0));
}
