#include "report/base/sys.h"
#include "report/io/format_json.h"

#include "report/io/json_arguments.h"
#include "report/io/json_sampled.h"
#include "report/io/json_tables.h"
#include "report/io/json_warnings.h"
#include "report/model/derived.h"
#include "report/model/roofline.h"
#include "report/model/row_roles.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void add_fields(json_t *object, const void *row_or_node, const struct profile_field *fields)
{
    for (const struct profile_field *field = fields; field->key; field++) {
        uint64_t value = *profile_field_in(row_or_node, field);
        if (value || field->always)
            values_set_number(object, field->key, value);
    }
}

static void add_counters(json_t *object, const struct profile_counters *counters)
{
    json_t *values = json_object(), *value_counts = NULL;
    COUNTERS_EACH(counter, counters) {
        const char *name = counter->metric->name;
        values_set(values, name, counter->value_count ? json_real(counter->mean) : values_integer(counter->whole));
        if (counter->value_count) {
            value_counts = value_counts ? value_counts : json_object();
            values_set_number(value_counts, name, counter->value_count);
        }
    }
    values_set(object, "counters", values);
    values_set(object, "counter_samples", value_counts);
}

static void add_measures(json_t *object, const struct profile_row *row)
{
    bool timed = row->completed > 0;
    add_fields(object, row, profile_row_fields);
    if (row->bytes && profile_row_working_ns(row))
        values_set_number(object, "bytes_per_second", profile_row_bytes_per_second(row));
    values_set_number(object, "min_ns", timed ? row->min_ns : 0);
    values_set_number(object, "p50_ns", profile_row_median(row));
    values_set_number(object, "p99_ns", timed ? profile_row_percentile(row, 99) : 0);
    values_set_number(object, "max_ns", timed ? row->max_ns : 0);
    json_t *buckets = json_array();
    ARRAY_EACH(bucket, row->histogram.buckets)
        json_array_append_new(buckets,
                              json_pack("[oo]", values_integer(bucket->value_ns), values_integer(bucket->count)));
    values_set(object, "histogram", buckets);
    add_counters(object, row->counters);
}

/* A part of a row mostly has no self time. Returns `object`. */
static json_t *with_part(json_t *object, const struct profile_row *part)
{
    add_measures(object, part);
    if (object && !part->self_ns)
        json_object_del(object, "self_ns");
    return object;
}

static json_t *derived_to_json(const struct profile *profile, const struct profile_row *row)
{
    json_t *object = NULL;
    for (const struct derived_value *value = derived_values; value->key; value++) {
        double result;
        if (!derived_compute(profile, value, row, &result))
            continue;
        object = object ? object : json_object();
        values_set(object, value->key, json_real(result));
    }
    return object;
}

static json_t *roofline_to_json(const struct roofline *line)
{
    json_t *object = json_pack("{sf}", "intensity", line->intensity);
    if (line->is_timed)
        json_object_update_new(object, json_pack("{sf sf}", "flops_per_second", line->flops_per_second,
                                                 "bytes_per_second", line->bytes_per_second));
    if (line->has_peak)
        json_object_update_new(
            object,
            json_pack("{ss sf s{ss ss sf sf so*} so* ss*}", "bound", line->is_memory_bound ? "memory" : "compute",
                      "percent", line->percent, "peak", "of", line->is_on_gpu ? "gpu" : "cpu", "precision",
                      profile_precision_names[line->precision], "flops_per_second", line->peak_flops_per_second,
                      "bytes_per_second", line->peak_bytes_per_second, "threads",
                      line->threads ? values_integer(line->threads) : NULL, "percent_of_one_thread",
                      line->percent_of_one_thread > 0 ? json_real(line->percent_of_one_thread) : NULL, "over_peak",
                      line->excess));
    return object;
}

/* `part` is `row`, or one of its groups. */
static void add_conclusions(json_t *object, const struct profile *profile, const struct roofs *roofs,
                            const struct profile_row *row, const struct profile_row *part)
{
    struct roofline roofline;
    values_set(object, "derived", derived_to_json(profile, part));
    if (roofline_compute(roofs, row, part, &roofline))
        values_set(object, "roofline", roofline_to_json(&roofline));
}

static json_t *groups_to_json(const struct profile *profile, const struct roofs *roofs, const struct profile_row *row)
{
    json_t *list = json_array();
    ARRAY_EACH(group, row->groups) {
        json_t *object = json_pack("{so so*}", "args", json_arguments_write(&group->arguments), "labelled",
                                   group->is_labelled ? json_true() : NULL);
        add_conclusions(with_part(object, &group->measures), profile, roofs, row, &group->measures);
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *roles_to_json(const struct profile_row *row)
{
    json_t *list = json_array();
    for (unsigned bit = 0; bit < ROLE_COUNT; bit++) {
        if (row_has_role(row, 1U << bit))
            json_array_append_new(list, json_string(row_role_names[bit]));
    }
    return list;
}

static json_t *ranks_to_json(const struct row_ranks *ranks)
{
    json_t *object = json_pack("{so}", "count", values_integer(ranks->count));
    for (enum share_field field = 0; field < SHARE_FIELD_COUNT; field++) {
        const struct rank_range *range = &ranks->ranges[field];
        if (range->is_known)
            values_set(object, profile_share_fields[field].key,
                       json_pack("{so sf so so so}", "min", values_integer(range->min), "mean", range->mean, "max",
                                 values_integer(range->max), "min_rank", values_integer(range->min_rank), "max_rank",
                                 values_integer(range->max_rank)));
    }
    return object;
}

static json_t *shares_to_json(const struct profile_row *row)
{
    json_t *list = json_array();
    struct profile_share share;
    for (size_t offset = 0; shares_next(&row->shares, &offset, &share);) {
        json_t *object = json_pack("{so}", "process", values_integer(share.process));
        add_fields(object, &share, profile_share_fields);
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *row_to_json(const struct profile *profile, const struct roofs *roofs, const struct profile_row *row)
{
    json_t *object =
        json_pack("{ss ss ss ss}", "name", profile_row_name(row), "kind", profile_kind_names[row->key.kind], "object",
                  row->key.object, "device", row->key.device.name);
    if (*row->key.signature)
        json_object_update_new(object,
                               json_pack("{ss ss}", "signature", row->key.signature, "base_name", row->key.name));
    values_set(object, "category", json_string(profile_row_category(row)));
    if (row->roles != row_roles_from_names(row))
        values_set(object, "roles", roles_to_json(row));
    add_measures(object, row);
    if (profile_row_is_distorted(row))
        json_object_set_new(object, "distorted", json_true());
    for (enum launch_time which = 0; which < LAUNCH_TIME_COUNT; which++) {
        if (row->launch_times[which])
            values_set(object, profile_launch_time_names[which], with_part(json_object(), row->launch_times[which]));
    }
    values_set(object, "by_args", groups_to_json(profile, roofs, row));
    add_conclusions(object, profile, roofs, row, row);
    if (row->ranks)
        values_set(object, "ranks", ranks_to_json(row->ranks));
    if (row->shares.count)
        json_object_set_new(object, "by_process", shares_to_json(row));
    return object;
}

static json_t *node_to_json(const struct profile_node *node, size_t id)
{
    json_t *object = json_pack(
        "{sI so sI sI sI}", "id", (json_int_t)id, "parent", node->parent ? values_integer(node->parent) : json_null(),
        "function", (json_int_t)node->row, "process", (json_int_t)node->process, "thread", (json_int_t)node->thread);
    add_fields(object, node, profile_node_fields);
    if (node->folded)
        json_object_set_new(object, "folded", json_true());
    if (node->counters)
        add_counters(object, node->counters);
    if (node->location)
        values_set(object, "location", record_write(&record_of_location, node->location));
    return object;
}

/* Only numbers, and by the million: a tree of values for each would take ten times as long. */
static void write_event(struct json_writer *writer, const char *prefix, const struct profile_event *event)
{
    char text[320];
    snprintf(text, sizeof text,
             "%s{\"function\": %u, \"process\": %u, \"thread\": %d, \"start_ns\": %" PRIu64
             ", \"duration_ns\": %" PRIu64 ", \"stream\": %u, \"correlation\": %u%s}",
             prefix, event->row, event->process, event->thread, event->start_ns, event->duration_ns, event->stream,
             event->correlation, event->is_open ? ", \"open\": true" : "");
    writer_put_text(writer, text);
}

static json_t *metrics_to_json(const struct metrics *metrics)
{
    json_t *object = json_object();
    METRICS_EACH(metric, *metrics)
        values_set(object, metric->name, record_write(&record_of_metric, metric));
    return object;
}

static json_t *straggler_to_json(const struct straggler *straggler)
{
    return json_pack("{so ss ss so ss* so*}", "rank", values_integer(straggler->rank), "host", straggler->host, "basis",
                     straggler->is_by_waiting ? "communication" : "work", "lag_ns", values_integer(straggler->lag_ns),
                     "function", straggler->function, "excess_ns",
                     straggler->function ? values_integer(straggler->excess_ns) : NULL);
}

static json_t *job_to_json(const struct job_summary *job)
{
    json_t *each = json_array();
    ARRAY_EACH(rank, job->ranks)
        json_array_append_new(each, json_pack("{so ss so so so}", "rank", values_integer(rank->rank), "host",
                                              rank->host, "wall_ns", values_integer(rank->wall_ns), "communication_ns",
                                              values_integer(rank->communication_ns), "working_ns",
                                              values_integer(rank->working_ns)));
    return json_pack("{so so* ss so ss so}", "count", values_integer(job->ranks.count), "job_size",
                     job->job_size ? values_integer(job->job_size) : NULL, "scope", job->scope, "straggler",
                     job->has_straggler ? straggler_to_json(&job->straggler) : json_null(), "verdict", job->verdict,
                     "each", each);
}

static json_t *clock_to_json(const struct clock_summary *clock)
{
    return json_pack("{so so ss}", "hosts", values_integer(clock->hosts), "error_ns",
                     clock->error_ns.is_known ? values_integer(clock->error_ns.value) : json_null(), "statement",
                     clock->statement);
}

static json_t *coverage_to_json(const struct profile_coverage *coverage)
{
    return json_pack("{so so so so}", "patterns", record_write_list(&record_of_pattern, &coverage->patterns), "skipped",
                     record_write_list(&record_of_uncovered, &coverage->skipped), "untimed",
                     record_write_list(&record_of_uncovered, &coverage->untimed), "late",
                     record_write_list(&record_of_uncovered, &coverage->late));
}

static void write_warnings(struct json_writer *writer, const struct profile *profile)
{
    struct warnings warnings = profile_all_warnings(profile);
    json_t *counts = json_warnings_write_counts(&warnings);
    if (counts)
        writer_put_value(writer, ",\n\"warning_counts\": ", counts);
    writer_put_value(writer, ",\n\"warnings\": ", json_warnings_write_texts(&warnings));
    warnings_free(&warnings);
}

int report_write_json(const struct profile *profile, int fd)
{
    unsigned failures = memory_failures();
    struct json_writer writer = {.fd = fd};
    struct roofs roofs = roofline_find_roofs(profile);
    writer_put_value(&writer, "{\"format\": \"libprof\", \"version\": ", json_integer(PROFILE_VERSION));
    writer_put_value(&writer, ",\n\"processes\": ", record_write_list(&record_of_process, &profile->processes));
    writer_put_value(&writer, ",\n\"metrics\": ", metrics_to_json(&profile->metrics));
    if (profile->job.ranks.count)
        writer_put_value(&writer, ",\n\"ranks\": ", job_to_json(&profile->job));
    if (profile->clock.statement)
        writer_put_value(&writer, ",\n\"clock\": ", clock_to_json(&profile->clock));
    writer_put_text(&writer, ",\n\"functions\": [");
    for (size_t i = 0; i < profile->rows.count && !writer.error; i++)
        writer_put_value(&writer, i ? ",\n" : "\n", row_to_json(profile, &roofs, &profile->rows.items[i]));
    writer_put_text(&writer, "],\n\"tree\": [");
    for (size_t i = 0; i < profile->nodes.count && !writer.error; i++)
        writer_put_value(&writer, i ? ",\n" : "\n", node_to_json(&profile->nodes.items[i], i + 1));
    if (profile->events.count)
        writer_put_text(&writer, "],\n\"timeline\": [");
    for (size_t i = 0; i < profile->events.count && !writer.error; i++)
        write_event(&writer, i ? ",\n" : "\n", &profile->events.items[i]);
    writer_put_text(&writer, "]");
    if (profile->sampled.processes.count || profile->sampled.nodes.count) {
        writer_put_text(&writer, ",\n\"sampled\": ");
        json_sampled_write(&writer, profile);
    }
    writer_put_value(&writer, ",\n\"coverage\": ", coverage_to_json(&profile->coverage));
    writer_put_value(&writer,
                     ",\n\"collectors\": ", record_write_list(&record_of_collector, &profile->coverage.collectors));
    write_warnings(&writer, profile);
    writer_put_text(&writer, "}\n");
    writer_flush(&writer);
    return writer.error ? writer.error : memory_failures() != failures ? -ENOMEM : 0;
}
