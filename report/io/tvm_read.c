/* Reads TVM's report as the profile of one process, in which every row is a root. */
#include "report/base/hash.h"
#include "report/model/measures.h"

#include "report/io/format_json.h"
#include "report/io/json_tables.h"
#include "report/io/tvm_names.h"
#include "report/io/tvm_read.h"
#include "report/model/row_roles.h"
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* jansson needs about 25 times the size of the text. */
enum { LARGEST_MIB = 64 };
#define LONGEST_US 1e15

struct reader {
    struct profile *profile;
    named_numbers time_by_device;
    named_texts left_out; /* the names of the metrics that a profile cannot hold */
    uint64_t summed_calls;
};

bool tvm_is_report(const char *text, size_t size)
{
    static const char word[] = "\"device_metrics\"";
    return !report_json_is_announced(text, size) && memmem(text, size, word, strlen(word));
}

static const json_t *tagged(const json_t *row, const char *name, const char *tag)
{
    return json_object_get(json_object_get(row, name), tag);
}

static const char *text_of(const json_t *row, const char *name)
{
    return json_string_value(tagged(row, name, "string"));
}

/* Leaves `*ns` alone unless the row has a valid duration of that name. */
static bool read_duration(const json_t *row, const char *name, uint64_t *ns)
{
    const json_t *value = tagged(row, name, "microseconds");
    bool is_valid = json_is_number(value) && json_number_value(value) >= 0 && json_number_value(value) < LONGEST_US;
    if (is_valid)
        *ns = (uint64_t)llround(json_number_value(value) * 1000);
    return is_valid;
}

static bool read_count(const json_t *row, const char *name, uint64_t *count)
{
    const json_t *value = tagged(row, name, "count");
    bool is_valid = json_is_integer(value) && json_integer_value(value) >= 0;
    if (is_valid)
        *count = (uint64_t)json_integer_value(value);
    return is_valid;
}

static const char *device_of(const json_t *call)
{
    return text_of(call, TVM_DEVICE) ?: "cpu0";
}

/* All but the device. */
static struct row_key key_of(const json_t *call)
{
    struct row_key key = {.name = text_of(call, TVM_NAME), .signature = "", .object = text_of(call, TVM_OBJECT) ?: ""};
    key.kind = strncmp(device_of(call), "cpu", 3) == 0 ? KIND_FUNCTION : KIND_KERNEL;
    for (enum capture_kind kind = 0; kind < KIND_SAMPLED; kind++) {
        if (strcmp(profile_kind_names[kind], text_of(call, TVM_KIND) ?: "") == 0)
            key.kind = kind;
    }
    return key;
}

/* Returns NULL if an earlier row gave the name another meaning. */
static const struct profile_metric *declare_metric(struct profile *profile, const char *name, const char *unit,
                                                   enum metric_combine combine)
{
    struct profile_metric *metric = metrics_declare(&profile->metrics, name);
    if (metric && !metric->unit) {
        metric->unit = memory_copy_text(unit);
        metric->combine = combine;
    }
    return metric && metric_has_unit(metric, unit) ? metric : NULL;
}

static bool read_counter(struct profile *profile, struct profile_row *measures, const json_t *call, const char *name)
{
    const char *tag = tagged(call, name, "percent") ? "percent" : "ratio";
    const json_t *mean = tagged(call, name, tag);
    const struct profile_metric *metric =
        json_is_number(mean) ? declare_metric(profile, name, tag, COMBINE_MEAN) : NULL;
    if (metric) {
        profile_counters_add_mean(&measures->counters, metric, json_number_value(mean), measures->calls ?: 1);
        return true;
    }
    uint64_t value = 0;
    bool is_time = read_duration(call, name, &value);
    if (!is_time && !read_count(call, name, &value))
        return false;
    metric = declare_metric(profile, name, is_time ? "ns" : "count", COMBINE_SUM);
    profile_counters_add(&measures->counters, metric, value);
    return metric != NULL;
}

/* Texts become arguments, and numbers counters. */
static void read_other_metrics(struct reader *reader, struct profile_row *measures, json_t *call)
{
    const char *name;
    json_t *metric;
    struct row_group group = {0};
    json_object_foreach(call, name, metric) {
        if (tvm_is_fixed_name(name))
            continue;
        if (text_of(call, name))
            arguments_add(&group.arguments, name, ARGUMENT_TEXT, text_of(call, name));
        else if (!read_counter(reader->profile, measures, call, name))
            named_texts_set(&reader->left_out, name, NULL);
    }
    if (group.arguments.count) {
        group.measures = *measures;
        group.measures.self_ns = 0;
        measures_add_group(reader->profile, measures, &group);
    }
    arguments_free(&group.arguments);
}

static bool read_call(struct reader *reader, json_t *call)
{
    struct row_key key = key_of(call);
    struct profile_row measures = MEASURES_EMPTY;
    measures.calls = 1;
    if (!key.name || !read_duration(call, TVM_DURATION, &measures.self_ns) ||
        (json_object_get(call, TVM_COUNT) && !read_count(call, TVM_COUNT, &measures.calls)))
        return false;
    if (!read_duration(call, TVM_INCLUSIVE, &measures.total_ns))
        measures.total_ns = measures.self_ns;
    if (measures.calls == 1) {
        measures.completed = 1;
        profile_row_add_extremes(&measures, measures.total_ns, measures.total_ns);
        histogram_add(&measures.histogram, measures.total_ns, 1);
    } else {
        reader->summed_calls += measures.calls;
    }
    const char *device = device_of(call);
    named_numbers_set(&reader->time_by_device, device,
                      named_numbers_get(&reader->time_by_device, device) + measures.self_ns);
    read_other_metrics(reader, &measures, call);
    char *api = device_parse(&key.device, device);
    struct profile_row *row = api ? profile_row(reader->profile, &key) : NULL;
    if (row) {
        measures_add(reader->profile, row, &measures);
        row_describe_from_names(row, NULL);
        row->roles = (uint16_t)row_roles_from_names(row);
    }
    memory_free(api);
    profile_row_free(&measures);
    return row != NULL;
}

static void add_roots(struct profile *profile)
{
    for (size_t i = 0; i < profile->rows.count; i++) {
        const struct profile_row *row = &profile->rows.items[i];
        struct profile_node *node = ARRAY_APPEND(&profile->nodes);
        if (!node)
            return;
        *node =
            (struct profile_node){.row = i, .calls = row->calls, .total_ns = row->total_ns, .self_ns = row->self_ns};
        COUNTERS_EACH(counter, row->counters) {
            if (!counter->value_count)
                profile_counters_add(&node->counters, counter->metric, counter->whole);
        }
    }
}

static void warn(struct profile *profile, char *text)
{
    profile_warn(profile, text);
    memory_free(text);
}

static void warn_of_losses(struct reader *reader, const json_t *totals)
{
    ARRAY_EACH(device, reader->time_by_device) {
        const char *name = device->name;
        uint64_t total_ns, rounding_ns = reader->profile->rows.count;
        if (read_duration(json_object_get(totals, name), TVM_DURATION, &total_ns) &&
            device->number > total_ns + rounding_ns)
            warn(reader->profile, memory_format("TVM's calls on %s add up to more than its total, so some are nested. "
                                                "TVM does not say which: self times and shares count them twice",
                                                name));
    }
    ARRAY_EACH(metric, reader->left_out)
        warn(reader->profile,
             memory_format("values of TVM's metric '%s' are left out: they are invalid, or not of one type",
                           metric->name));
    warnings_add_count(
        &reader->profile->warnings, "tvm_summed_calls",
        "calls that TVM's report holds only as sums, which are not counted as completed and have no percentiles",
        reader->summed_calls);
}

/* The id comes from the contents, so that a file that is named twice counts once. */
static void add_process(struct profile *profile, const json_t *report)
{
    const char *device;
    json_t *total;
    uint64_t wall_ns = 0;
    json_object_foreach(json_object_get(report, "device_metrics"), device, total) {
        uint64_t ns = 0;
        read_duration(total, TVM_DURATION, &ns);
        wall_ns = ns > wall_ns ? ns : wall_ns;
    }
    char id[32], *text = json_dumps(report, JSON_SORT_KEYS | JSON_COMPACT);
    snprintf(id, sizeof id, "tvm-%08x", text ? hash_text(0, text) : 0);
    memory_free(text);
    /* By way of JSON, so that the keys which TVM has no value for are not written. */
    json_t *processes = json_pack("[{ss ss si ss sn s[s] so ss}]", "id", id, "run", id, "pid", 0, "host", "", "rank",
                                  "command", "TVM report", "wall_ns", values_integer(wall_ns), "ending", "exit");
    record_read_list(&record_of_process, &profile->processes, processes);
    json_decref(processes);
}

static bool read_report(struct profile *profile, const json_t *report, char error[PROFILE_ERROR_SIZE])
{
    struct reader reader = {.profile = profile};
    json_t *calls = json_object_get(report, "calls"), *totals = json_object_get(report, "device_metrics");
    if (!json_is_array(calls) || !json_is_object(totals))
        snprintf(error, PROFILE_ERROR_SIZE, "not a libprof report, and lacks TVM's \"calls\" or \"device_metrics\"");
    for (size_t i = 0; !error[0] && i < json_array_size(calls); i++) {
        if (!read_call(&reader, json_array_get(calls, i)))
            snprintf(error, PROFILE_ERROR_SIZE,
                     "entry %zu of TVM's \"calls\" has no valid \"" TVM_NAME "\", \"" TVM_DURATION "\" or \"" TVM_COUNT
                     "\"",
                     i);
    }
    if (!error[0]) {
        add_process(profile, report);
        add_roots(profile);
        warn_of_losses(&reader, totals);
    }
    named_numbers_free(&reader.time_by_device);
    named_texts_free(&reader.left_out);
    return !error[0];
}

int tvm_read(struct profile *profile, const char *text, size_t size, char error[PROFILE_ERROR_SIZE])
{
    if (size > (size_t)LARGEST_MIB << 20) {
        snprintf(error, PROFILE_ERROR_SIZE, "larger than the limit of %d MiB for a TVM report", LARGEST_MIB);
        return -EFBIG;
    }
    unsigned failures = memory_failures();
    size_t mark = size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    json_error_t cause;
    json_t *report = json_loadb(text + mark, size - mark, 0, &cause);
    error[0] = '\0';
    if (!report)
        snprintf(error, PROFILE_ERROR_SIZE, "invalid JSON at byte %d of a TVM report: %s", cause.position, cause.text);
    bool is_read = report && read_report(profile, report, error);
    json_decref(report);
    if (memory_failures() != failures) {
        snprintf(error, PROFILE_ERROR_SIZE, "out of memory");
        return -ENOMEM;
    }
    return is_read ? 0 : -EINVAL;
}
