#include "report/diff/runs.h"

#include "report/diff/sampled_runs.h"
#include "report/model/paths.h"

#include <string.h>

void runs_init(struct runs *runs)
{
    *runs = (struct runs){0};
}

void runs_free(struct runs *runs)
{
    ARRAY_EACH(run, runs->list) {
        profile_free(&run->rows);
        profile_free(&run->samples);
    }
    memory_free(runs->list.items);
    map_free(&runs->by_name);
    map_free(&runs->ranks);
    map_free(&runs->claimed);
    warnings_free(&runs->warnings);
}

static const char *run_name(const struct profile_process *process)
{
    return *text_or_empty(process->run) ? text_or_empty(process->run) : text_or_empty(process->id);
}

/* Adds the run on first use, which moves the others. NULL without memory. */
static struct run *run_of(struct runs *runs, const struct profile_process *process)
{
    size_t id = map_get(&runs->by_name, TEXT_KEY(run_name(process)));
    if (id)
        return &runs->list.items[id - 1];
    struct run *run = ARRAY_APPEND(&runs->list);
    if (run) {
        profile_init(&run->rows);
        map_set(&runs->by_name, TEXT_KEY(run_name(process)), runs->list.count);
    }
    return run;
}

/* `counted` is a row, or a node's numbers in the shape of one. */
static void add_to_run(struct run *run, const struct row_key *key, const struct profile_row *counted)
{
    /* A caller only repeats the time of the device's calls below it. */
    struct profile_row *row = run && key->kind != KIND_CALLER ? profile_row(&run->rows, key) : NULL;
    if (!row)
        return;
    profile_counters_add_all(&row->counters, &run->rows.metrics, counted->counters);
    for (size_t i = 0; i < counted->histogram.buckets.count; i++)
        histogram_add(&row->histogram, counted->histogram.buckets.items[i].value_ns,
                      counted->histogram.buckets.items[i].count);
    row->roles |= counted->roles;
    row->calls += counted->calls;
    row->self_ns += counted->self_ns;
    row->total_ns += counted->total_ns;
}

/* The rows of a merged report are sums over its runs, but each node belongs to one process. */
static void add_nodes(struct runs *runs, const struct profile *profile)
{
    bool *is_outermost = paths_find_outermost(profile);
    for (size_t i = 0; is_outermost && i < profile->nodes.count; i++) {
        const struct profile_node *node = &profile->nodes.items[i];
        struct profile_row counted = {.roles = profile->rows.items[node->row].roles,
                                      .calls = node->calls,
                                      .self_ns = node->self_ns,
                                      .total_ns = is_outermost[i] ? node->total_ns : 0,
                                      .counters = is_outermost[i] ? node->counters : NULL};
        add_to_run(run_of(runs, &profile->processes.items[node->process]), &profile->rows.items[node->row].key,
                   &counted);
    }
    for (size_t i = 0; i < profile->rows.count; i++)
        runs->lost_detached_time |= profile->rows.items[i].detached_ns > 0;
    runs->lost_histograms = true;
    memory_free(is_outermost);
}

static void add_process(struct runs *runs, const struct profile *profile, const struct profile_process *process)
{
    struct run *run = run_of(runs, process);
    if (run && process->wall_ns > run->wall_ns)
        run->wall_ns = process->wall_ns;
    if (run) {
        metrics_merge(&run->rows.metrics, &profile->metrics);
        run->has_ended |= process->ending != ENDING_UNKNOWN;
        const struct map_key rank = {.numbers = {run - runs->list.items, process->rank.value}};
        run->ranks += process->rank.is_known && map_add(&runs->ranks, &rank, 1) == 1;
        run->job_size = process->job_size ?: run->job_size;
    }
    runs->killed_processes += process->ending == ENDING_SIGNAL;
    runs->running_processes += profile_process_is_unfinished(process);
}

static struct profile *samples_of(void *runs, const struct profile_process *process)
{
    struct run *run = run_of(runs, process);
    return run ? &run->samples : NULL;
}

enum merge_result runs_add(struct runs *runs, const struct profile *profile)
{
    enum merge_result result = merge_claim_processes(&runs->claimed, profile);
    if (result != MERGE_ADDED)
        return result;
    const struct profile_process *first = profile->processes.items;
    bool is_one_run = true;
    ARRAY_EACH(process, profile->processes) {
        is_one_run &= strcmp(run_name(process), run_name(first)) == 0;
        add_process(runs, profile, process);
    }
    if (!is_one_run)
        add_nodes(runs, profile);
    for (size_t i = 0; is_one_run && i < profile->rows.count; i++)
        add_to_run(run_of(runs, first), &profile->rows.items[i].key, &profile->rows.items[i]);
    struct run *only = is_one_run && first ? run_of(runs, first) : NULL;
    struct step_totals steps = step_totals_of(profile);
    if (only)
        step_totals_add(&only->steps, &steps);
    runs->has_steps |= steps.begun > 0;
    sampled_runs_add(profile, samples_of, runs);

    struct warnings warnings = profile_all_warnings(profile);
    warnings_merge(&runs->warnings, &warnings);
    warnings_free(&warnings);
    return MERGE_ADDED;
}

void runs_finish(struct runs *runs)
{
    ARRAY_EACH(run, runs->list)
        map_free(&run->rows.row_index);
}

bool runs_have_exact_rows(const struct runs *runs)
{
    ARRAY_EACH(run, runs->list) {
        ARRAY_EACH(row, run->rows.rows) {
            if (!row_has_role(row, ROLE_BEGINS_STEP | ROLE_WHOLE_STEP))
                return true;
        }
    }
    return false;
}

bool runs_have_samples(const struct runs *runs)
{
    ARRAY_EACH(run, runs->list) {
        if (run->samples.rows.count)
            return true;
    }
    return false;
}

void runs_use_samples(struct runs *runs)
{
    ARRAY_EACH(run, runs->list) {
        profile_free(&run->rows);
        run->rows = run->samples;
        profile_init(&run->samples);
        profile_name_overloads(&run->rows);
    }
    runs->is_of_samples = true;
    runs->lost_detached_time = false;
}

static bool has_calls(const struct run *run)
{
    for (size_t i = 0; i < run->rows.rows.count; i++) {
        if (run->rows.rows.items[i].calls)
            return true;
    }
    return false;
}

const char *runs_flaw(const struct runs *runs)
{
    if (runs->killed_processes)
        return "has a process that died of a signal";
    if (runs->running_processes)
        return "has a process that was still running";
    for (size_t i = 0; i < runs->list.count; i++) {
        if (!runs->list.items[i].has_ended)
            return "has a run that is not known to have finished: it left only captures, as a crash does";
        if (runs->is_of_samples && !runs->list.items[i].rows.rows.count)
            return "has a run with no samples";
        if (!runs->is_of_samples && !has_calls(&runs->list.items[i]))
            return "has a run that recorded no call";
    }
    return NULL;
}
