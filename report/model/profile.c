#include "report/model/profile.h"

#include <string.h>

const struct profile_field profile_node_fields[] = {
    {"calls", offsetof(struct profile_node, calls), true},
    {"estimated", offsetof(struct profile_node, estimated), false},
    {"total_ns", offsetof(struct profile_node, total_ns), true},
    {"self_ns", offsetof(struct profile_node, self_ns), true},
    {"gpu_ns", offsetof(struct profile_node, gpu_ns), false},
    {NULL, 0, false},
};

void profile_init(struct profile *profile)
{
    *profile = (struct profile){0};
}

void profile_node_drop_location(struct profile_node *node)
{
    struct code_location *location = node->location;
    if (!location)
        return;
    memory_free(location->path);
    memory_free(location->identity);
    memory_free(location->file);
    named_texts_free(&location->remainder);
    memory_free(location);
    node->location = NULL;
}

void profile_node_free(struct profile_node *node)
{
    memory_free(node->counters);
    profile_node_drop_location(node);
}

static void free_nodes(node_list *nodes)
{
    ARRAY_EACH(node, *nodes)
        profile_node_free(node);
    memory_free(nodes->items);
}

void profile_free(struct profile *profile)
{
    ARRAY_EACH(process, profile->processes)
        profile_process_free(process);
    ARRAY_EACH(row, profile->rows)
        profile_row_free(row);
    ARRAY_EACH(piece, profile->pieces.packed)
        memory_free(piece->records.items);
    free_nodes(&profile->nodes);
    free_nodes(&profile->pieces.last);
    memory_free(profile->processes.items);
    memory_free(profile->rows.items);
    memory_free(profile->pieces.packed.items);
    memory_free(profile->events.items);
    map_free(&profile->row_index);
    sampled_free(&profile->sampled);
    metrics_free(&profile->metrics);
    coverage_free(&profile->coverage);
    warnings_free(&profile->warnings);
    memory_free(profile->job.scope);
    memory_free(profile->job.verdict);
    memory_free(profile->job.straggler.function);
    memory_free(profile->job.ranks.items);
    memory_free(profile->clock.statement);
    profile_init(profile);
}

void profile_warn(struct profile *profile, const char *text)
{
    warnings_add(&profile->warnings, NULL, text);
}

struct warnings profile_all_warnings(const struct profile *profile)
{
    struct warnings all = {0};
    ARRAY_EACH(pattern, profile->coverage.patterns) {
        if (*text_or_empty(pattern->message))
            warnings_add(&all, NULL, pattern->message);
    }
    ARRAY_EACH(warning, profile->warnings)
        warnings_add_copy(&all, warning);
    return all;
}

static struct map_key identity_of(const struct row_key *key, const char *name)
{
    return (struct map_key){{key->kind, (uint64_t)key->device.index}, {name, key->object, key->device.api}};
}

/* All its strings are in one allocation, which the name begins. A `likely` device spares wording the name of the same
 * one again. */
static bool copy_key(struct row_key *copy, const struct row_key *key, const struct device_id *likely)
{
    bool is_likely = likely && likely->index == key->device.index && strcmp(likely->api, key->device.api) == 0;
    char *device = is_likely ? NULL : device_name(key->device);
    if (!is_likely && !device)
        return false;
    *copy = *key;
    copy->device.name = is_likely ? likely->name : device;
    const char **texts[] = {&copy->name, &copy->signature, &copy->object, &copy->device.api, &copy->device.name};
    size_t size = 0;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        size += strlen(*texts[i]) + 1;
    char *next = memory_alloc(size);
    for (size_t i = 0; next && i < COUNT_OF(texts); i++) {
        const char *text = *texts[i];
        *texts[i] = next;
        next = stpcpy(next, text) + 1;
    }
    if (!next)
        *copy = (struct row_key){0};
    memory_free(device);
    return next != NULL;
}

struct profile_row *profile_row(struct profile *profile, const struct row_key *key)
{
    struct map_key identity = identity_of(key, *key->signature ? key->signature : key->name);
    size_t id = map_get(&profile->row_index, &identity);
    if (id)
        return &profile->rows.items[id - 1];
    struct profile_row added = MEASURES_EMPTY;
    const struct device_id *latest =
        profile->rows.count ? &profile->rows.items[profile->rows.count - 1].key.device : NULL;
    struct profile_row *row = copy_key(&added.key, key, latest) ? ARRAY_APPEND(&profile->rows) : NULL;
    if (!row) {
        profile_row_free(&added);
        return NULL;
    }
    *row = added;
    map_set(&profile->row_index, &identity, profile->rows.count);
    return row;
}

struct profile_row *profile_row_likely_at(struct profile *profile, const struct row_key *key, size_t index)
{
    const struct row_key *there = index < profile->rows.count ? &profile->rows.items[index].key : NULL;
    bool is_there = there && there->kind == key->kind && there->device.index == key->device.index &&
                    strcmp(there->name, key->name) == 0 && strcmp(there->signature, key->signature) == 0 &&
                    strcmp(there->object, key->object) == 0 && strcmp(there->device.api, key->device.api) == 0;
    return is_there ? &profile->rows.items[index] : profile_row(profile, key);
}

/* Two rows with one name differ in their signatures, so one of them at least has one. */
void profile_name_overloads(struct profile *profile)
{
    struct map first_by_name = {0};
    for (size_t id = 1; id <= profile->rows.count; id++) {
        const struct row_key *key = &profile->rows.items[id - 1].key;
        struct map_key identity = identity_of(key, key->name);
        if (*key->signature && !map_get(&first_by_name, &identity))
            map_set(&first_by_name, &identity, id);
    }
    for (size_t id = 1; map_count(&first_by_name) && id <= profile->rows.count; id++) {
        struct profile_row *row = &profile->rows.items[id - 1];
        struct map_key identity = identity_of(&row->key, row->key.name);
        size_t first = map_get(&first_by_name, &identity);
        if (first && first != id)
            row->overloaded = profile->rows.items[first - 1].overloaded = true;
    }
    map_free(&first_by_name);
}

bool profile_lacks_field(const struct profile *profile, const char *key)
{
    for (const struct profile_field *const *field = profile->unknown_fields; *field; field++) {
        if (strcmp((*field)->key, key) == 0)
            return true;
    }
    return false;
}
