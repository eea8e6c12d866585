#include "report/io/capture/facts.h"

#include "report/base/text.h"
#include "report/format/metric_labels.h"

#include "report/io/json_peaks.h"
#include <string.h>

static const struct {
    const char *code, *subject;
} loss_warnings[CAPTURE_LOSS_SLOTS] = {
    [LOSS_INTERRUPTED_HOOK] = {"interrupted_hooks",
                               "calls counted but not timed, because a signal handler made them inside a libprof hook"},
    [LOSS_CALLERS] = {"call_site_limit",
                      "calls counted but not timed, past the limit on distinct call sites (wrap fewer functions)"},
    [LOSS_GENERATED_CALLER] =
        {"generated_callers",
         "calls counted but not timed, because generated code made them and its runtime walks the stack"},
    [LOSS_THREADS] = {"thread_limit", "calls counted but not timed, past the limit on live threads"},
    [LOSS_STACK] = {"frame_limit", "calls counted but not timed, past the limit on open frames in one thread"},
    [LOSS_SUSPENDED] =
        {"suspended_call_limit",
         "calls that returned but are not timed to their end, past the limit on suspended calls (coroutines)"},
    [LOSS_MEMORY] = {"untimed_for_memory",
                     "calls counted but not timed, because libprof ran out of memory or the capture reached its limit"},
    [LOSS_UNRECORDED] =
        {"unrecorded_calls",
         "calls missing altogether, because libprof ran out of memory or the capture reached its limit"},
    [LOSS_NAMES] = {"name_limit",
                    "names recorded as '(other names)', past the limit on distinct names (keep counters out of names)"},
    [LOSS_OPEN_RANGES] = {"open_range_limit", "ranges counted but not timed, past the limit on open start/end ranges"},
    [LOSS_OVERLAPPING_RANGES] = {"overlapping_range_limit",
                                 "ranges counted but not timed, past the limit on those that overlap without nesting"},
    [LOSS_UNMATCHED_END] = {"unmatched_ends", "range ends or pops ignored, because no such range was open"},
    [LOSS_DURATION] = {"lost_durations",
                       "timed calls left out of percentiles and of 'completed', because libprof ran out of memory"},
    [LOSS_COUNTERS] = {"unread_counters",
                       "calls whose counters could not be read, and are left out of the counter totals"},
    [LOSS_DOMAINS] = {"domain_limit", "NVTX domains recorded as the default domain, past the limit on domains"},
    [LOSS_NATIVE_STACKS] =
        {"stack_limit",
         "GPU calls recorded without their callers, past the limit on distinct stacks or for lack of memory"},
    [LOSS_ARGUMENTS] = {"unread_arguments",
                        "calls with a value that could not be read or worked out, which is null in its group and "
                        "missing from FLOPs and bytes (a bad pointer, an overflow, or a copy that the compiler made)"},
    [LOSS_NOTES] = {"lost_notes",
                    "calls recorded without their FLOPs, bytes or labels, because libprof ran out of memory"},
    [LOSS_CALLS_LEFT_OUT] = {"calls_left_out",
                             "calls and ranges left out, because they began outside the recording window"},
    [LOSS_SAMPLES] = {"lost_samples",
                      "samples missing, because libprof ran out of memory or the capture reached its limit"},
    [LOSS_SAMPLED_STACKS] = {"sampled_stack_limit",
                             "samples recorded without their callers, past the limit on distinct stacks"},
    [LOSS_PYTHON_FUNCTIONS] = {"python_function_limit",
                               "Python frames recorded as unknown callers, past the limit on Python functions"},
    [LOSS_UNSAMPLED_THREADS] = {"unsampled_threads",
                                "threads that were not sampled, because they could have no timer or no signal stack"},
    [LOSS_CAUSE] = {"unknown_causes", "pieces of work at the top of the tree, because their collector gave a cause "
                                      "that is no position of this process"},
    [LOSS_GPU_WORK_LEFT_OUT] = {"gpu_work_left_out",
                                "kernels and copies left out, because they were launched outside the recording window"},
};

static enum process_ending ending_of(const struct capture_header *header, enum capture_source source)
{
    static const enum process_ending endings[] = {[CAPTURE_EXIT] = ENDING_EXIT,
                                                  [CAPTURE_RAW_EXIT] = ENDING_RAW_EXIT,
                                                  [CAPTURE_SIGNAL] = ENDING_SIGNAL,
                                                  [CAPTURE_EXEC] = ENDING_EXEC,
                                                  [CAPTURE_STOPPED] = ENDING_RUNNING};
    if (header->ending != CAPTURE_NOT_ENDED && header->ending < COUNT_OF(endings))
        return endings[header->ending];
    return source == CAPTURE_LEFT_FILE ? ENDING_UNKNOWN : ENDING_RUNNING;
}

struct profile_process *capture_facts_begin(struct profile *profile, const struct capture_header *header,
                                            enum capture_source source)
{
    struct profile_process *process = ARRAY_APPEND(&profile->processes);
    if (!process)
        return NULL;
    *process = (struct profile_process){.id = memory_copy_text(""),
                                        .run = memory_copy_text(""),
                                        .host = memory_copy_text(""),
                                        .pid = (uint32_t)header->pid,
                                        .start_unix_ns = header->start_unix_ns,
                                        .ending = ending_of(header, source)};
    if (header->rank >= 0)
        process->rank = KNOWN_COUNT((uint64_t)header->rank);
    if (header->ending == CAPTURE_SIGNAL)
        process->signal = (uint32_t)header->signal;
    return process;
}

static void set_unless_empty(char **field, const char *text)
{
    text_replace(field, *text ? text : NULL);
}

static void add_process_fact(struct profile_process *process, const struct fact *fact)
{
    const struct {
        const char *key;
        char **field;
    } texts[] = {{"id", &process->id},
                 {"run", &process->run},
                 {"host", &process->host},
                 {"launcher", &process->launcher},
                 {"report", &process->report}};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (strcmp(fact->key, texts[i].key) == 0)
            set_unless_empty(texts[i].field, fact->detail);
    }
    if (strcmp(fact->key, "job_size") == 0)
        process->job_size = fact->number;
    if (strcmp(fact->key, "clock_error_ns") == 0)
        process->clock_error_ns = fact->number;
    if (strcmp(fact->key, "peaks") == 0) {
        peaks_free(process->peaks);
        process->peaks = json_peaks_parse(fact->detail);
    }
}

static void add_metric(struct profile *profile, const struct fact *fact)
{
    struct profile_metric *metric = metrics_declare(&profile->metrics, fact->key);
    if (!metric)
        return;
    text_replace(&metric->unit, fact->detail);
    metric->combine = text_find(metric_combine_names, COMBINE_OTHER, fact->extra);
    metric->scope = fact->number & CAPTURE_METRIC_OF_PROCESS ? METRIC_OF_PROCESS : METRIC_OF_THREAD;
    if (fact->number & CAPTURE_METRIC_OF_GPU)
        metric->scope = METRIC_OF_GPU;
    metric->is_estimate = fact->number & CAPTURE_METRIC_IS_ESTIMATE;
}

static void add_collector_state(struct profile *profile, const struct fact *fact)
{
    struct profile_collector *collector = coverage_collector(&profile->coverage, fact->key);
    if (!collector)
        return;
    collector->state = text_find(coverage_state_names, COLLECTOR_IN_OTHER_STATE, fact->detail);
    set_unless_empty(&collector->reason, fact->extra);
}

static void add_collector_detail(struct profile *profile, const struct fact *fact)
{
    struct profile_collector *collector = coverage_collector(&profile->coverage, fact->detail);
    if (!collector)
        return;
    if (*fact->extra)
        named_texts_set(&collector->details, fact->key, fact->extra);
    else
        named_texts_remove(&collector->details, fact->key);
}

static void add_collector_count(struct profile *profile, const struct fact *fact)
{
    struct profile_collector *collector = coverage_collector(&profile->coverage, fact->detail);
    if (collector)
        named_numbers_set(&collector->counts, fact->key, fact->number);
    char *code = memory_format("%s.%s", fact->detail, fact->key);
    warnings_add_count(&profile->warnings, code, fact->extra, fact->number);
    memory_free(code);
}

static void add_pattern(struct profile *profile, const struct fact *fact)
{
    struct profile_pattern *pattern = coverage_pattern(&profile->coverage, fact->key);
    if (!pattern)
        return;
    pattern->wrapped = fact->number;
    set_unless_empty(&pattern->message, fact->detail);
}

static void add_late_object(struct profile *profile, const struct fact *fact)
{
    struct uncovered *object = coverage_late_object(&profile->coverage, fact->key);
    if (object)
        set_unless_empty(&object->reason, fact->detail);
}

static void add_device_model(struct profile_process *process, const struct fact *fact)
{
    struct device_usage *device = profile_process_device(process, fact->key);
    if (!device)
        return;
    memory_free(device->model);
    device->model = memory_copy_text(fact->detail);
}

static void add_device_value(struct profile_process *process, const struct fact *fact)
{
    struct device_usage *device = profile_process_device(process, fact->detail);
    if (device)
        named_numbers_set(&device->values, fact->key, fact->number);
}

static void add_valid_fact(struct profile *profile, struct profile_process *process, const struct fact *fact)
{
    switch (fact->kind) {
    case FACT_PROCESS:
        add_process_fact(process, fact);
        break;
    case FACT_ARGUMENT:
        list_append(&process->command, memory_copy_text(fact->detail));
        break;
    case FACT_SETTING:
        named_texts_set(&process->settings, fact->key, fact->detail);
        break;
    case FACT_METRIC:
        add_metric(profile, fact);
        break;
    case FACT_COLLECTOR:
        add_collector_state(profile, fact);
        break;
    case FACT_DETAIL:
        add_collector_detail(profile, fact);
        break;
    case FACT_COUNT:
        add_collector_count(profile, fact);
        break;
    case FACT_PATTERN:
        add_pattern(profile, fact);
        break;
    case FACT_SKIPPED:
        coverage_add_uncovered(&profile->coverage.skipped, fact->key, fact->detail, fact->extra);
        break;
    case FACT_UNTIMED:
        coverage_add_uncovered(&profile->coverage.untimed, fact->key, fact->detail, fact->extra);
        break;
    case FACT_LATE:
        add_late_object(profile, fact);
        break;
    case FACT_DEVICE:
        add_device_value(process, fact);
        break;
    case FACT_DEVICE_MODEL:
        add_device_model(process, fact);
        break;
    case FACT_WARNING:
        warnings_add(&profile->warnings, *fact->detail ? fact->detail : NULL, fact->key);
        break;
    default:
        break;
    }
}

void capture_facts_add(struct profile *profile, struct profile_process *process, const struct fact *fact)
{
    char *key = text_as_utf8(fact->key), *detail = text_as_utf8(fact->detail), *extra = text_as_utf8(fact->extra);
    if (key && detail && extra)
        add_valid_fact(profile, process, &(struct fact){fact->kind, fact->number, key, detail, extra});
    memory_free(key);
    memory_free(detail);
    memory_free(extra);
}

/* The first, or NULL. */
static const struct profile_row *a_launch(const struct profile *profile)
{
    for (size_t i = 0; i < profile->rows.count; i++) {
        if (profile->rows.items[i].key.kind == KIND_LAUNCH)
            return &profile->rows.items[i];
    }
    return NULL;
}

static void state_pause(struct profile *profile, const struct capture_header *header)
{
    struct profile_process *process = &profile->processes.items[0];
    uint64_t end_ns = header->start_ns + process->wall_ns, paused_ns = header->paused_ns;
    bool is_paused = header->pause & PAUSE_FROM_OUTSIDE;
    if (is_paused && end_ns > header->paused_since_ns)
        paused_ns += end_ns - header->paused_since_ns;
    if (!is_paused && !paused_ns)
        return;
    process->paused_ns = KNOWN_COUNT(paused_ns);
    char *text = memory_format("recording in pid %d was paused from outside for %s of its %s", header->pid,
                               text_duration(paused_ns).text, text_duration(process->wall_ns).text);
    profile_warn(profile, text);
    memory_free(text);
}

void capture_facts_end(struct profile *profile, const struct capture_header *header, enum capture_source source)
{
    if (source != CAPTURE_LEFT_FILE && header->ending == CAPTURE_NOT_ENDED)
        warnings_add(&profile->warnings, CAPTURE_SNAPSHOT_CODE,
                     "this is a snapshot of a program that is still running");
    state_pause(profile, header);
    uint64_t unknown_losses = 0;
    for (size_t loss = 0; loss < CAPTURE_LOSS_SLOTS; loss++) {
        warnings_add_count(&profile->warnings, loss_warnings[loss].code, loss_warnings[loss].subject,
                           header->losses[loss]);
        unknown_losses += loss_warnings[loss].code ? 0 : header->losses[loss];
    }
    warnings_add_count(&profile->warnings, "unknown_losses", "losses of a kind that only a later libprof can explain",
                       unknown_losses);
    const struct profile_row *launch = a_launch(profile);
    if (header->ending != CAPTURE_EXIT && header->ending != CAPTURE_STOPPED && !header->has_all_device_work && launch)
        profile_warn(profile, device_apis_if_cut_short(launch->key.object));
    if (header->spilled && source != CAPTURE_OWN_MEMORY)
        profile_warn(profile, "the capture file could not grow: call paths and threads that were first seen after "
                              "that are missing, so counts and times are too low");
}
