#include "report/io/json_rows.h"

#include "report/io/json_arguments.h"
#include "report/io/json_tables.h"
#include "report/model/measures.h"
#include "report/model/row_roles.h"

#include <stdio.h>
#include <string.h>

enum { ITEMS_OF_BUCKET = 3 };

/* What is wrong with an entry: in each, the key of the first such fault, or NULL. */
struct faults {
    const char *not_whole; /* it is there, and is no whole number */
    const char *damaged;   /* it is missing, or wrong in another way */
};

bool json_refuse_number(char error[PROFILE_ERROR_SIZE], const char *key, const char *part)
{
    snprintf(error, PROFILE_ERROR_SIZE, "\"%s\" is damaged in \"%s\": it must be a whole number", key, part);
    return false;
}

static void note(const char **fault, const char *key)
{
    if (!*fault)
        *fault = key;
}

/* Zero if it is missing. */
ITEMS_INLINE uint64_t count_in(const struct json_item *object, const char *key, struct faults *faults)
{
    const struct json_item *value = item_member(object, key);
    uint64_t count = 0;
    if (value && !item_read_count(value, &count))
        note(&faults->not_whole, key);
    return count;
}

static int64_t thread_in(const struct json_item *object, struct faults *faults)
{
    const struct json_item *value = item_member(object, "thread");
    return item_is(value, JSON_INTEGER) ? value->integer : (int64_t)count_in(object, "thread", faults);
}

static void read_fields(void *row_or_node, const struct json_item *object, const struct profile_field *fields,
                        struct faults *faults)
{
    for (const struct profile_field *field = fields; field->key; field++)
        *profile_field_in(row_or_node, field) = count_in(object, field->key, faults);
    if (!item_member(object, "calls"))
        note(&faults->damaged, "calls");
}

static void read_counters(struct profile *profile, struct profile_counters **counters, const struct json_item *object,
                          const struct json_item *value_counts, struct faults *faults)
{
    const struct json_item *values = item_member(object, "counters"), *place = NULL, *value;
    while ((value = item_next_member(values, &place))) {
        const struct profile_metric *metric = metrics_named(&profile->metrics, value->key);
        uint64_t whole, value_count = 0;
        item_read_count(item_member(value_counts, value->key), &value_count);
        if (value_count && item_is(value, JSON_REAL))
            profile_counters_add_mean(counters, metric, value->real, value_count);
        else if (value_count && item_is(value, JSON_INTEGER))
            profile_counters_add_mean(counters, metric, (double)value->integer, value_count);
        else if (item_read_count(value, &whole))
            profile_counters_add(counters, metric, whole);
        else
            note(&faults->damaged, "counters");
    }
}

static void read_measures(struct profile *profile, struct profile_row *row, const struct json_item *object,
                          struct faults *faults)
{
    read_fields(row, object, profile_row_fields, faults);
    uint64_t min_ns = count_in(object, "min_ns", faults), max_ns = count_in(object, "max_ns", faults);
    if (row->completed)
        profile_row_add_extremes(row, min_ns, max_ns);
    const struct json_item *buckets = item_member(object, "histogram");
    if (item_is(buckets, JSON_ARRAY))
        ARRAY_RESERVE(&row->histogram.buckets, buckets->span / ITEMS_OF_BUCKET);
    ITEM_EACH(bucket, buckets) {
        uint64_t value_and_count[2];
        if (item_read_counts(bucket, value_and_count, 2))
            histogram_add(&row->histogram, value_and_count[0], value_and_count[1]);
        else
            note(&faults->damaged, "histogram");
    }
    read_counters(profile, &row->counters, object, item_member(object, "counter_samples"), faults);
}

static void read_shares(struct profile_row *row, const struct json_item *list, struct faults *faults)
{
    ITEM_EACH(object, list) {
        if (!item_member(object, "process") || !item_member(object, "calls")) {
            note(&faults->damaged, "by_process");
            return;
        }
        struct profile_share share;
        read_fields(&share, object, profile_share_fields, faults);
        share.process = count_in(object, "process", faults);
        shares_append(&row->shares, &share);
    }
}

static void read_groups(struct profile *profile, struct profile_row *row, const struct json_item *list,
                        struct faults *faults)
{
    ITEM_EACH(object, list) {
        struct row_group group = {.is_labelled = item_is(item_member(object, "labelled"), JSON_TRUE),
                                  .measures = MEASURES_EMPTY};
        json_t *arguments = item_to_object(item_member(object, "args"));
        if (!json_arguments_read(&group.arguments, arguments))
            note(&faults->damaged, "args");
        json_decref(arguments);
        read_measures(profile, &group.measures, object, faults);
        measures_add_group(profile, row, &group);
        arguments_free(&group.arguments);
        profile_row_free(&group.measures);
    }
}

static void read_launch_times(struct profile *profile, struct profile_row *row, const struct json_item *object,
                              struct faults *faults)
{
    for (enum launch_time which = 0; which < LAUNCH_TIME_COUNT; which++) {
        const struct json_item *stored = item_member(object, profile_launch_time_names[which]);
        if (!stored)
            continue;
        struct profile_row measures = MEASURES_EMPTY;
        read_measures(profile, &measures, stored, faults);
        measures_add_launch_time(profile, row, which, &measures);
        profile_row_free(&measures);
    }
}

/* A role that this version does not know is left out. */
static unsigned read_roles(const struct profile_row *row, const struct json_item *list)
{
    if (!item_is(list, JSON_ARRAY))
        return row_roles_from_names(row);
    unsigned roles = 0;
    ITEM_EACH(name, list) {
        unsigned bit = text_find(row_role_names, ROLE_COUNT, text_or_empty(item_text(name)));
        roles |= bit < ROLE_COUNT ? 1U << bit : 0;
    }
    return roles;
}

static struct profile_row *add_row(struct profile *profile, const struct json_item *object,
                                   char error[PROFILE_ERROR_SIZE])
{
    const char *base_name = item_string(object, "base_name");
    struct row_key key = {.name = *base_name ? base_name : item_string(object, "name"),
                          .signature = item_string(object, "signature"),
                          .object = item_string(object, "object"),
                          .kind = text_find(profile_kind_names, KIND_COUNT, item_string(object, "kind"))};
    size_t index = profile->rows.count;
    if (key.kind >= KIND_SAMPLED || !item_is(item_member(object, "name"), JSON_STRING)) {
        snprintf(error, PROFILE_ERROR_SIZE, "entry %zu of \"functions\" has no name or no known kind", index);
        return NULL;
    }
    char *api = device_parse(&key.device, item_string(object, "device"));
    struct profile_row *row = api ? profile_row(profile, &key) : NULL;
    memory_free(api);
    if (profile->rows.count > index)
        return row;
    snprintf(error, PROFILE_ERROR_SIZE, "entry %zu of \"functions\" repeats an earlier one", index);
    return NULL;
}

bool json_read_row(struct profile *profile, const struct json_item *object, char error[PROFILE_ERROR_SIZE])
{
    struct profile_row *row = add_row(profile, object, error);
    if (!row)
        return false;
    struct faults faults = {0};
    row_describe_from_names(row, item_string(object, "category"));
    row->roles = (uint16_t)read_roles(row, item_member(object, "roles"));
    read_measures(profile, row, object, &faults);
    read_shares(row, item_member(object, "by_process"), &faults);
    read_groups(profile, row, item_member(object, "by_args"), &faults);
    read_launch_times(profile, row, object, &faults);
    if (faults.not_whole)
        return json_refuse_number(error, faults.not_whole, "functions");
    if (faults.damaged)
        snprintf(error, PROFILE_ERROR_SIZE, "\"%s\" is missing or damaged in the entry of \"functions\" for \"%s\"",
                 faults.damaged, row->key.name);
    return !faults.damaged;
}

static void read_location(struct profile_node *node, const struct json_item *object, struct faults *faults)
{
    if (!item_is(object, JSON_OBJECT) || !(node->location = memory_alloc(sizeof *node->location)))
        return;
    json_t *stored = item_to_object(object);
    note(&faults->not_whole, record_read(&record_of_location, node->location, stored));
    json_decref(stored);
}

bool json_read_node(struct profile *profile, const struct json_item *object, char error[PROFILE_ERROR_SIZE])
{
    struct profile_node *node = ARRAY_APPEND(&profile->nodes);
    if (!node)
        return false;
    struct faults faults = {0};
    size_t id = profile->nodes.count;
    uint64_t stored_id = count_in(object, "id", &faults);
    node->parent = item_is(item_member(object, "parent"), JSON_NULL) ? 0 : count_in(object, "parent", &faults);
    node->row = count_in(object, "function", &faults);
    node->process = count_in(object, "process", &faults);
    node->thread = thread_in(object, &faults);
    node->folded = item_is(item_member(object, "folded"), JSON_TRUE);
    read_fields(node, object, profile_node_fields, &faults);
    read_counters(profile, &node->counters, object, NULL, &faults);
    read_location(node, item_member(object, "location"), &faults);
    if (faults.not_whole)
        return json_refuse_number(error, faults.not_whole, "tree");
    if (stored_id != id || node->parent >= id || !item_member(object, "function")) {
        snprintf(error, PROFILE_ERROR_SIZE, "entry %zu of \"tree\" has a wrong id, parent or function", id);
        return false;
    }
    if (faults.damaged)
        snprintf(error, PROFILE_ERROR_SIZE, "\"%s\" is missing or damaged in entry %zu of \"tree\"", faults.damaged,
                 id);
    return !faults.damaged;
}

bool json_read_event(struct profile *profile, const struct json_item *object, char error[PROFILE_ERROR_SIZE])
{
    struct profile_event *event = ARRAY_APPEND(&profile->events);
    if (!event)
        return false;
    struct faults faults = {0};
    uint64_t row = count_in(object, "function", &faults), process = count_in(object, "process", &faults);
    int64_t thread = thread_in(object, &faults);
    event->row = (uint32_t)row;
    event->process = (uint32_t)process;
    event->thread = thread > 0 ? (int32_t)thread : 0;
    event->start_ns = count_in(object, "start_ns", &faults);
    event->duration_ns = count_in(object, "duration_ns", &faults);
    event->stream = (uint32_t)count_in(object, "stream", &faults);
    event->correlation = (uint32_t)count_in(object, "correlation", &faults);
    event->is_open = item_is(item_member(object, "open"), JSON_TRUE);
    if (faults.not_whole)
        return json_refuse_number(error, faults.not_whole, "timeline");
    if ((row | process) <= UINT32_MAX && item_member(object, "function") && item_member(object, "start_ns") &&
        item_member(object, "duration_ns"))
        return true;
    snprintf(error, PROFILE_ERROR_SIZE, "entry %zu of \"timeline\" has a wrong function, start or duration",
             profile->thinned_events + profile->events.count);
    return false;
}
