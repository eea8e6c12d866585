#include "preload/life/recording.h"

#include "preload/frames/budget_records.h"
#include "preload/frames/frames.h"
#include "preload/frames/spans.h"
#include "preload/frames/window.h"
#include "preload/hooks/call_cost.h"
#include "preload/hooks/hooks.h"
#include "preload/hooks/patch_watch.h"
#include "preload/host/collector_host.h"
#include "preload/life/attempt.h"
#include "preload/life/clock_error.h"
#include "preload/life/final_report.h"
#include "preload/marks/ranges.h"
#include "preload/process/debug.h"
#include "preload/process/run.h"
#include "preload/stacks/native_stacks.h"
#include "preload/stacks/sampler.h"
#include "preload/store/facts.h"
#include "preload/store/messages.h"

#include <dlfcn.h>

static enum { NOT_BEGUN, UNDER_WAY, STOPPED } state;

void recording_init(void)
{
    thread_init((struct thread_listeners){call_cost_measure, frames_end_ranges});
}

static void leave_capture(void)
{
    capture_leave();
    facts_leave_capture();
    sites_leave_capture();
    thread_leave_capture();
    call_tree_leave_capture();
    budget_records_leave_capture();
    spans_leave_capture();
    timeline_leave_capture();
}

void recording_take_over_child(void)
{
    const struct capture_header *parents = capture_header;
    leave_capture();
    window_after_fork(parents);
    collector_host_after_fork();
}

static void take_settings(const struct settings *chosen)
{
    if (!run_take_settings(chosen))
        messages_warn(WARNING_SETTING, "LIBPROF_OUTPUT is ignored, because its path would be too long");
    debug_init(&settings);
    for (size_t id = 0; id < SETTING_COUNT; id++) {
        if (settings.raw[id])
            facts_setting(settings_table[id].variable, settings.raw[id]);
        for (size_t i = 0; i < settings.items[id].count; i++)
            DEBUG_LOG(DEBUG_SETTINGS, "%s has %s", settings_table[id].variable, settings.items[id].items[i]);
    }
    DEBUG_LOG(DEBUG_SETTINGS, "this is %s of the run %s, whose paths start at %s",
              process.first ? "the first process" : "a later process", run.id, run.folder);
    /* Only where it is needed, since a sandbox may kill a program for asking. */
    if (process.rank >= 0 && settings.raw[SETTING_TIMELINE])
        clock_error_note();
}

int recording_start(const struct settings *chosen)
{
    if (state == UNDER_WAY)
        return -EBUSY;
    bool is_first = state == NOT_BEGUN;
    state = UNDER_WAY;
    process_lock();
    if (!is_first) {
        leave_capture();
        facts_forget_recording();
    }
    if (!is_first || process.is_attached)
        process.start_ns = sys_clock_ns(CLOCK_MONOTONIC);
    take_settings(chosen);
    window_init();
    process_unlock();
    if (is_first) {
        ticks_init(!settings_has(&settings, SETTING_CLOCK, "monotonic"));
        capture_init();
        ranges_init();
    }
    if (ticks_are_of_counter && settings_has(&settings, SETTING_CLOCK, "monotonic"))
        messages_warn(WARNING_SETTING, "LIBPROF_CLOCK is ignored, because only a process's first recording chooses it");
    native_stacks_init(settings_value(&settings, SETTING_STACKS) != NULL);
    timeline_init(settings_size(&settings, SETTING_TIMELINE));
    collector_host_start();
    budget_init();
    if (process.finished)
        process_start_recording();
    hooks_start();
    /* A borrowed thread may be about to ask for its own. */
    if (!process.is_attached)
        dlerror();
    return 0;
}

/* A program may be leaving by _exit just because its driver is stuck. */
static bool collect_device_work(void)
{
    enum { PATIENCE_SECONDS = 2 };
    return collector_host_has_devices() &&
           attempt(collector_host_flush_devices, (struct timespec){.tv_sec = PATIENCE_SECONDS});
}

void recording_stop(enum recording_end why)
{
    static const enum capture_ending endings[] = {[RECORDING_ENDS_WITH_PROCESS] = CAPTURE_EXIT,
                                                  [RECORDING_ENDS_ABRUPTLY] = CAPTURE_RAW_EXIT,
                                                  [RECORDING_ENDS_IN_HANDLER] = CAPTURE_RAW_EXIT,
                                                  [RECORDING_ENDS_MIDWAY] = CAPTURE_STOPPED};
    if (state != UNDER_WAY)
        return;
    state = STOPPED;
    if (endings[why] == CAPTURE_RAW_EXIT) {
        sampler_stop();
        if (why == RECORDING_ENDS_ABRUPTLY && collect_device_work())
            capture_header->has_all_device_work = true;
        patch_watch_check_all_abruptly();
    } else {
        collector_host_flush();
        hooks_stop(why == RECORDING_ENDS_MIDWAY && !process.is_attached);
    }
    window_finish();
    process_stop_recording();
    process_lock();
    if (capture_is_open())
        capture_note_time();
    capture_header->ending = endings[why];
    process_unlock();
}

void recording_leave_capture(void)
{
    process_lock();
    leave_capture();
    process_unlock();
}

void recording_abandon(void)
{
    state = state == NOT_BEGUN ? NOT_BEGUN : STOPPED;
    process.finished = true;
}

int recording_write(const char *path)
{
    return final_report_write(path);
}
