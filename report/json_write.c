#include "report/format_json.h"
#include "report/json_values.h"
#include "report/sys.h"

#include <string.h>

struct writer {
    int fd;
    int error;
    size_t used;
    char buffer[65536];
};

static void flush(struct writer *writer)
{
    if (!writer->error)
        writer->error = sys_write_all(writer->fd, writer->buffer, writer->used);
    writer->used = 0;
}

static int write_bytes(const char *bytes, size_t size, void *context)
{
    struct writer *writer = context;
    while (size > 0) {
        if (writer->used == sizeof writer->buffer)
            flush(writer);
        size_t room = sizeof writer->buffer - writer->used, part = size < room ? size : room;
        memcpy(writer->buffer + writer->used, bytes, part);
        writer->used += part;
        bytes += part;
        size -= part;
    }
    return 0;
}

static void write_text(struct writer *writer, const char *text)
{
    write_bytes(text, strlen(text), writer);
}

/* Writes `prefix` and then `value`, which it releases. */
static void write_value(struct writer *writer, const char *prefix, json_t *value)
{
    write_text(writer, prefix);
    if (json_dump_callback(value, write_bytes, writer, JSON_ENCODE_ANY) != 0 && !writer->error)
        writer->error = -ENOMEM;
    json_decref(value);
}

static void add_fields(json_t *object, const void *row_or_node, const struct profile_field *fields)
{
    for (const struct profile_field *field = fields; field->key; field++) {
        uint64_t value = *profile_field_in(row_or_node, field);
        if (value || field->always)
            values_set_number(object, field->key, value);
    }
}

static void add_distribution(json_t *object, const struct profile_row *row)
{
    bool timed = row->completed > 0;
    values_set_number(object, "min_ns", timed ? row->min_ns : 0);
    values_set_number(object, "p50_ns", timed ? profile_row_percentile(row, 50) : 0);
    values_set_number(object, "p99_ns", timed ? profile_row_percentile(row, 99) : 0);
    values_set_number(object, "max_ns", timed ? row->max_ns : 0);
    json_t *buckets = json_array();
    for (size_t i = 0; i < row->histogram.buckets.count; i++) {
        const struct histogram_bucket *bucket = &row->histogram.buckets.items[i];
        json_array_append_new(buckets,
                              json_pack("[oo]", values_integer(bucket->value_ns), values_integer(bucket->count)));
    }
    json_object_set_new(object, "histogram", buckets);
}

static json_t *row_to_json(const struct profile_row *row)
{
    json_t *object = json_pack("{ss ss ss ss}", "name", profile_row_name(row), "kind",
                               profile_kind_names[row->key.kind], "object", row->key.object, "device", row->key.device);
    if (*row->key.signature)
        json_object_update_new(object,
                               json_pack("{ss ss}", "signature", row->key.signature, "base_name", row->key.name));
    add_fields(object, row, profile_row_fields);
    if (profile_row_is_distorted(row))
        json_object_set_new(object, "distorted", json_true());
    add_distribution(object, row);
    json_object_set_new(object, "counters", row->counters ? json_incref(row->counters) : json_object());
    json_t *groups = json_array(), *group;
    const char *identity;
    json_object_foreach(row->by_args, identity, group)
        json_array_append(groups, group);
    json_object_set_new(object, "by_args", groups);
    return object;
}

static json_t *node_to_json(const struct profile_node *node, size_t id)
{
    json_t *object = json_pack("{sI so sI sI sI}", "id", (json_int_t)id, "parent",
                               node->parent ? values_integer(node->parent) : json_null(), "function",
                               (json_int_t)node->row, "process", (json_int_t)node->process, "thread", node->thread);
    add_fields(object, node, profile_node_fields);
    if (node->folded)
        json_object_set_new(object, "folded", json_true());
    if (node->counters)
        json_object_set(object, "counters", node->counters);
    return object;
}

json_t *report_warnings(const struct profile *profile)
{
    json_t *warnings = json_array(), *pattern;
    size_t index;
    json_array_foreach(profile_part(profile, "patterns"), index, pattern) {
        if (*values_string(pattern, "message"))
            json_array_append(warnings, json_object_get(pattern, "message"));
    }
    json_array_extend(warnings, profile_part(profile, "warnings"));
    return warnings;
}

int report_write_json(const struct profile *profile, int fd)
{
    unsigned failures = memory_failures();
    struct writer writer = {.fd = fd};
    write_value(&writer, "{\"format\": \"libprof\", \"version\": ", json_integer(PROFILE_VERSION));
    write_value(&writer, ",\n\"processes\": ", json_incref(profile_part(profile, "processes")));
    write_value(&writer, ",\n\"metrics\": ", json_incref(profile_part(profile, "metrics")));
    write_text(&writer, ",\n\"functions\": [");
    for (size_t i = 0; i < profile->rows.count && !writer.error; i++)
        write_value(&writer, i ? ",\n" : "\n", row_to_json(&profile->rows.items[i]));
    write_text(&writer, "],\n\"tree\": [");
    for (size_t i = 0; i < profile->nodes.count && !writer.error; i++)
        write_value(&writer, i ? ",\n" : "\n", node_to_json(&profile->nodes.items[i], i + 1));
    write_value(&writer, "],\n\"coverage\": ", json_incref(profile_part(profile, "coverage")));
    write_value(&writer, ",\n\"collectors\": ", json_incref(profile_part(profile, "collectors")));
    write_value(&writer, ",\n\"warnings\": ", report_warnings(profile));
    write_text(&writer, "}\n");
    flush(&writer);
    return writer.error ? writer.error : memory_failures() != failures ? -ENOMEM : 0;
}
