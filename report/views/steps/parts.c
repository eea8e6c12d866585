/* The exact parts are the callees of the step's call, and the other roots of its thread. Samples divide what is left.
 * They are cut where their stacks leave the trunk, which is the stack that leads to the step's call. */
#include "report/views/steps/parts.h"

#include "report/model/compact/pieces.h"
#include "report/model/sampled/python_files.h"
#include "report/model/sections.h"
#include "report/model/stakes.h"
#include "report/model/step_totals.h"
#include "report/views/sampled/frames.h"

#include <stdlib.h>
#include <string.h>

enum { TRUNK_PERCENT = 97, MOSTLY_PERCENT = 70 };
/* Beside the two sides: all the time in the step's call, with that of its exact callees. */
enum { IN_CALL = STEP_SIDES, WEIGHTS };

/* A stack of functions, whatever its thread and lines. The id zero is the empty one. */
struct path {
    size_t parent, function;
    uint64_t self_ns[WEIGHTS], total_ns[WEIGHTS];
    uint64_t in_gaps_ns[WEIGHTS]; /* of the callees that are not known */
    size_t heaviest[WEIGHTS];     /* of the others */
    bool is_on_trunk, is_in_loop;
    size_t part; /* the path at which it is cut */
};

struct division {
    const struct profile *profile;
    struct step_parts parts;
    bool *in_step, *is_step_call; /* by the id of an exact node */
    struct map threads;           /* that run steps */
    struct map places;            /* of parts */
    struct path *paths;
    size_t path_count;
};

static const struct profile_row *row_of(const struct profile *profile, size_t id)
{
    return &profile->rows.items[profile->nodes.items[id - 1].row];
}

static bool runs_steps(const struct division *division, size_t process, int64_t thread)
{
    return map_get(&division->threads, NUMBER_KEY(process, (uint64_t)thread));
}

static struct step_part *part_for(struct division *division, enum step_side side, const struct map_key *key)
{
    size_t id = map_get(&division->places, key);
    if (id)
        return &division->parts.sides[side].items[id - 1];
    struct step_part *part = ARRAY_APPEND(&division->parts.sides[side]);
    if (part)
        map_set(&division->places, key, division->parts.sides[side].count);
    return part;
}

static void find_step_calls(struct division *division, const struct profile *piece)
{
    bool *in_step = step_totals_find_nodes_under(piece, ROLE_BEGINS_STEP);
    for (size_t id = 1; in_step && id <= piece->nodes.count; id++) {
        const struct profile_node *node = &piece->nodes.items[id - 1];
        bool is_step_call = row_begins_timed_step(row_of(piece, id)) && !in_step[node->parent];
        division->in_step[piece->pieces.nodes_before + id] = in_step[id];
        division->is_step_call[piece->pieces.nodes_before + id] = is_step_call;
        if (is_step_call)
            map_set(&division->threads, NUMBER_KEY(node->process, (uint64_t)node->thread), true);
    }
    memory_free(in_step);
}

static void add_exact_parts(const struct profile *profile, void *context)
{
    struct division *division = context;
    size_t before = profile->pieces.nodes_before;
    find_step_calls(division, profile);
    for (size_t id = 1; id <= profile->nodes.count; id++) {
        const struct profile_node *node = &profile->nodes.items[id - 1];
        bool is_between = !node->parent && !node->folded && !division->in_step[before + id] &&
                          runs_steps(division, node->process, node->thread);
        bool is_inside = node->parent && division->is_step_call[before + node->parent];
        if (profile_kind_is_gpu(row_of(profile, id)->key.kind) || !(is_between || is_inside))
            continue;
        enum step_side side = is_between ? STEP_BETWEEN : STEP_INSIDE;
        struct step_part *part = part_for(division, side, NUMBER_KEY(side, node->row));
        if (!part)
            return;
        part->name = profile_row_name(row_of(profile, id));
        part->calls += node->calls;
        part->ns += node->total_ns;
        part->gpu_ns += node->gpu_ns;
    }
}

static void weigh(const struct division *division, struct path *path, const struct sampled_node *node)
{
    uint64_t ns = node->self.cpu_ns + node->self.wait_ns;
    if (!runs_steps(division, node->process, node->thread))
        return;
    if (!node->exact)
        path->self_ns[STEP_BETWEEN] += ns;
    else if (division->is_step_call[node->exact])
        path->self_ns[STEP_INSIDE] += ns;
    if (division->in_step[node->exact])
        path->self_ns[IN_CALL] += ns;
}

static const struct sampled_function *function_of(const struct division *division, size_t path)
{
    return &division->profile->sampled.functions.items[division->paths[path].function];
}

static void add_up_paths(struct division *division)
{
    struct path *paths = division->paths;
    for (size_t id = division->path_count - 1; id > 0; id--) {
        struct path *path = &paths[id], *parent = &paths[path->parent];
        for (size_t weight = 0; weight < WEIGHTS; weight++) {
            uint64_t ns = path->total_ns[weight] += path->self_ns[weight];
            parent->total_ns[weight] += ns;
            if (function_of(division, id)->form == SAMPLED_GAP)
                parent->in_gaps_ns[weight] += ns;
            else if (ns && (!parent->heaviest[weight] || ns > paths[parent->heaviest[weight]].total_ns[weight]))
                parent->heaviest[weight] = id;
        }
    }
}

static bool find_paths(struct division *division)
{
    const struct sampled *sampled = &division->profile->sampled;
    size_t *path_of = memory_alloc_array(sampled->nodes.count + 1, sizeof *path_of);
    division->paths = path_of ? memory_alloc_array(sampled->nodes.count + 1, sizeof *division->paths) : NULL;
    division->path_count = 1;
    struct map ids = {0};
    for (size_t id = 1; division->paths && id <= sampled->nodes.count; id++) {
        const struct sampled_node *node = &sampled->nodes.items[id - 1];
        const struct map_key *key = NUMBER_KEY(path_of[node->parent], node->function);
        if (!(path_of[id] = map_get(&ids, key))) {
            path_of[id] = division->path_count++;
            division->paths[path_of[id]] = (struct path){.parent = path_of[node->parent], .function = node->function};
            map_set(&ids, key, path_of[id]);
        }
        weigh(division, &division->paths[path_of[id]], node);
    }
    map_free(&ids);
    memory_free(path_of);
    if (division->paths)
        add_up_paths(division);
    return division->paths != NULL;
}

static bool names_step(const struct division *division, size_t path)
{
    ARRAY_EACH(row, division->profile->rows) {
        if (row_begins_timed_step(row) && row->key.kind == KIND_FUNCTION &&
            strcmp(row->key.name, function_of(division, path)->name) == 0)
            return true;
    }
    return false;
}

/* If no sample fell in the step's call, the loop is taken to be where the others part. */
static void find_trunk(struct division *division)
{
    struct path *paths = division->paths;
    size_t weight = paths[0].total_ns[IN_CALL] ? IN_CALL : STEP_BETWEEN;
    paths[0].is_on_trunk = true;
    for (size_t id = paths[0].heaviest[weight]; id; id = paths[id].heaviest[weight]) {
        const struct path *path = &paths[id];
        paths[id].is_on_trunk = true;
        if (names_step(division, id) || percent_of((double)paths[path->heaviest[weight]].total_ns[weight],
                                                   path->total_ns[weight] - path->in_gaps_ns[weight]) < TRUNK_PERCENT)
            return;
    }
}

/* Python says more than the native code that it calls, and the program's own Python more than a library's. */
static int interest_of(const struct sampled_function *function)
{
    return (function->language == SAMPLED_PYTHON) + python_files_is_own(function);
}

/* As Module._call_impl is of Module._wrapped_call_impl. */
static bool is_inner_part(const struct sampled_function *function, const struct sampled_function *caller)
{
    return function->language == SAMPLED_PYTHON && !python_files_is_own(function) &&
           strcmp(function->object, caller->object) == 0;
}

static const char *mostly_in(const struct division *division, size_t part, enum step_side side)
{
    const struct path *paths = division->paths;
    const struct sampled_function *found = NULL;
    for (size_t id = paths[part].heaviest[side];
         id && percent_of((double)paths[id].total_ns[side], paths[part].total_ns[side]) >= MOSTLY_PERCENT;
         id = paths[id].heaviest[side]) {
        const struct sampled_function *function = function_of(division, id);
        if (frames_is_telling(function) && !is_inner_part(function, function_of(division, part)) &&
            (!found || interest_of(function) >= interest_of(found)))
            found = function;
    }
    return found ? found->name : NULL;
}

static void add_sampled_part(struct division *division, size_t id, enum step_side side)
{
    const struct path *path = &division->paths[id], *cut = &division->paths[path->part];
    struct step_part *part = path->self_ns[side] ? part_for(division, side, NUMBER_KEY(side, path->part, true)) : NULL;
    if (!part)
        return;
    if (!part->name) {
        part->name = sampled_function_name(function_of(division, path->part));
        part->is_self = cut->is_on_trunk;
        part->mostly_in = cut->is_on_trunk ? NULL : mostly_in(division, path->part, side);
    }
    part->ns += path->self_ns[side];
}

/* The outermost frame that the loop is known to run in, such as main. What is outside it came after the last step, as
 * the program's exit does. Zero if there is none. */
static size_t find_loop(const struct division *division)
{
    for (size_t id = 1; id < division->path_count; id++) {
        const struct path *path = &division->paths[id];
        if (path->is_on_trunk && frames_is_telling(function_of(division, id)))
            return path->total_ns[STEP_BETWEEN] ? id : 0;
    }
    return 0;
}

/* A frame with no name, or one that starts every thread, gives way to the first below it that says something. */
static void add_sampled_parts(struct division *division)
{
    division->paths[find_loop(division)].is_in_loop = true;
    for (size_t id = 1; id < division->path_count; id++) {
        struct path *path = &division->paths[id];
        const struct path *parent = &division->paths[path->parent];
        bool is_cut_here = parent->is_on_trunk || (!frames_is_telling(function_of(division, parent->part)) &&
                                                   frames_is_telling(function_of(division, id)));
        path->part = is_cut_here ? id : parent->part;
        path->is_in_loop |= parent->is_in_loop;
        add_sampled_part(division, id, STEP_INSIDE);
        if (path->is_in_loop)
            add_sampled_part(division, id, STEP_BETWEEN);
    }
}

static int compare_parts(const void *left, const void *right)
{
    const struct step_part *a = left, *b = right;
    return COMPARE(b->ns, a->ns);
}

struct step_parts step_parts_of(const struct profile *profile)
{
    struct division division = {.profile = profile,
                                .in_step = memory_alloc(pieces_count_nodes(profile) + 1),
                                .is_step_call = memory_alloc(pieces_count_nodes(profile) + 1)};
    bool has_memory = division.in_step && division.is_step_call;
    if (has_memory)
        pieces_visit(profile, add_exact_parts, &division);
    if (has_memory && find_paths(&division)) {
        find_trunk(&division);
        add_sampled_parts(&division);
    }
    for (enum step_side side = 0; side < STEP_SIDES; side++) {
        if (division.parts.sides[side].count)
            qsort(division.parts.sides[side].items, division.parts.sides[side].count, sizeof(struct step_part),
                  compare_parts);
    }
    memory_free(division.paths);
    map_free(&division.places);
    map_free(&division.threads);
    memory_free(division.in_step);
    memory_free(division.is_step_call);
    return division.parts;
}

void step_parts_free(struct step_parts *parts)
{
    for (enum step_side side = 0; side < STEP_SIDES; side++)
        memory_free(parts->sides[side].items);
}
