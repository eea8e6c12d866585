/* Finds the place in the profile for what a capture holds. */
#include "report/elf/demangle.h"
#include "report/io/capture/python_stacks.h"
#include "report/io/capture/reader.h"

#include "report/format/recording_limits.h"
#include "report/model/row_roles.h"
#include <stdio.h>
#include <string.h>

struct profile_row *reader_add_row(struct reader *reader, const struct row_key *key, const char *category)
{
    char *name = text_as_utf8(key->name), *signature = text_as_utf8(key->signature),
         *object = text_as_utf8(key->object);
    struct profile_row *row = NULL;
    if (name && signature && object)
        row = profile_row(reader->profile, &(struct row_key){name, signature, object, key->device, key->kind});
    if (row) {
        row_describe_from_names(row, category);
        row->roles |= reader->header.version == 1 ? row_roles_from_names(row) : row_roles_of_known_names(&row->key);
    }
    memory_free(name);
    memory_free(signature);
    memory_free(object);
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
    struct map_key identity = {.numbers = {node->parent, node->row, (uint64_t)node->thread, node->folded, address}};
    size_t id = map_get(&reader->shared_nodes, &identity);
    if (!id && (id = reader_add_node(reader, node)))
        map_set(&reader->shared_nodes, &identity, id);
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
        reader_add_row(reader, &(struct row_key){names.name, names.signature, file, DEVICE_HOST, KIND_CALLER}, NULL);
    caller->row_id = row ? (size_t)(row - reader->profile->rows.items) + 1 : 0;
    return row != NULL;
}

static struct code_location *new_location(const struct caller_object *object, const struct caller *caller)
{
    struct code_location *location = memory_alloc(sizeof *location);
    if (location)
        *location = (struct code_location){
            .path = text_as_utf8(object->path), .identity = text_as_utf8(object->identity), .address = caller->address};
    return location;
}

/* NULL for a frame of another language, or one whose record is damaged. */
static struct python_code_entry *python_code_of(struct reader *reader, const struct caller_frame *frame)
{
    struct python_code_entry *code =
        frame->language == LANGUAGE_PYTHON ? BY_ID(reader->python_codes, frame->python_function) : NULL;
    return code && code->name ? code : NULL;
}

static bool find_python_row(struct reader *reader, struct python_code_entry *code)
{
    char *signature = memory_format("%s (%s)", code->name, code->file);
    struct row_key key = {code->name, signature, basename(code->file), DEVICE_HOST, KIND_CALLER};
    struct profile_row *row = signature ? reader_add_row(reader, &key, NULL) : NULL;
    memory_free(signature);
    if (!row)
        return false;
    row->roles = ROLE_PYTHON;
    code->caller_row_id = (size_t)(row - reader->profile->rows.items) + 1;
    return true;
}

static size_t place_python_caller(struct reader *reader, struct python_code_entry *code, uint64_t line, size_t parent,
                                  int64_t thread)
{
    if (!code->caller_row_id && !find_python_row(reader, code))
        return parent;
    struct profile_node wanted = {.parent = parent, .row = code->caller_row_id - 1, .thread = thread};
    size_t id = reader_share_node(reader, &wanted, line);
    struct profile_node *node = BY_ID(reader->profile->nodes, id);
    if (node && !node->location && (node->location = memory_alloc(sizeof *node->location)))
        *node->location = (struct code_location){.path = text_as_utf8(code->file),
                                                 .identity = memory_copy_text(""),
                                                 .file = text_as_utf8(code->file),
                                                 .line = line};
    return node ? id : parent;
}

static size_t place_caller(struct reader *reader, uint32_t location, size_t parent, int64_t thread)
{
    struct caller_frame frame = callers_frame(&reader->callers, location);
    struct python_code_entry *code = python_code_of(reader, &frame);
    if (code)
        return place_python_caller(reader, code, frame.offset, parent, thread);
    const struct caller_object *object;
    struct caller *caller = callers_at(&reader->callers, location, &object);
    if (!caller || (!caller->row_id && !find_caller_row(reader, object, caller)))
        return parent;
    struct profile_node wanted = {.parent = parent, .row = caller->row_id - 1, .thread = thread};
    size_t id = reader_share_node(reader, &wanted, caller->address);
    struct profile_node *node = BY_ID(reader->profile->nodes, id);
    if (node && !node->location && object->path)
        node->location = new_location(object, caller);
    return node ? id : parent;
}

static enum frame_role role_of(struct reader *reader, uint32_t location)
{
    struct caller_frame frame = callers_frame(&reader->callers, location);
    const struct python_code_entry *code = python_code_of(reader, &frame);
    const struct caller_object *object;
    const struct caller *caller = callers_at(&reader->callers, location, &object);
    if (!caller)
        return FRAME_IS_ORDINARY;
    struct sampled_function like = {.name = (char *)(code ? code->name : text_or_empty(caller->symbol)),
                                    .object = basename(code ? code->file : text_or_empty(object->path)),
                                    .language = code ? SAMPLED_PYTHON : SAMPLED_NATIVE};
    return python_stacks_role(&like, frame.language);
}

/* Puts a node for each caller of a stack under `parent`, and returns the innermost. */
static size_t place_callers(struct reader *reader, uint32_t innermost, size_t parent, int64_t thread)
{
    struct stack_frame stack[LIMIT_TREE_DEPTH];
    stack_frames frames = {stack, 0, COUNT_OF(stack)};
    bool has_python = false;
    for (uint32_t id = innermost; id && frames.count < frames.capacity; id = callers_parent(&reader->callers, id)) {
        stack[frames.count++] = (struct stack_frame){.location = id, .role = role_of(reader, id)};
        has_python |= callers_frame(&reader->callers, id).language == LANGUAGE_PYTHON;
    }
    if (has_python)
        python_stacks_hide(&frames);
    while (frames.count-- > 0) {
        if (!stack[frames.count].is_hidden)
            parent = place_caller(reader, stack[frames.count].location, parent, thread);
    }
    return parent;
}

/* GPU work belongs to the thread that launched it, and several threads may have delivered values for it. A team's
 * threads run side by side, so each keeps its own part of a parallel region. */
static int64_t thread_of(const struct profile *profile, size_t parent, bool is_on_gpu, int32_t tid)
{
    if (!parent)
        return is_on_gpu ? 0 : tid;
    const struct profile_node *above = &profile->nodes.items[parent - 1];
    return !is_on_gpu && row_has_role(&profile->rows.items[above->row], ROLE_PARALLEL_REGION) ? tid : above->thread;
}

size_t reader_place_node(struct reader *reader, const struct function_entry *function, size_t parent, int32_t tid,
                         bool is_folded, bool is_shared)
{
    int64_t thread = thread_of(reader->profile, parent, function->gpu, tid);
    if (function->sub_row == SUB_ROW_STACK && !is_folded)
        parent = place_callers(reader, function->location, parent, thread);
    struct profile_node node = {.parent = parent, .row = function->row, .thread = thread, .folded = is_folded};
    return is_shared ? reader_share_node(reader, &node, 0) : reader_add_node(reader, &node);
}

/* libprof's cost falls partly inside a call's own time, and for the rest in its caller's self time. */
void reader_charge_overhead(struct reader *reader, const struct function_entry *function, size_t parent, uint64_t calls)
{
    struct profile *profile = reader->profile;
    uint64_t inside = reader->header.inside_cost_ticks, outside = difference(reader->header.call_cost_ticks, inside);
    /* The interpreter's part of a Python call's cost is not measured in the process. It is about as large as ours. */
    if (row_has_role(row_of(reader, function), ROLE_PYTHON))
        calls *= 2;
    row_of(reader, function)->overhead_ns += ticks_to_ns(reader, calls * inside);
    if (parent)
        profile->rows.items[profile->nodes.items[parent - 1].row].overhead_ns += ticks_to_ns(reader, calls * outside);
}
