#include "report/io/capture/sampled_stacks.h"

#include "report/model/row_roles.h"

struct known_location {
    size_t found; /* an id among the names */
    enum frame_role role;
    size_t function, site; /* ids in the profile, once it has been shown */
    size_t latest_node;    /* which the next stack mostly has too */
    size_t latest_hidden;
};

static struct known_location *know(struct sampled_stacks *stacks, uint32_t id)
{
    struct known_location *location = &stacks->locations[id];
    if (location->found)
        return location;
    location->found = id ? sampled_names_function(&stacks->names, id) : sampled_names_unknown_code(&stacks->names);
    if (!location->found)
        return NULL;
    location->role = python_stacks_role(&stacks->names.found.functions.items[location->found - 1],
                                        callers_frame(&stacks->names.reader->callers, id).language);
    return location;
}

/* Innermost first. */
static bool gather_frames(struct sampled_stacks *stacks, uint32_t id)
{
    const struct callers *callers = &stacks->names.reader->callers;
    stacks->frames.count = 0;
    do {
        id = id <= callers->frames.count ? id : 0;
        struct known_location *location = know(stacks, id);
        struct stack_frame *frame = location ? ARRAY_APPEND(&stacks->frames) : NULL;
        if (!frame)
            return false;
        *frame = (struct stack_frame){.location = id, .role = location->role};
        id = callers_parent(callers, id);
    } while (id);
    return true;
}

static const struct sampled_function *function_of(const struct sampled_stacks *stacks, const struct stack_frame *frame)
{
    return &stacks->names.found.functions.items[stacks->locations[frame->location].found - 1];
}

/* The first frame from `from` outwards that is of the row's function; the count of frames if none is. */
static size_t find_frame(const struct sampled_stacks *stacks, size_t from, const struct profile_row *row)
{
    while (from < stacks->frames.count && !row_is_of_sampled(row, function_of(stacks, &stacks->frames.items[from])))
        from++;
    return from;
}

/* The entry of a device's API may have another symbol, or none, or have jumped away. Its frames then reach to the
 * outermost in the API's libraries; failing that, it has only the innermost. */
static size_t find_device_frame(const struct sampled_stacks *stacks, size_t from, const struct profile_row *row)
{
    size_t count = stacks->frames.count, named = find_frame(stacks, from, row);
    if (named < count)
        return named;
    for (size_t i = count; i-- > from;) {
        const char *library = function_of(stacks, &stacks->frames.items[i])->object;
        if (device_apis_is_under_calls(library) || device_apis_is_over_calls(library))
            return i;
    }
    return from ? count : 0;
}

/* The capture says where the innermost wrapped call begins. Other calls are found by name. A range begins where
 * the call around it does, and so takes that call's frames. */
static void find_open_calls(struct sampled_stacks *stacks, size_t innermost, size_t outer_frames)
{
    const struct profile *profile = stacks->names.reader->profile;
    size_t count = stacks->frames.count, done = 0, owner = innermost;
    bool is_first_call = true;
    for (size_t id = innermost; id && done < count; id = profile->nodes.items[id - 1].parent) {
        const struct profile_node *node = &profile->nodes.items[id - 1];
        const struct profile_row *row = &profile->rows.items[node->row];
        if (!owner && row->key.kind != KIND_CALLER)
            owner = id;
        if (row->key.kind == KIND_RANGE || row->key.kind == KIND_CALLER)
            continue;
        bool is_wrapped = !row_has_role(row, ROLE_PYTHON | ROLE_DEVICE_CALL);
        size_t end;
        if (is_first_call && is_wrapped && outer_frames)
            end = difference(count, outer_frames) ?: 1;
        else
            end = (row_has_role(row, ROLE_DEVICE_CALL) ? find_device_frame : find_frame)(stacks, done, row) + 1;
        is_first_call &= !is_wrapped;
        if (end > count)
            continue;
        for (; done < end; done++)
            stacks->frames.items[done].exact = owner;
        owner = 0;
    }
    for (; done < count; done++)
        stacks->frames.items[done].exact = owner;
}

static bool are_one_node(const struct sampled_node *a, const struct sampled_node *b)
{
    return a->parent == b->parent && a->function == b->function && a->thread == b->thread && a->exact == b->exact &&
           a->call_site == b->call_site && a->hidden == b->hidden;
}

static size_t find_node(struct sampled_stacks *stacks, struct known_location *location,
                        const struct sampled_node *wanted)
{
    struct sampled *sampled = &stacks->names.reader->profile->sampled;
    if (location->latest_node && are_one_node(&sampled->nodes.items[location->latest_node - 1], wanted))
        return location->latest_node;
    const struct map_key *key = NUMBER_KEY(wanted->parent, wanted->function, (uint64_t)wanted->thread, wanted->exact,
                                           (uint64_t)wanted->hidden << 32 | wanted->call_site);
    size_t id = map_get(&stacks->nodes, key);
    struct sampled_node *added = id ? NULL : ARRAY_APPEND(&sampled->nodes);
    if (added) {
        *added = *wanted;
        id = sampled->nodes.count;
        map_set(&stacks->nodes, key, id);
    }
    return location->latest_node = id;
}

/* A stack so far, from its outermost frame. */
struct path {
    int64_t thread;
    size_t node, site; /* of the latest frame that is shown */
    size_t hidden;     /* the frames since */
};

/* How deep a stack is in code with no name or address says nothing. */
static bool repeats_its_caller(const struct sampled *sampled, const struct path *path,
                               const struct known_location *location, size_t exact)
{
    const struct sampled_node *caller = BY_ID(sampled->nodes, path->node);
    return caller && caller->function == location->function - 1 && caller->exact == exact && !location->site &&
           !path->hidden && sampled->functions.items[caller->function].form != SAMPLED_NAMED;
}

static bool show(struct sampled_stacks *stacks, struct path *path, uint32_t id, size_t exact)
{
    struct sampled *sampled = &stacks->names.reader->profile->sampled;
    struct known_location *location = &stacks->locations[id];
    if (!location->function) {
        location->function = sampled_function_id(sampled, &stacks->names.found.functions.items[location->found - 1]);
        location->site = sampled_names_site(&stacks->names, id);
    }
    if (!location->function || repeats_its_caller(sampled, path, location, exact))
        return location->function;
    struct sampled_node wanted = {.parent = path->node,
                                  .function = location->function - 1,
                                  .thread = path->thread,
                                  .exact = exact,
                                  .call_site = path->site,
                                  .hidden = path->hidden};
    *path = (struct path){path->thread, find_node(stacks, location, &wanted), location->site, 0};
    return path->node;
}

static bool hide(struct sampled_stacks *stacks, struct path *path, struct known_location *location)
{
    struct sampled *sampled = &stacks->names.reader->profile->sampled;
    const struct hidden_frame *latest = BY_ID(sampled->hidden, location->latest_hidden);
    if (!latest || latest->parent != path->hidden)
        location->latest_hidden =
            sampled_hidden_id(sampled, path->hidden, &stacks->names.found.functions.items[location->found - 1]);
    return (path->hidden = location->latest_hidden);
}

/* Each form has a location of its own, past those of the capture. */
static bool show_stand_in(struct sampled_stacks *stacks, struct path *path, const struct stack_frame *frame)
{
    uint32_t id = (uint32_t)stacks->names.reader->callers.frames.count + frame->stand_in;
    struct known_location *location = &stacks->locations[id];
    location->found = location->found ?: sampled_names_stand_in(&stacks->names, frame->stand_in);
    return location->found && show(stacks, path, id, frame->exact);
}

static bool follow(struct sampled_stacks *stacks, struct path *path, const struct stack_frame *frame)
{
    if (!frame->is_hidden)
        return show(stacks, path, frame->location, frame->exact);
    return hide(stacks, path, &stacks->locations[frame->location]) &&
           (!frame->stand_in || show_stand_in(stacks, path, frame));
}

/* Only stacks that end in hidden frames can have a node's site twice. */
static void add_to_site(struct sampled_node *node, size_t site, uint64_t samples, bool ends_hidden)
{
    for (size_t i = 0; (ends_hidden || node->inside.count) && i < node->sites.count; i++) {
        if (node->sites.items[i].site == site) {
            node->sites.items[i].samples += samples;
            return;
        }
    }
    struct site_samples *added = ARRAY_APPEND(&node->sites);
    if (added)
        *added = (struct site_samples){site, samples};
}

bool sampled_stacks_add(struct sampled_stacks *stacks, const struct capture_samples *samples, int64_t thread,
                        const struct sampled_amounts *amounts)
{
    struct reader *reader = stacks->names.reader;
    if (!stacks->locations)
        stacks->locations =
            memory_alloc_array(reader->callers.frames.count + SAMPLED_FORM_COUNT, sizeof *stacks->locations);
    if (!stacks->locations || !gather_frames(stacks, samples->location))
        return false;
    const struct node_entry *open = reader_node(reader, samples->node);
    if (open)
        find_open_calls(stacks, open->id ?: open->around, samples->outer_frames);
    python_stacks_hide(&stacks->frames);
    struct path path = {.thread = thread};
    for (size_t i = stacks->frames.count; i-- > 0;) {
        if (!follow(stacks, &path, &stacks->frames.items[i]))
            return false;
    }
    struct sampled_node *node = &reader->profile->sampled.nodes.items[path.node - 1];
    sampled_amounts_add(&node->self, amounts);
    if (path.site && amounts->samples)
        add_to_site(node, path.site, amounts->samples, path.hidden);
    if (path.hidden)
        sampled_add_inside(node, path.hidden, amounts);
    return true;
}

void sampled_stacks_finish(struct sampled_stacks *stacks)
{
    sampled_names_finish(&stacks->names);
    memory_free(stacks->locations);
    memory_free(stacks->frames.items);
    map_free(&stacks->nodes);
}
