#include "report/io/json_sampled.h"

#include "report/io/json_hidden.h"
#include "report/model/sampled/sums.h"
#include "report/model/sampled/unreported.h"

#include <stdio.h>
#include <string.h>

static const struct profile_field process_fields[] = {
    {"process", offsetof(struct sampled_process, process), true},
    {"period_ns", offsetof(struct sampled_process, period_ns), true},
    {"cpu_ns", offsetof(struct sampled_process, cpu_ns), true},
    {"children_cpu_ns", offsetof(struct sampled_process, children_cpu_ns), true},
    {"left_out", offsetof(struct sampled_process, left_out), false},
    {0},
};

static const struct profile_field thread_fields[] = {
    {"process", offsetof(struct sampled_thread, process), true},
    {"thread", offsetof(struct sampled_thread, id), true},
    {"threads", offsetof(struct sampled_thread, threads), true},
    {"samples", offsetof(struct sampled_thread, samples), true},
    {"wall_ns", offsetof(struct sampled_thread, wall_ns), true},
    {"cpu_ns", offsetof(struct sampled_thread, cpu_ns), true},
    {"wait_ns", offsetof(struct sampled_thread, wait_ns), true},
    {"run_queue_ns", offsetof(struct sampled_thread, run_queue_ns), true},
    {"unplaced_ns", offsetof(struct sampled_thread, unplaced_ns), true},
    {0},
};

static const struct profile_field function_fields[] = {
    {"line", offsetof(struct sampled_function, line), false},
    {"samples", offsetof(struct sampled_function, self.samples), true},
    {"total_samples", offsetof(struct sampled_function, total.samples), true},
    {"self_cpu_ns", offsetof(struct sampled_function, self.cpu_ns), true},
    {"total_cpu_ns", offsetof(struct sampled_function, total.cpu_ns), true},
    {"self_wait_ns", offsetof(struct sampled_function, self.wait_ns), true},
    {"total_wait_ns", offsetof(struct sampled_function, total.wait_ns), true},
    {0},
};

static const struct profile_field node_fields[] = {
    {"function", offsetof(struct sampled_node, function), true},
    {"process", offsetof(struct sampled_node, process), true},
    {"thread", offsetof(struct sampled_node, thread), true},
    {"self_cpu_ns", offsetof(struct sampled_node, self.cpu_ns), true},
    {"self_wait_ns", offsetof(struct sampled_node, self.wait_ns), true},
    {"samples", offsetof(struct sampled_node, self.samples), false},
    {"wait_samples", offsetof(struct sampled_node, self.wait_samples), false},
    {"hidden", offsetof(struct sampled_node, hidden), false},
    {0},
};

/* Returns `object`. */
static json_t *with_fields(json_t *object, const void *entry, const struct profile_field *fields)
{
    for (const struct profile_field *field = fields; field->key; field++) {
        if (field->always || *profile_field_in(entry, field))
            values_set_number(object, field->key, *profile_field_in(entry, field));
    }
    return object;
}

static json_t *process_to_json(const struct sampled_process *process)
{
    json_t *object = json_pack("{ss sb}", "clock", text_or_empty(process->clock), "first", process->is_first);
    return with_fields(object, process, process_fields);
}

static json_t *function_to_json(const struct sampled *sampled, const struct sampled_function *function)
{
    json_t *object =
        json_pack("{ss ss ss ss* ss* ss* ss*}", "name", sampled_function_name(function), "object", function->object,
                  "language", sampled_language_names[function->language], "form",
                  function->form ? sampled_form_names[function->form] : NULL, "signature", function->signature,
                  "base_name", function->signature ? function->name : NULL, "file", function->file);
    with_fields(object, function, function_fields);
    values_set_number(object, "self_error_ns", sampled_cpu_interval(sampled, function->self.cpu_ns).error_ns);
    values_set_number(object, "total_error_ns", sampled_cpu_interval(sampled, function->total.cpu_ns).error_ns);
    if (function->total.wait_ns)
        values_set_number(object, "wait_error_ns", sampled_wait_interval(sampled, &function->total).error_ns);
    return object;
}

static json_t *site_to_json(const struct sampled_site *site)
{
    json_t *inlined = site->inlined.count ? json_array() : NULL;
    ARRAY_EACH(frame, site->inlined)
        json_array_append_new(inlined, json_pack("{ss ss* so}", "name", text_or_empty(frame->name), "file", frame->file,
                                                 "line", values_integer(frame->line)));
    return json_pack("{so* so* ss* so* so*}", "binary", site->binary ? values_integer(site->binary - 1) : NULL,
                     "address", site->binary ? values_integer(site->address) : NULL, "file", site->file, "line",
                     site->line ? values_integer(site->line) : NULL, "inlined", inlined);
}

static void write_id(struct json_writer *writer, const char *prefix, size_t id)
{
    writer_put_text(writer, prefix);
    if (id)
        writer_put_number(writer, "", id);
    else
        writer_put_text(writer, "null");
}

/* Most of a report is these, so they have no spaces, and no tree of values is made for them. */
static void write_node(struct json_writer *writer, const struct sampled_node *node, size_t id)
{
    writer_put_number(writer, id > 1 ? ",\n{\"id\":" : "\n{\"id\":", id);
    write_id(writer, ",\"parent\":", node->parent);
    write_id(writer, ",\"exact\":", node->exact);
    for (const struct profile_field *field = node_fields; field->key; field++) {
        if (!field->always && !*profile_field_in(node, field))
            continue;
        writer_put_text(writer, ",\"");
        writer_put_text(writer, field->key);
        writer_put_number(writer, "\":", *profile_field_in(node, field));
    }
    if (node->call_site)
        writer_put_number(writer, ",\"call_site\":", node->call_site - 1);
    ARRAY_EACH(place, node->sites) {
        writer_put_number(writer, place == node->sites.items ? ",\"sites\":[[" : "],[", place->site - 1);
        writer_put_number(writer, ",", place->samples);
    }
    writer_put_text(writer, node->sites.count ? "]]" : "");
    json_hidden_write_inside(writer, node);
    writer_put_text(writer, "}");
}

#define SEPARATOR(entry, list) ((entry) == (list).items ? "\n" : ",\n")

void json_sampled_write(struct json_writer *writer, const struct profile *profile)
{
    const struct sampled *sampled = &profile->sampled;
    writer_put_value(writer, "{\"clock\": ", json_string(sampled_clock(sampled)));
    writer_put_number(writer, ", \"samples\": ", sampled->all.samples);
    writer_put_number(writer, ", \"unreported_cpu_ns\": ", sampled_unreported_cpu_ns(profile));
    writer_put_text(writer, ",\n\"processes\": [");
    ARRAY_EACH(process, sampled->processes)
        writer_put_value(writer, SEPARATOR(process, sampled->processes), process_to_json(process));
    writer_put_text(writer, "],\n\"threads\": [");
    ARRAY_EACH(thread, sampled->threads)
        writer_put_value(writer, SEPARATOR(thread, sampled->threads),
                         with_fields(json_pack("{ss}", "name", text_or_empty(thread->name)), thread, thread_fields));
    writer_put_text(writer, "],\n\"functions\": [");
    ARRAY_EACH(function, sampled->functions)
        writer_put_value(writer, SEPARATOR(function, sampled->functions), function_to_json(sampled, function));
    writer_put_text(writer, "],\n\"binaries\": [");
    ARRAY_EACH(binary, sampled->binaries)
        writer_put_value(
            writer, SEPARATOR(binary, sampled->binaries),
            json_pack("{ss ss}", "path", text_or_empty(binary->path), "identity", text_or_empty(binary->identity)));
    writer_put_text(writer, "],\n\"sites\": [");
    ARRAY_EACH(site, sampled->sites)
        writer_put_value(writer, SEPARATOR(site, sampled->sites), site_to_json(site));
    json_hidden_write_frames(writer, sampled);
    writer_put_text(writer, "],\n\"tree\": [");
    for (size_t id = 1; id <= sampled->nodes.count && !writer->error; id++)
        write_node(writer, &sampled->nodes.items[id - 1], id);
    writer_put_text(writer, "]}");
}

static bool refuse(char *error, const char *key)
{
    snprintf(error, PROFILE_ERROR_SIZE, "\"%s\" is missing or damaged in \"sampled\"", key);
    return false;
}

/* One that is missing or null stays as it is. */
static bool read_count(const struct json_item *object, const char *key, uint64_t *count, char *error)
{
    const struct json_item *value = item_member(object, key);
    return !value || item_is(value, JSON_NULL) || item_read_count(value, count) || refuse(error, key);
}

static bool read_index_as_id(const struct json_item *object, const char *key, size_t *id, char *error)
{
    uint64_t index = UINT64_MAX;
    bool is_read = read_count(object, key, &index, error);
    *id = index + 1;
    return is_read;
}

static bool read_fields(void *entry, const struct json_item *object, const struct profile_field *fields, char *error)
{
    for (const struct profile_field *field = fields; field->key; field++) {
        if (!read_count(object, field->key, profile_field_in(entry, field), error))
            return false;
    }
    return true;
}

static char *copy_member(const struct json_item *object, const char *key)
{
    return text_copy(item_text(item_member(object, key)));
}

static bool read_process(struct profile *profile, const struct json_item *object, char *error)
{
    struct sampled_process *process = ARRAY_APPEND(&profile->sampled.processes);
    if (!process)
        return false;
    process->clock = copy_member(object, "clock");
    process->is_first = item_is(item_member(object, "first"), JSON_TRUE);
    return read_fields(process, object, process_fields, error);
}

static bool read_thread(struct profile *profile, const struct json_item *object, char *error)
{
    struct sampled_thread *thread = ARRAY_APPEND(&profile->sampled.threads);
    if (!thread)
        return false;
    thread->name = copy_member(object, "name");
    return read_fields(thread, object, thread_fields, error);
}

/* A language or a form of a later release counts as the first. */
static bool read_function(struct profile *profile, const struct json_item *object, char *error)
{
    if (!item_is(item_member(object, "name"), JSON_STRING))
        return refuse(error, "name");
    struct sampled_function *function = ARRAY_APPEND(&profile->sampled.functions);
    if (!function)
        return false;
    function->name = copy_member(object, "base_name") ?: copy_member(object, "name");
    function->object = memory_copy_text(item_string(object, "object"));
    function->signature = copy_member(object, "signature");
    function->file = copy_member(object, "file");
    function->language = text_find(sampled_language_names, SAMPLED_LANGUAGE_COUNT, item_string(object, "language")) %
                         SAMPLED_LANGUAGE_COUNT;
    function->form =
        text_find(sampled_form_names, SAMPLED_FORM_COUNT, item_string(object, "form")) % SAMPLED_FORM_COUNT;
    return function->name && function->object && read_count(object, "line", &function->line, error);
}

static bool read_binary(struct profile *profile, const struct json_item *object, char *error)
{
    if (!item_is(item_member(object, "path"), JSON_STRING))
        return refuse(error, "path");
    struct sampled_binary *binary = ARRAY_APPEND(&profile->sampled.binaries);
    if (binary)
        *binary = (struct sampled_binary){copy_member(object, "path"), copy_member(object, "identity")};
    return binary != NULL;
}

static bool read_site(struct profile *profile, const struct json_item *object, char *error)
{
    struct sampled_site *site = ARRAY_APPEND(&profile->sampled.sites);
    if (!site)
        return false;
    site->file = copy_member(object, "file");
    ITEM_EACH(stored, item_member(object, "inlined")) {
        struct inlined_frame *frame = ARRAY_APPEND(&site->inlined);
        if (!frame)
            return false;
        *frame = (struct inlined_frame){copy_member(stored, "name"), copy_member(stored, "file"), 0};
        if (!read_count(stored, "line", &frame->line, error))
            return false;
    }
    return read_index_as_id(object, "binary", &site->binary, error) &&
           read_count(object, "address", &site->address, error) && read_count(object, "line", &site->line, error);
}

static bool read_node(struct profile *profile, const struct json_item *object, char *error)
{
    struct sampled_node *node = ARRAY_APPEND(&profile->sampled.nodes);
    if (!node)
        return false;
    ITEM_EACH(stored, item_member(object, "sites")) {
        uint64_t pair[2];
        struct site_samples *place = ARRAY_APPEND(&node->sites);
        if (!place || !item_read_counts(stored, pair, COUNT_OF(pair)))
            return refuse(error, "sites");
        *place = (struct site_samples){.site = pair[0] + 1, .samples = pair[1]};
    }
    if (!json_hidden_read_inside(node, object))
        return refuse(error, "inside");
    uint64_t id = 0;
    if (!read_count(object, "id", &id, error) || id != profile->sampled.nodes.count)
        return refuse(error, "id");
    if (!read_count(object, "parent", &node->parent, error) || node->parent >= id)
        return refuse(error, "parent");
    if (!item_member(object, "function"))
        return refuse(error, "function");
    return read_count(object, "exact", &node->exact, error) &&
           read_index_as_id(object, "call_site", &node->call_site, error) &&
           read_fields(node, object, node_fields, error);
}

static bool read_hidden(struct profile *profile, const struct json_item *object, char *error)
{
    return json_hidden_read_frame(&profile->sampled, object) || refuse(error, "hidden_frames");
}

json_entry_reader *json_sampled_reader_for(const char *key)
{
    static const struct {
        const char *key;
        json_entry_reader *read;
    } lists[] = {{"processes", read_process},   {"threads", read_thread}, {"functions", read_function},
                 {"binaries", read_binary},     {"sites", read_site},     {"tree", read_node},
                 {"hidden_frames", read_hidden}};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (strcmp(key, lists[i].key) == 0)
            return lists[i].read;
    }
    return NULL;
}

static bool is_sound(const struct profile *profile, const struct sampled_node *node)
{
    const struct sampled *sampled = &profile->sampled;
    ARRAY_EACH(place, node->sites) {
        if (place->site > sampled->sites.count)
            return false;
    }
    ARRAY_EACH(part, node->inside) {
        if (part->hidden > sampled->hidden.count)
            return false;
    }
    return node->hidden <= sampled->hidden.count && node->function < sampled->functions.count &&
           node->process < profile->processes.count && node->exact <= profile->nodes.count &&
           node->call_site <= sampled->sites.count;
}

const char *json_sampled_find_stray(const struct profile *profile)
{
    const struct sampled *sampled = &profile->sampled;
    ARRAY_EACH(process, sampled->processes) {
        if (process->process >= profile->processes.count)
            return "processes";
    }
    ARRAY_EACH(thread, sampled->threads) {
        if (thread->process >= profile->processes.count)
            return "threads";
    }
    ARRAY_EACH(site, sampled->sites) {
        if (site->binary > sampled->binaries.count)
            return "sites";
    }
    ARRAY_EACH(node, sampled->nodes) {
        if (!is_sound(profile, node))
            return "tree";
    }
    return NULL;
}
