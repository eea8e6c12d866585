#include "report/capture_read.h"

#include "report/capture_facts.h"
#include "report/json_values.h"
#include "report/profile_tree.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { MAX_OPEN_CALLS_LISTED = 256 }; /* for each thread, and for ranges outside the tree */

struct function_entry {
    size_t row;
    bool gpu;
    json_t *group;      /* its arguments, calls and total; NULL if it has no arguments */
    uint32_t open_mark; /* the last thread on whose stack it was seen */
};

struct thread_entry {
    int32_t tid;
    const struct capture_stack *stack;
    size_t frame_count;
};

struct node_entry {
    uint32_t function;
    uint32_t thread;
    size_t id; /* in the profile; zero for a range outside the tree */
};

struct reader {
    struct profile *profile;
    struct capture_header header;
    json_t *process;
    uint64_t last_ticks; /* the latest moment at which the process is known to have run */
    char *metrics[CAPTURE_MAX_METRICS];
    json_t *late_nodes; /* "parent row" to node id: several threads may deliver values for one GPU node */
    ARRAY_OF(struct function_entry) functions;
    ARRAY_OF(struct thread_entry) threads;
    ARRAY_OF(struct node_entry) nodes;
    ARRAY_OF(uint32_t) tally_functions;
    ARRAY_OF(const void *) spans; /* struct capture_spans */
};

#define BY_ID(array, id) ((uint64_t)(id)-1 < (array).count ? &(array).items[(id)-1] : NULL)

static uint64_t scaled(uint64_t value, uint64_t numerator, uint64_t denominator)
{
    return (uint64_t)(((unsigned __int128)value * numerator + denominator / 2) / denominator);
}

static uint64_t ticks_to_ns(const struct reader *reader, uint64_t ticks)
{
    return scaled(ticks, 1000000000, reader->header.ticks_per_second);
}

static uint64_t duration_ns(const struct reader *reader, const struct function_entry *function, uint64_t value)
{
    return function->gpu ? value : ticks_to_ns(reader, value);
}

static uint64_t difference(uint64_t later, uint64_t earlier)
{
    return later > earlier ? later - earlier : 0;
}

static struct profile_row *row_of(const struct reader *reader, const struct function_entry *function)
{
    return &reader->profile->rows.items[function->row];
}

static void add_calls(const struct reader *reader, const struct function_entry *function, uint64_t calls)
{
    row_of(reader, function)->calls += calls;
    if (function->group)
        values_set_number(function->group, "calls", values_number(function->group, "calls") + calls);
}

static void add_total(const struct reader *reader, const struct function_entry *function, uint64_t total_ns)
{
    row_of(reader, function)->total_ns += total_ns;
    if (function->group)
        values_set_number(function->group, "total_ns", values_number(function->group, "total_ns") + total_ns);
}

/* Points each of `texts` at the next terminated string before `end`. */
static bool split_texts(const char *text, const char *end, const char **texts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *terminator = memchr(text, 0, (size_t)(end - text));
        if (!terminator)
            return false;
        texts[i] = text;
        text = terminator + 1;
    }
    return true;
}

static bool read_fact(struct reader *reader, const void *record, size_t size)
{
    const struct capture_fact *stored = record;
    const char *texts[3];
    if (!split_texts(stored->text, (const char *)record + size, texts, COUNT_OF(texts)))
        return false;
    struct fact fact = {stored->kind, stored->number, texts[0], texts[1], texts[2]};
    if (fact.kind == FACT_METRIC && fact.number < CAPTURE_MAX_METRICS && !reader->metrics[fact.number])
        reader->metrics[fact.number] = memory_copy_text(fact.key);
    capture_facts_add(reader->profile, reader->process, &fact);
    return true;
}

static bool read_function(struct reader *reader, const void *record, size_t size)
{
    const struct capture_function *stored = record;
    const char *texts[4];
    if (stored->id != reader->functions.count + 1 || stored->kind >= KIND_COUNT ||
        !split_texts(stored->text, (const char *)record + size, texts, COUNT_OF(texts)))
        return false;
    bool gpu = profile_kind_is_gpu(stored->kind);
    char device[24];
    snprintf(device, sizeof device, "%s%d", gpu ? "cuda" : "cpu", stored->device);
    json_t *valid = json_pack("{so so so}", "name", values_text(texts[0]), "signature", values_text(texts[1]), "object",
                              values_text(texts[2]));
    struct profile_row *row =
        profile_row(reader->profile, &(struct row_key){values_string(valid, "name"), values_string(valid, "signature"),
                                                       values_string(valid, "object"), device, stored->kind});
    json_decref(valid);
    struct function_entry *function = row ? ARRAY_APPEND(&reader->functions) : NULL;
    if (!function)
        return false;
    *function = (struct function_entry){.row = (size_t)(row - reader->profile->rows.items), .gpu = gpu};
    if (*texts[3])
        function->group = json_pack("{so si si}", "args", json_loads(texts[3], 0, NULL), "calls", 0, "total_ns", 0);
    uint64_t untimed = stored->untimed_calls;
    row->untimed += untimed;
    add_calls(reader, function, untimed);
    return true;
}

static bool read_thread(struct reader *reader, const void *record, size_t size)
{
    (void)size;
    struct capture_thread stored = *(const struct capture_thread *)record;
    struct thread_entry *thread = stored.id == reader->threads.count + 1 ? ARRAY_APPEND(&reader->threads) : NULL;
    if (!thread)
        return false;
    thread->tid = stored.tid;
    stored.name[sizeof stored.name - 1] = '\0';
    json_array_append_new(json_object_get(reader->process, "threads"),
                          json_pack("{si so so}", "thread", stored.tid, "name", values_text(stored.name), "threads",
                                    values_integer(stored.threads)));
    return true;
}

/* Returns the profile's node for a stored one. GPU work belongs to the thread that launched it. */
static struct profile_node *place_node(struct reader *reader, const struct function_entry *function, size_t parent,
                                       int32_t tid)
{
    struct profile *profile = reader->profile;
    char identity[48];
    if (function->gpu) {
        snprintf(identity, sizeof identity, "%zu %zu", parent, function->row);
        size_t known = values_number(reader->late_nodes, identity);
        if (known)
            return &profile->nodes.items[known - 1];
        values_set_number(reader->late_nodes, identity, profile->nodes.count + 1);
    }
    struct profile_node *node = ARRAY_APPEND(&profile->nodes);
    if (node) {
        json_int_t thread = parent ? profile->nodes.items[parent - 1].thread : function->gpu ? 0 : tid;
        *node = (struct profile_node){.parent = parent, .row = function->row, .thread = thread};
    }
    return node;
}

/* libprof's cost falls partly inside a call's own time, and for the rest in its caller's self time. */
static void charge_overhead(struct reader *reader, const struct profile_node *node, uint64_t calls)
{
    struct profile *profile = reader->profile;
    uint64_t inside = reader->header.inside_cost_ticks, outside = difference(reader->header.call_cost_ticks, inside);
    profile->rows.items[node->row].overhead_ns += ticks_to_ns(reader, calls * inside);
    if (node->parent)
        profile->rows.items[profile->nodes.items[node->parent - 1].row].overhead_ns +=
            ticks_to_ns(reader, calls * outside);
}

static bool read_node(struct reader *reader, const void *record, size_t size)
{
    (void)size;
    struct capture_node stored = *(const struct capture_node *)record;
    const struct function_entry *function = BY_ID(reader->functions, stored.function);
    const struct thread_entry *thread = BY_ID(reader->threads, stored.thread);
    const struct node_entry *stored_parent = BY_ID(reader->nodes, stored.parent);
    bool has_parent = stored.parent != CAPTURE_NO_PARENT && stored.parent < CAPTURE_DETACHED;
    if (stored.id != reader->nodes.count + 1 || !function || !thread || (has_parent && !stored_parent))
        return false;
    size_t parent = stored_parent ? stored_parent->id : 0;
    struct node_entry *entry = ARRAY_APPEND(&reader->nodes);
    if (!entry)
        return false;
    *entry = (struct node_entry){stored.function, stored.thread, 0};
    add_calls(reader, function, stored.calls);
    uint64_t total_ns = duration_ns(reader, function, stored.total_ticks);
    if (stored.parent == CAPTURE_DETACHED) {
        row_of(reader, function)->detached_ns += total_ns;
        return true;
    }
    struct profile_node *node = place_node(reader, function, parent, thread->tid);
    if (!node)
        return false;
    entry->id = (size_t)(node - reader->profile->nodes.items) + 1;
    uint64_t self_ns = duration_ns(reader, function, stored.self_ticks > 0 ? (uint64_t)stored.self_ticks : 0);
    node->folded |= stored.parent == CAPTURE_FOLDED;
    node->calls += stored.calls;
    node->self_ns += self_ns;
    /* Folded calls nest inside each other, so only their self time can be added up. */
    node->total_ns += node->folded ? self_ns : total_ns;
    row_of(reader, function)->self_ns += self_ns;
    if (!function->gpu)
        charge_overhead(reader, node, stored.calls);
    return true;
}

static bool read_tally(struct reader *reader, const void *record, size_t size)
{
    (void)size;
    struct capture_tally stored = *(const struct capture_tally *)record;
    const struct function_entry *function = BY_ID(reader->functions, stored.function);
    uint32_t *owner = stored.id == reader->tally_functions.count + 1 ? ARRAY_APPEND(&reader->tally_functions) : NULL;
    if (!function || !owner)
        return false;
    *owner = stored.function;
    struct profile_row *row = row_of(reader, function);
    add_total(reader, function, duration_ns(reader, function, stored.outermost_ticks));
    row->resumed += stored.resumed;
    row->overhead_ns += ticks_to_ns(reader, stored.setup_ticks);
    if (stored.min_ticks <= stored.max_ticks)
        profile_row_add_extremes(row, duration_ns(reader, function, stored.min_ticks),
                                 duration_ns(reader, function, stored.max_ticks));
    if (stored.pending_ticks != CAPTURE_NO_SAMPLE) {
        uint64_t pending_ns = duration_ns(reader, function, stored.pending_ticks);
        profile_row_add_extremes(row, pending_ns, pending_ns);
        histogram_add(&row->histogram, pending_ns, 1);
        row->completed++;
    }
    return true;
}

static bool read_octave(struct reader *reader, const void *record, size_t size)
{
    (void)size;
    struct capture_octave stored = *(const struct capture_octave *)record;
    const uint32_t *owner = BY_ID(reader->tally_functions, stored.tally);
    if (!owner || stored.octave >= CAPTURE_OCTAVES)
        return false;
    const struct function_entry *function = &reader->functions.items[*owner - 1];
    struct profile_row *row = row_of(reader, function);
    for (unsigned step = 0; step < CAPTURE_STEPS; step++) {
        uint64_t value_ns = duration_ns(reader, function, capture_step_middle(stored.octave, step));
        histogram_add(&row->histogram, value_ns, stored.counts[step]);
        row->completed += stored.counts[step];
    }
    return true;
}

static bool read_stack(struct reader *reader, const void *record, size_t size)
{
    const struct capture_stack *stack = record;
    struct thread_entry *thread = BY_ID(reader->threads, stack->thread);
    if (!thread)
        return false;
    thread->stack = stack;
    thread->frame_count = (size - sizeof *stack) / sizeof stack->frames[0];
    for (size_t i = 0; i < thread->frame_count; i++) {
        if (stack->frames[i].start_ticks > reader->last_ticks)
            reader->last_ticks = stack->frames[i].start_ticks;
    }
    return true;
}

static bool read_counters(struct reader *reader, const void *record, size_t size)
{
    const struct capture_counters *stored = record;
    const struct node_entry *entry = BY_ID(reader->nodes, stored->node);
    if (!entry || stored->count > CAPTURE_MAX_METRICS || sizeof *stored + stored->count * sizeof *stored->values > size)
        return false;
    struct profile_row *row = row_of(reader, &reader->functions.items[entry->function - 1]);
    struct profile_node *node = BY_ID(reader->profile->nodes, entry->id);
    for (size_t i = 0; i < stored->count && node; i++) {
        const struct capture_counter *counter = &stored->values[i];
        if (!reader->metrics[i] || counter->measured_calls == 0)
            continue;
        profile_add_counter(reader->profile, &row->counters, reader->metrics[i], counter->outermost);
        profile_add_counter(reader->profile, &node->counters, reader->metrics[i],
                            node->folded ? counter->outermost : counter->all);
    }
    return true;
}

static bool read_spans(struct reader *reader, const void *record, size_t size)
{
    (void)size;
    const void **spans = ARRAY_APPEND(&reader->spans);
    if (spans)
        *spans = record;
    return spans != NULL;
}

static const struct {
    size_t least_size;
    bool (*read)(struct reader *reader, const void *record, size_t size);
} record_readers[] = {
    [RECORD_FACT] = {sizeof(struct capture_fact), read_fact},
    [RECORD_FUNCTION] = {sizeof(struct capture_function), read_function},
    [RECORD_THREAD] = {sizeof(struct capture_thread), read_thread},
    [RECORD_NODE] = {sizeof(struct capture_node), read_node},
    [RECORD_TALLY] = {sizeof(struct capture_tally), read_tally},
    [RECORD_OCTAVE] = {sizeof(struct capture_octave), read_octave},
    [RECORD_STACK] = {sizeof(struct capture_stack), read_stack},
    [RECORD_COUNTERS] = {sizeof(struct capture_counters), read_counters},
    [RECORD_SPANS] = {sizeof(struct capture_spans), read_spans},
};

/* Returns the offset of the first record that is unsound, or SIZE_MAX if there is none. */
static size_t read_records(struct reader *reader, const struct capture_segment *segment, size_t offset)
{
    while (segment->size - offset >= sizeof(struct capture_record)) {
        const void *place = (const char *)segment->data + offset;
        struct capture_record record = *(const struct capture_record *)place;
        if (record.size == 0)
            break;
        if (record.size % CAPTURE_ALIGNMENT || record.size > segment->size - offset ||
            record.type >= COUNT_OF(record_readers))
            return offset;
        if (record.type != RECORD_UNUSED && (record.size < record_readers[record.type].least_size ||
                                             !record_readers[record.type].read(reader, place, record.size)))
            return offset;
        offset += record.size;
    }
    return SIZE_MAX;
}

static void list_open_call(struct reader *reader, const struct node_entry *entry, size_t depth, bool listed,
                           uint64_t age_ticks)
{
    if (!listed) {
        values_set_number(reader->process, "open_calls_omitted",
                          values_number(reader->process, "open_calls_omitted") + 1);
        return;
    }
    const struct profile_row *row = row_of(reader, &reader->functions.items[entry->function - 1]);
    json_array_append_new(json_object_get(reader->process, "open_calls"),
                          json_pack("{si so ss ss so}", "thread", reader->threads.items[entry->thread - 1].tid, "depth",
                                    depth ? values_integer(depth) : json_null(), "name", profile_row_name(row), "kind",
                                    profile_kind_names[row->key.kind], "min_age_ns",
                                    values_integer(ticks_to_ns(reader, age_ticks))));
}

/* Adds the time known so far to each call that is open on a thread. */
static void read_open_frames(struct reader *reader, uint32_t thread_id)
{
    const struct thread_entry *thread = &reader->threads.items[thread_id - 1];
    size_t open = 1;
    while (open < thread->frame_count && thread->stack->frames[open].node)
        open++;
    for (size_t depth = 1; depth < open; depth++) {
        struct capture_frame frame = thread->stack->frames[depth];
        const struct node_entry *entry = BY_ID(reader->nodes, frame.node);
        struct profile_node *node = entry ? BY_ID(reader->profile->nodes, entry->id) : NULL;
        if (!node)
            continue;
        struct function_entry *function = &reader->functions.items[entry->function - 1];
        uint64_t age = difference(reader->last_ticks, frame.start_ticks);
        uint64_t callee_age =
            depth + 1 < open ? difference(reader->last_ticks, thread->stack->frames[depth + 1].start_ticks) : 0;
        uint64_t self_ns = ticks_to_ns(reader, difference(age, frame.child_ticks + callee_age));
        node->self_ns += self_ns;
        node->total_ns += node->folded ? self_ns : ticks_to_ns(reader, age);
        row_of(reader, function)->self_ns += self_ns;
        if (function->open_mark != thread_id)
            add_total(reader, function, ticks_to_ns(reader, age));
        function->open_mark = thread_id;
        bool near_an_end = depth <= MAX_OPEN_CALLS_LISTED / 2 || open - depth <= MAX_OPEN_CALLS_LISTED / 2;
        list_open_call(reader, entry, depth, near_an_end, age + frame.carried_ticks);
    }
}

static void read_open_spans(struct reader *reader)
{
    size_t seen = 0;
    for (size_t i = 0; i < reader->spans.count * CAPTURE_SPANS_PER_RECORD; i++) {
        const struct capture_spans *record = reader->spans.items[i / CAPTURE_SPANS_PER_RECORD];
        struct capture_span span = record->spans[i % CAPTURE_SPANS_PER_RECORD];
        const struct node_entry *entry = BY_ID(reader->nodes, span.node);
        if (span.handle <= CAPTURE_SPAN_CLAIMED || !entry)
            continue;
        const struct function_entry *function = &reader->functions.items[entry->function - 1];
        uint64_t age = difference(reader->last_ticks, span.start_ticks);
        add_total(reader, function, ticks_to_ns(reader, age));
        row_of(reader, function)->detached_ns += ticks_to_ns(reader, age);
        list_open_call(reader, entry, 0, seen++ < MAX_OPEN_CALLS_LISTED, age);
    }
}

static void conclude(struct reader *reader, enum capture_source source)
{
    struct profile *profile = reader->profile;
    profile_name_overloads(profile);
    for (uint32_t id = 1; id <= reader->threads.count; id++)
        read_open_frames(reader, id);
    read_open_spans(reader);
    for (size_t i = 0; i < reader->functions.count; i++) {
        const struct function_entry *function = &reader->functions.items[i];
        if (function->group)
            profile_row_add_group(row_of(reader, function), function->group);
    }
    /* A thread that ran on while its records were read may have completed calls that were not yet counted. */
    for (size_t i = 0; i < profile->rows.count; i++) {
        struct profile_row *row = &profile->rows.items[i];
        row->calls = row->completed > row->calls ? row->completed : row->calls;
    }
    values_set_number(reader->process, "wall_ns",
                      ticks_to_ns(reader, difference(reader->last_ticks, reader->header.start_ticks)));
    values_set_number(reader->process, "call_cost_ns", ticks_to_ns(reader, reader->header.call_cost_ticks));
    profile_tree_finish(profile);
    capture_facts_end(profile, &reader->header, source);
}

static bool read_header(struct capture_header *header, const struct capture_segment *first, enum capture_source source,
                        char error[PROFILE_ERROR_SIZE])
{
    memcpy(header, first->data, first->size < sizeof *header ? first->size : sizeof *header);
    if (memcmp(header->magic, CAPTURE_MAGIC, sizeof header->magic) != 0)
        snprintf(error, PROFILE_ERROR_SIZE, "not a libprof capture");
    else if (header->version > CAPTURE_VERSION)
        snprintf(error, PROFILE_ERROR_SIZE, "capture version %u is newer than this libprof reads (%d); upgrade libprof",
                 header->version, CAPTURE_VERSION);
    else if (first->size < sizeof *header || (source == CAPTURE_LEFT_FILE && first->size < header->file_size))
        snprintf(error, PROFILE_ERROR_SIZE, "the capture is truncated, at %zu bytes", first->size);
    else if (header->header_size != sizeof *header || header->ticks_per_second == 0)
        snprintf(error, PROFILE_ERROR_SIZE, "the capture's header is damaged");
    else
        return true;
    return false;
}

static void free_reader(struct reader *reader)
{
    for (size_t i = 0; i < reader->functions.count; i++)
        json_decref(reader->functions.items[i].group);
    for (size_t i = 0; i < CAPTURE_MAX_METRICS; i++)
        memory_free(reader->metrics[i]);
    json_decref(reader->late_nodes);
    memory_free(reader->functions.items);
    memory_free(reader->threads.items);
    memory_free(reader->nodes.items);
    memory_free(reader->tally_functions.items);
    memory_free(reader->spans.items);
}

int capture_read(struct profile *profile, const struct capture_segment *segments, size_t count,
                 enum capture_source source, char error[PROFILE_ERROR_SIZE])
{
    struct reader reader = {.profile = profile};
    const struct capture_header *header = &reader.header;
    if (!read_header(&reader.header, &segments[0], source, error))
        return -EINVAL;
    unsigned failures = memory_failures();
    reader.late_nodes = json_object();
    reader.process = capture_facts_begin(profile, header, source);
    reader.last_ticks = header->start_ticks +
                        scaled(difference(header->alive_ns, header->start_ns), header->ticks_per_second, 1000000000);
    size_t damage = SIZE_MAX;
    for (size_t i = 0; i < count && damage == SIZE_MAX; i++)
        damage = read_records(&reader, &segments[i], i == 0 ? sizeof *header : 0);
    /* A copy of a live capture can catch its newest records half written. */
    bool sound = damage == SIZE_MAX || source == CAPTURE_LIVE_FILE;
    if (sound)
        conclude(&reader, source);
    free_reader(&reader);
    if (memory_failures() != failures || !reader.process) {
        snprintf(error, PROFILE_ERROR_SIZE, "out of memory");
        return -ENOMEM;
    }
    if (!sound)
        snprintf(error, PROFILE_ERROR_SIZE, "the capture is damaged at byte %zu", damage);
    return sound ? 0 : -EINVAL;
}
