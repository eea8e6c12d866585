/* Finds the place in the profile for what a capture holds. */
#include "report/capture_reader.h"
#include "report/elf/demangle.h"
#include "report/json_values.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct profile_row *reader_add_row(struct reader *reader, const struct row_key *key)
{
    json_t *valid = json_pack("{so so so}", "name", values_text(key->name), "signature", values_text(key->signature),
                              "object", values_text(key->object));
    struct profile_row *row =
        profile_row(reader->profile, &(struct row_key){values_string(valid, "name"), values_string(valid, "signature"),
                                                       values_string(valid, "object"), key->device, key->kind});
    json_decref(valid);
    return row;
}

size_t reader_add_node(struct reader *reader, const struct profile_node *node)
{
    struct profile_node *added = ARRAY_APPEND(&reader->profile->nodes);
    if (!added)
        return 0;
    *added = *node;
    return reader->profile->nodes.count;
}

size_t reader_share_node(struct reader *reader, const struct profile_node *node, uint64_t address)
{
    char identity[96];
    snprintf(identity, sizeof identity, "%zu %zu %lld %d %" PRIx64, node->parent, node->row, node->thread, node->folded,
             address);
    size_t id = values_number(reader->shared_nodes, identity);
    if (!id && (id = reader_add_node(reader, node)))
        values_set_number(reader->shared_nodes, identity, id);
    return id;
}

static bool find_caller_row(struct reader *reader, const struct caller_object *object, struct caller *caller)
{
    struct demangled names;
    const char *file = object->path ? basename(object->path) : "";
    if (caller->symbol) {
        demangle(caller->symbol, &names);
    } else {
        names.signature[0] = '\0';
        snprintf(names.name, sizeof names.name, *file ? "(unnamed in %s)" : "(unknown callers)", file);
    }
    const struct profile_row *row =
        reader_add_row(reader, &(struct row_key){names.name, names.signature, file, "cpu0", KIND_CALLER});
    caller->row_id = row ? (size_t)(row - reader->profile->rows.items) + 1 : 0;
    return row != NULL;
}

size_t reader_place_callers(struct reader *reader, const char *stack, size_t parent, json_int_t thread)
{
    const struct caller_object *object;
    for (struct caller *caller; (caller = callers_next(&reader->callers, &stack, &object));) {
        if (!caller->row_id && !find_caller_row(reader, object, caller))
            break;
        struct profile_node wanted = {.parent = parent, .row = caller->row_id - 1, .thread = thread};
        size_t id = reader_share_node(reader, &wanted, caller->address);
        if (!id)
            break;
        struct profile_node *node = &reader->profile->nodes.items[(parent = id) - 1];
        if (!node->location && object->path)
            node->location = json_pack("{so so so}", "path", values_text(object->path), "identity",
                                       values_text(object->identity), "address", values_integer(caller->address));
    }
    return parent;
}
