/* The timeline as Chrome's trace JSON. Categories and arguments are spelled as PyTorch's profiler spells them, since
 * Holistic Trace Analysis knows no others. */
#include "report/base/text.h"
#include "report/model/row_roles.h"
#include "report/model/sections.h"
#include "report/views/format_writers.h"
#include "report/views/perfetto_tracks.h"
#include "report/views/runtime_names.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* Above any id that Linux gives, for the tracks that are no process or thread. */
enum { FIRST_INVENTED_ID = 5000000 };
enum { HOT_FUNCTIONS = 10 };

#define MICROSECONDS "%" PRIu64 ".%03u"
#define AS_MICROSECONDS(ns) (ns) / 1000, (unsigned)((ns) % 1000)

struct trace {
    FILE *stream;
    const struct profile *profile;
    uint64_t origin_unix_ns;
    uint32_t next_id;
    struct map taken_pids;
    struct map threads; /* of the group being written: by id, each index plus one */
    const char *separator;
    bool has_runtime_names;
};

static const struct profile_process *process_of(const struct trace *trace, const struct slice *slice)
{
    return &trace->profile->processes.items[slice->event->process];
}

static uint64_t offset_ns(const struct trace *trace, const struct profile_process *process)
{
    uint64_t start_ns = process->start_unix_ns;
    return start_ns ? start_ns - trace->origin_unix_ns : 0;
}

static uint64_t start_ns_of(const struct trace *trace, const struct slice *slice)
{
    return offset_ns(trace, process_of(trace, slice)) + slice->event->start_ns;
}

/* Frees the string. Perfetto does not decode \u, and reads on past the end of a string that ends in a backslash. */
static void write_text(const struct trace *trace, char *string)
{
    char *safe = text_escaped(text_or_empty(string), "");
    size_t length = safe ? strlen(safe) : 0;
    json_t *text = safe ? json_sprintf("%s%s", safe, length && safe[length - 1] == '\\' ? "x5c" : "") : NULL;
    json_dumpf(text, trace->stream, JSON_ENCODE_ANY);
    json_decref(text);
    memory_free(string);
    memory_free(safe);
}

static void begin_event(struct trace *trace, char phase, const struct slice *on, uint64_t time_ns)
{
    fprintf(trace->stream,
            "%s{\"ph\": \"%c\", \"pid\": %u, \"tid\": %u, \"ts\": " MICROSECONDS ", \"name\": ", trace->separator,
            phase, on->pid, on->tid, AS_MICROSECONDS(time_ns));
    trace->separator = ",\n";
}

static void write_name(struct trace *trace, const struct slice *on, const char *of_what, char *name)
{
    begin_event(trace, 'M', on, 0);
    fprintf(trace->stream, "\"%s_name\", \"args\": {\"name\": ", of_what);
    write_text(trace, name);
    fputs("}}", trace->stream);
}

static char *group_name(const struct profile_process *process, const struct slice *slice)
{
    const char *path = profile_process_program(process);
    const char *host = text_or_empty(process->host);
    char rank[32] = "";
    if (process->rank.is_known)
        snprintf(rank, sizeof rank, "rank %" PRIu64 ", ", process->rank.value);
    bool is_gpu = slice_is_on_gpu(slice);
    return memory_format("%s%s%s (%spid %" PRIu64 "%s%s)", is_gpu ? slice->row->key.device.name : "",
                         is_gpu ? " of " : "", basename(path), rank, process->pid, *host ? " on " : "", host);
}

static const char *clock_statement(const struct trace *trace)
{
    return text_or_empty(trace->profile->clock.statement);
}

static void mark_what_was_dropped(struct trace *trace, const struct profile_process *process, const struct slice *on)
{
    uint64_t dropped = profile_process_dropped_events(process);
    if (!dropped)
        return;
    begin_event(trace, 'i', on, offset_ns(trace, process) + process->timeline->complete_from_ns);
    fprintf(trace->stream,
            "\"libprof dropped %s events that ended before this\", \"cat\": \"libprof\", \"s\": \"p\", "
            "\"args\": {\"dropped\": %" PRIu64 "}}",
            text_count(dropped).text, dropped);
}

/* Spoils `times`, which go by function. */
static void write_hottest(struct trace *trace, uint64_t *times, uint64_t all_ns)
{
    const struct sampled *sampled = &trace->profile->sampled;
    for (int place = 1; place <= HOT_FUNCTIONS; place++) {
        size_t hottest = 0;
        for (size_t i = 1; i < sampled->functions.count; i++)
            hottest = times[i] > times[hottest] ? i : hottest;
        if (!times[hottest])
            return;
        fprintf(trace->stream, ", \"hot %02d\": ", place);
        write_text(trace, memory_format("%.1f%% %s", 100 * (double)times[hottest] / (double)all_ns,
                                        sampled_function_name(&sampled->functions.items[hottest])));
        times[hottest] = 0;
    }
}

/* A capture keeps no time of a single sample, so slices for them would be invented. */
static void mark_samples(struct trace *trace, const struct profile_process *process, const struct slice *on)
{
    const struct sampled *sampled = &trace->profile->sampled;
    uint64_t *times = memory_alloc_array(sampled->functions.count + 1, sizeof *times), all_ns = 0;
    ARRAY_EACH(node, sampled->nodes) {
        if (times && node->process == on->event->process) {
            times[node->function] += node->self.cpu_ns;
            all_ns += node->self.cpu_ns;
        }
    }
    if (all_ns) {
        begin_event(trace, 'i', on, offset_ns(trace, process));
        fprintf(trace->stream,
                "\"Sampled CPU time of the whole run\", \"cat\": \"libprof\", \"s\": \"p\", \"args\": {\"all\": \"%s\"",
                text_duration(all_ns).text);
        write_hottest(trace, times, all_ns);
        fputs("}}", trace->stream);
    }
    memory_free(times);
}

/* A process keeps its pid unless another has it: one on another host, or itself before an exec. */
static uint32_t choose_pid(struct trace *trace, const struct profile_process *process, const struct slice *slice)
{
    uint64_t pid = process->pid;
    if (slice_is_on_gpu(slice) || !pid || pid >= FIRST_INVENTED_ID || map_get(&trace->taken_pids, NUMBER_KEY(pid)))
        return trace->next_id++;
    map_set(&trace->taken_pids, NUMBER_KEY(pid), true);
    return (uint32_t)pid;
}

static void index_thread_names(struct trace *trace, const struct profile_process *process)
{
    map_free(&trace->threads);
    for (size_t i = 0; i < process->threads.count; i++)
        map_set(&trace->threads, NUMBER_KEY((uint64_t)process->threads.items[i].id), i + 1);
}

static void name_track(struct trace *trace, const struct slice *slice)
{
    size_t place = map_get(&trace->threads, NUMBER_KEY((uint32_t)slice->event->thread));
    const char *name = place ? process_of(trace, slice)->threads.items[place - 1].name : NULL;
    if (!*text_or_empty(name))
        name = "thread";
    char lane[64] = "";
    if (slice->lane && slice_is_on_gpu(slice))
        snprintf(lane, sizeof lane, ", overlapping (%u)", slice->lane);
    else if (slice->lane)
        snprintf(lane, sizeof lane, " %d, not nested (%u)", slice->event->thread, slice->lane);
    write_name(trace, slice, "thread",
               slice_is_on_gpu(slice) ? memory_format("stream %u%s", slice->event->stream, lane)
                                      : memory_format("%s%s", name, lane));
}

static void place_on_track(struct trace *trace, struct slice *slice, const struct slice *previous)
{
    bool is_new_group = !previous || !slices_share_group(previous, slice);
    if (!is_new_group && slices_share_owner(previous, slice) && previous->lane == slice->lane) {
        slice->pid = previous->pid;
        slice->tid = previous->tid;
        return;
    }
    const struct profile_process *process = process_of(trace, slice);
    int32_t thread = slice->event->thread;
    slice->pid = is_new_group ? choose_pid(trace, process, slice) : previous->pid;
    bool is_thread = !slice_is_on_gpu(slice) && !slice->lane && thread > 0 && thread < FIRST_INVENTED_ID;
    slice->tid = is_thread ? (uint32_t)thread : trace->next_id++;
    if (is_new_group) {
        write_name(trace, slice, "process", group_name(process, slice));
        index_thread_names(trace, process);
    }
    if (!previous || previous->event->process != slice->event->process) {
        mark_what_was_dropped(trace, process, slice);
        mark_samples(trace, process, slice);
    }
    name_track(trace, slice);
}

static const char *category_of(const struct slice *slice)
{
    switch (slice->row->key.kind) {
    case KIND_KERNEL:
        return "kernel";
    case KIND_COPY:
        return strcmp(slice->row->key.name, "memset") == 0 ? "gpu_memset" : "gpu_memcpy";
    case KIND_RANGE:
        return "user_annotation";
    default:
        return row_has_role(slice->row, ROLE_LAUNCH | ROLE_DEVICE_CALL | ROLE_DEVICE_WAIT) || slice->event->correlation
                   ? "cuda_runtime"
                   : "cpu_op";
    }
}

static void write_slice(struct trace *trace, const struct slice *slice)
{
    const struct profile_event *event = slice->event;
    const char *runtime_name = trace->has_runtime_names ? runtime_name_of(slice->row) : NULL;
    const char *name = runtime_name ?: profile_row_name(slice->row);
    int device = slice->row->key.device.index;
    bool is_copy = slice->row->key.kind == KIND_COPY && *name == 'm';
    begin_event(trace, 'X', slice, start_ns_of(trace, slice));
    write_text(trace, memory_format("%s%s%s", is_copy ? "M" : "", name + is_copy, event->is_open ? " [open]" : ""));
    fprintf(trace->stream, ", \"cat\": \"%s\", \"dur\": " MICROSECONDS ", \"args\": {", category_of(slice),
            AS_MICROSECONDS(slice_duration_ns(slice)));
    const char *comma = "";
    if (slice_is_on_gpu(slice)) {
        fprintf(trace->stream, "\"device\": %d, \"stream\": %u", device == DEVICE_NO_INDEX ? 0 : device, event->stream);
        comma = ", ";
    }
    if (runtime_name) {
        fputs("\"driver call\": ", trace->stream);
        write_text(trace, memory_copy_text(profile_row_name(slice->row)));
        comma = ", ";
    }
    if (event->correlation) {
        fprintf(trace->stream, "%s\"correlation\": %u, \"External id\": %u", comma, event->correlation,
                event->correlation);
        comma = ", ";
    }
    if (event->is_open)
        fprintf(trace->stream, "%s\"open\": true", comma);
    fputs("}}", trace->stream);
}

/* Work comes after the call that caused it, even if a clock says that it began at the same time. */
static int compare_correlations(const void *first, const void *second)
{
    const struct slice *one = first, *other = second;
    return COMPARE(one->event->process, other->event->process)
               ?: COMPARE(one->event->correlation, other->event->correlation)
               ?: COMPARE(one->event->start_ns, other->event->start_ns)
                      ?: COMPARE(slice_is_on_gpu(one), slice_is_on_gpu(other));
}

/* An arrow has one head, so each kernel of a graph gets its own. Reorders the slices. */
static void write_arrows(struct trace *trace, struct slice *slices, size_t count)
{
    qsort(slices, count, sizeof *slices, compare_correlations);
    const struct slice *call = NULL;
    size_t id = 0;
    for (const struct slice *slice = slices; slice < slices + count; slice++) {
        if (!slice_is_on_gpu(slice)) {
            call = slice->event->correlation ? slice : NULL;
        } else if (call && call->event->process == slice->event->process &&
                   call->event->correlation == slice->event->correlation) {
            begin_event(trace, 's', call, start_ns_of(trace, call));
            fprintf(trace->stream, "\"ac2g\", \"cat\": \"ac2g\", \"id\": %zu}", ++id);
            begin_event(trace, 'f', slice, start_ns_of(trace, slice));
            fprintf(trace->stream, "\"ac2g\", \"cat\": \"ac2g\", \"id\": %zu, \"bp\": \"e\"}", id);
        }
    }
}

static void write_header(struct trace *trace)
{
    uint64_t rank = trace->profile->processes.items[0].rank.value;
    bool is_one_rank = true;
    ARRAY_EACH(process, trace->profile->processes) {
        uint64_t start_ns = process->start_unix_ns;
        if (start_ns && (!trace->origin_unix_ns || start_ns < trace->origin_unix_ns))
            trace->origin_unix_ns = start_ns;
        is_one_rank &= process->rank.value == rank;
    }
    fprintf(trace->stream,
            "{\"schemaVersion\": 1, \"displayTimeUnit\": \"ns\", \"baseTimeNanoseconds\": %" PRIu64 ",\n",
            trace->origin_unix_ns);
    if (is_one_rank)
        fprintf(trace->stream, "\"distributedInfo\": {\"rank\": %" PRIu64 "},\n", rank);
    fputs("\"traceEvents\": [\n", trace->stream);
}

static void write_footer(const struct trace *trace)
{
    struct warnings warnings = profile_all_warnings(trace->profile);
    char *omission = format_perfetto_omission(trace->profile);
    warnings_add(&warnings, NULL, omission);
    memory_free(omission);
    fputs("],\n\"otherData\": {\"warnings\": [", trace->stream);
    for (size_t i = 0; i < warnings.count; i++) {
        fputs(i ? ",\n" : "", trace->stream);
        write_text(trace, memory_copy_text(warnings.items[i].text));
    }
    fputc(']', trace->stream);
    if (*clock_statement(trace)) {
        fputs(", \"clock\": ", trace->stream);
        write_text(trace, memory_copy_text(clock_statement(trace)));
    }
    fputs("}}\n", trace->stream);
    warnings_free(&warnings);
}

static int write_trace(const struct profile *profile, const struct terminal *terminal, bool has_runtime_names)
{
    if (!profile->events.count && !profile->rows.count && sampled_has_any(&profile->sampled)) {
        fputs("libprof: samples have no times, so they make no timeline. Use --format html, or --format pprof or "
              "folded; or record calls with libprof run --timeline 16M --functions NAMES\n",
              stderr);
        return -ENODATA;
    }
    if (!profile->events.count) {
        fputs("libprof: the perfetto format needs a timeline, and this report has none; record one with "
              "LIBPROF_TIMELINE=16M, or libprof run --timeline 16M\n",
              stderr);
        return -ENODATA;
    }
    struct slice *slices = slices_lay_out(profile);
    if (!slices)
        return -ENOMEM;
    struct trace trace = {.stream = terminal->stream,
                          .profile = profile,
                          .next_id = FIRST_INVENTED_ID,
                          .separator = "",
                          .has_runtime_names = has_runtime_names};
    write_header(&trace);
    for (size_t i = 0; i < profile->events.count; i++) {
        place_on_track(&trace, &slices[i], i ? &slices[i - 1] : NULL);
        write_slice(&trace, &slices[i]);
    }
    write_arrows(&trace, slices, profile->events.count);
    write_footer(&trace);
    if (*clock_statement(&trace))
        fprintf(stderr, "libprof: %s\n", clock_statement(&trace));
    map_free(&trace.taken_pids);
    map_free(&trace.threads);
    memory_free(slices);
    return 0;
}

int format_perfetto(const struct profile *profile, const struct terminal *terminal)
{
    return write_trace(profile, terminal, false);
}

int format_hta(const struct profile *profile, const struct terminal *terminal)
{
    return write_trace(profile, terminal, true);
}

char *format_perfetto_omission(const struct profile *profile)
{
    uint64_t dropped = 0;
    size_t without = 0;
    ARRAY_EACH(process, profile->processes) {
        dropped += profile_process_dropped_events(process);
        without += !process->timeline;
    }
    char of_events[160] = "", of_processes[96] = "";
    if (dropped)
        snprintf(of_events, sizeof of_events,
                 "the timeline dropped its %s oldest events; a larger LIBPROF_TIMELINE keeps more",
                 text_count(dropped).text);
    if (without)
        snprintf(of_processes, sizeof of_processes, "processes that have no timeline, and are not in the trace: %s",
                 text_count(without).text);
    return dropped || without ? memory_format("%s%s%s", of_events, dropped && without ? "; " : "", of_processes) : NULL;
}
