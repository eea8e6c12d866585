#include "report/merge/merge.h"

#include "report/base/hash.h"
#include "report/merge/ranks.h"
#include "report/merge/samples.h"
#include "report/model/compact/pieces.h"
#include "report/model/compact/timeline.h"
#include "report/model/measures.h"
#include "report/model/sampled/sums.h"

#include <string.h>

enum claim { UNCLAIMED, CLAIMED, CLAIMED_BY_SNAPSHOT };
enum coverage_list { LIST_SKIPPED, LIST_UNTIMED, LIST_LATE };

void merge_init(struct merge *merge)
{
    *merge = (struct merge){0};
    profile_init(&merge->sum);
}

void merge_finish(struct merge *merge)
{
    if (merge->keeps_tree_in_pieces)
        pieces_finish(&merge->sum);
    profile_name_overloads(&merge->sum);
    sampled_conclude(&merge->sum.sampled);
    ranks_conclude(&merge->sum);
}

void merge_free(struct merge *merge)
{
    profile_free(&merge->sum);
    map_free(&merge->claimed);
    map_free(&merge->seen);
}

static uint64_t hash_unknown_members(const stored_remainder *remainder)
{
    uint64_t sum = 0;
    ARRAY_EACH(member, *remainder)
        sum += member->text ? hash_text(hash_text(0, member->name), member->text) : 0;
    return sum;
}

static void merge_distinct(struct merge *merge, enum coverage_list which, uncovered_list *sum, uncovered_list *addend)
{
    ARRAY_EACH(entry, *addend) {
        struct map_key key = {{which, hash_unknown_members(&entry->remainder)},
                              {entry->name, entry->object, entry->reason}};
        if (map_add(&merge->seen, &key, 1) == 1)
            ARRAY_TAKE(sum, entry);
    }
}

/* Processes of one job mostly wrap the same functions, so the largest count says more than the sum would. */
static void merge_pattern(struct profile_coverage *sum, struct profile_pattern *pattern)
{
    struct profile_pattern *known = coverage_find_pattern(sum, text_or_empty(pattern->pattern));
    if (!known) {
        ARRAY_TAKE(&sum->patterns, pattern);
        return;
    }
    if (pattern->wrapped > known->wrapped)
        known->wrapped = pattern->wrapped;
    if (!pattern->message)
        text_replace(&known->message, NULL);
}

/* A collector that worked in any process is active. Its failures elsewhere remain in the warnings. */
static void merge_collector(struct profile_coverage *sum, struct profile_collector *collector)
{
    struct profile_collector *known = coverage_find_collector(sum, text_or_empty(collector->name));
    if (!known) {
        ARRAY_TAKE(&sum->collectors, collector);
        return;
    }
    if (collector->state == COLLECTOR_ACTIVE)
        text_replace(&known->reason, NULL);
    if (collector->state == COLLECTOR_ACTIVE || known->state == COLLECTOR_NOT_STATED)
        known->state = collector->state;
    ARRAY_EACH(count, collector->counts)
        named_numbers_set(&known->counts, count->name, named_numbers_get(&known->counts, count->name) + count->number);
    if (!known->details.count) {
        named_texts none = known->details;
        known->details = collector->details;
        collector->details = none;
    }
    ARRAY_EACH(member, collector->remainder) {
        if (member->text && !named_texts_find(&known->remainder, member->name))
            named_texts_append(&known->remainder, member->name, member->text);
    }
}

static void merge_summary(struct merge *merge, struct profile *addend)
{
    struct profile_coverage *sum = &merge->sum.coverage;
    metrics_merge(&merge->sum.metrics, &addend->metrics);
    ARRAY_EACH(process, addend->processes)
        ARRAY_TAKE(&merge->sum.processes, process);
    ARRAY_EACH(pattern, addend->coverage.patterns)
        merge_pattern(sum, pattern);
    ARRAY_EACH(collector, addend->coverage.collectors)
        merge_collector(sum, collector);
    merge_distinct(merge, LIST_SKIPPED, &sum->skipped, &addend->coverage.skipped);
    merge_distinct(merge, LIST_UNTIMED, &sum->untimed, &addend->coverage.untimed);
    merge_distinct(merge, LIST_LATE, &sum->late, &addend->coverage.late);
    warnings_merge(&merge->sum.warnings, &addend->warnings);
}

static void merge_shares(struct profile_row *sum, const struct profile_row *row, bool is_of_one_process,
                         size_t first_process)
{
    struct profile_share share = {first_process, row->calls, row->total_ns, row->self_ns,
                                  row->gpu_ns,   row->bytes, row->flops};
    if (is_of_one_process) {
        shares_append(&sum->shares, &share);
        return;
    }
    for (size_t offset = 0; shares_next(&row->shares, &offset, &share);) {
        share.process += first_process;
        shares_append(&sum->shares, &share);
    }
}

/* Takes them all, or else none. */
static bool take_nodes(node_list *sum, node_list *addend)
{
    size_t count = sum->count + addend->count;
    if (!sum->count && sum->capacity < count) {
        node_list empty = *sum;
        *sum = *addend;
        *addend = empty;
        return true;
    }
    if (count > sum->capacity && !ARRAY_RESERVE(sum, count + sum->count))
        return false;
    if (addend->count)
        memcpy(sum->items + sum->count, addend->items, addend->count * sizeof *addend->items);
    sum->count = count;
    addend->count = 0;
    return true;
}

static bool merge_tree(struct merge *merge, struct profile *addend, const size_t *row_in_sum, size_t first_process)
{
    struct profile *sum = &merge->sum;
    if (merge->keeps_tree_in_pieces)
        pieces_pack_if_full(sum);
    size_t first = sum->nodes.count;
    if (!take_nodes(&sum->nodes, &addend->nodes))
        return false;
    for (size_t i = first; i < sum->nodes.count; i++) {
        struct profile_node *node = &sum->nodes.items[i];
        node->parent += node->parent ? first : 0;
        node->row = row_in_sum[node->row];
        node->process += first_process;
        if (node->counters && merge->drops_path_counters) {
            memory_free(node->counters);
            node->counters = NULL;
        }
        profile_counters_move_to(&node->counters, &sum->metrics);
    }
    return true;
}

static void merge_measurements(struct merge *merge, struct profile *addend, size_t first_process)
{
    struct profile *sum = &merge->sum;
    size_t *row_in_sum = memory_alloc((addend->rows.count + 1) * sizeof *row_in_sum);
    bool complete = row_in_sum != NULL, is_of_one_process = addend->processes.count == 1;
    for (size_t i = 0; complete && i < addend->rows.count; i++) {
        /* The ranks of a job mostly have their rows in one order. */
        struct profile_row *row = profile_row_likely_at(sum, &addend->rows.items[i].key, i ? row_in_sum[i - 1] + 1 : 0);
        complete = row != NULL;
        if (complete) {
            row_in_sum[i] = (size_t)(row - sum->rows.items);
            measures_add(sum, row, &addend->rows.items[i]);
            merge_shares(row, &addend->rows.items[i], is_of_one_process, first_process);
        }
    }
    size_t first_node = pieces_count_nodes(sum);
    complete = complete && merge_tree(merge, addend, row_in_sum, first_process);
    for (size_t i = 0; complete && i < addend->events.count; i++) {
        struct profile_event *event = ARRAY_APPEND(&sum->events);
        if (!event)
            break;
        *event = addend->events.items[i];
        event->row = (uint32_t)row_in_sum[event->row];
        event->process += (uint32_t)first_process;
    }
    if (complete)
        samples_merge(&sum->sampled, &addend->sampled, first_process, first_node);
    memory_free(row_in_sum);
}

enum merge_result merge_claim_processes(struct map *claimed, const struct profile *addend)
{
    size_t repeated = 0;
    ARRAY_EACH(process, addend->processes) {
        enum claim claim = map_get(claimed, TEXT_KEY(process->id));
        if (claim == CLAIMED_BY_SNAPSHOT && process->ending != ENDING_RUNNING)
            return MERGE_SHADOWED;
        repeated += claim != UNCLAIMED;
    }
    if (repeated)
        return repeated == addend->processes.count ? MERGE_REPEATED : MERGE_OVERLAPS;
    ARRAY_EACH(process, addend->processes)
        map_set(claimed, TEXT_KEY(process->id), process->ending == ENDING_RUNNING ? CLAIMED_BY_SNAPSHOT : CLAIMED);
    return MERGE_ADDED;
}

enum merge_result merge_add_summary(struct merge *merge, struct profile *addend)
{
    enum merge_result result = merge_claim_processes(&merge->claimed, addend);
    if (result == MERGE_ADDED)
        merge_summary(merge, addend);
    return result;
}

enum merge_result merge_add(struct merge *merge, struct profile *addend)
{
    size_t first_process = merge->sum.processes.count;
    map_free(&addend->row_index);
    if (merge->sum.thins_timeline)
        timeline_thin(addend);
    enum merge_result result = merge_add_summary(merge, addend);
    /* A node must not name a process that there was no memory for. */
    if (result == MERGE_ADDED && merge->sum.processes.count == first_process + addend->processes.count)
        merge_measurements(merge, addend, first_process);
    return result;
}
