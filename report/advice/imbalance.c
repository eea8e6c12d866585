/* Threads of a process, or ranks of a job, that spend unlike times in one function. */
#include "report/advice/heavy_rows.h"
#include "report/advice/rules.h"
#include "report/merge/communication.h"
#include "report/model/compact/pieces.h"
#include "report/model/paths.h"
#include "report/model/sections.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_PERCENT_OF_MEAN = 130, LEAST_WALL_PERCENT = 10, LEAST_PERCENT_OF_BUSIEST = 2 };
/* Threads that share their processors differ by almost this much through chance alone. */
enum { LEAST_PERCENT_OF_IDLEST_THREAD = 190 };

/* What one thread or rank spent in a row. */
struct load {
    size_t row, process;
    const char *run;
    int64_t member; /* the thread's id, or the rank */
    uint64_t ns;
};

struct survey {
    bool *is_candidate; /* by row */
    ARRAY_OF(struct load) loads;
};

struct team {
    const struct load *busiest;
    uint64_t least_ns;
    double mean_ns;
    size_t size;
};

static int compare_runs(const struct load *one, const struct load *other)
{
    return COMPARE(one->row, other->row) ?: strcmp(one->run, other->run);
}

static int compare_processes(const struct load *one, const struct load *other)
{
    return compare_runs(one, other) ?: COMPARE(one->process, other->process);
}

static int compare_threads(const void *first, const void *second)
{
    const struct load *one = first, *other = second;
    return compare_processes(one, other) ?: COMPARE(one->member, other->member);
}

static int compare_ranks(const void *first, const void *second)
{
    const struct load *one = first, *other = second;
    return compare_runs(one, other) ?: COMPARE(one->member, other->member);
}

static size_t sort_and_join(struct load *loads, size_t count, int (*compare)(const void *, const void *))
{
    qsort(loads, count, sizeof *loads, compare);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept && compare(&loads[kept - 1], &loads[i]) == 0)
            loads[kept - 1].ns += loads[i].ns;
        else
            loads[kept++] = loads[i];
    }
    return kept;
}

static void add_calls(const struct profile *piece, void *calls_by_row)
{
    uint64_t *calls = calls_by_row;
    ARRAY_EACH(node, piece->nodes)
        calls[node->row] += node->calls;
}

/* Returns how many are left. Once rows are split by arguments, the tree no longer says which of them a path belongs
 * to. */
static size_t narrow_candidates(const struct profile *profile, bool *is_candidate)
{
    uint64_t *calls = memory_alloc_array(profile->rows.count + 1, sizeof *calls);
    size_t count = 0;
    if (calls)
        pieces_visit(profile, add_calls, calls);
    for (size_t i = 0; calls && i < profile->rows.count; i++) {
        const struct profile_row *row = &profile->rows.items[i];
        is_candidate[i] &= (row->key.kind == KIND_FUNCTION || row->key.kind == KIND_RANGE) && calls[i] == row->calls &&
                           row->total_ns >= LEAST_STAKE_NS && !row->is_gathered && !row_waits_for_others(row) &&
                           !row_has_role(row, ROLE_TEAM_MEMBER);
        count += is_candidate[i];
    }
    memory_free(calls);
    return count;
}

/* Less the communication below, or else the ranks that wait would look like the busy ones. */
static void collect_loads(const struct profile *piece, void *context)
{
    struct survey *survey = context;
    bool *is_outermost = paths_find_outermost(piece);
    uint64_t *waiting_ns = communication_find_below(piece);
    for (size_t i = 0; is_outermost && waiting_ns && i < piece->nodes.count; i++) {
        const struct profile_node *node = &piece->nodes.items[i];
        struct load *load = survey->is_candidate[node->row] && is_outermost[i] ? ARRAY_APPEND(&survey->loads) : NULL;
        if (load)
            *load = (struct load){node->row, node->process, text_or_empty(piece->processes.items[node->process].run),
                                  node->thread, node->total_ns > waiting_ns[i] ? node->total_ns - waiting_ns[i] : 0};
    }
    memory_free(is_outermost);
    memory_free(waiting_ns);
}

/* One that hardly takes part has another job. */
static struct team team_of(const struct load *loads, size_t count)
{
    struct team team = {.busiest = loads, .least_ns = UINT64_MAX};
    for (size_t i = 0; i < count; i++)
        team.busiest = loads[i].ns > team.busiest->ns ? &loads[i] : team.busiest;
    for (size_t i = 0; i < count; i++) {
        if (percent_of((double)loads[i].ns, team.busiest->ns) < LEAST_PERCENT_OF_BUSIEST)
            continue;
        team.mean_ns += ((double)loads[i].ns - team.mean_ns) / (double)++team.size;
        team.least_ns = loads[i].ns < team.least_ns ? loads[i].ns : team.least_ns;
    }
    return team;
}

/* A thread that has ended leaves its tree to the next, so the times of such a process are of no single thread. */
static bool reuses_trees(const struct profile_process *process)
{
    ARRAY_EACH(thread, process->threads) {
        if (thread->threads > 1)
            return true;
    }
    return false;
}

static void judge_team(const struct evidence *evidence, struct finding *finding, struct team team, bool of_ranks)
{
    const struct profile_process *process = &evidence->profile->processes.items[team.busiest->process];
    uint64_t most_ns = team.busiest->ns, wall_ns = process->wall_ns;
    double stake_ns = (double)most_ns - team.mean_ns;
    if (team.size < 2 || 100 * (double)most_ns < LEAST_PERCENT_OF_MEAN * team.mean_ns ||
        percent_of(stake_ns, wall_ns) < LEAST_WALL_PERCENT ||
        (!of_ranks &&
         (percent_of((double)most_ns, team.least_ns) < LEAST_PERCENT_OF_IDLEST_THREAD || reuses_trees(process))) ||
        !finding_takes(finding, stake_ns, wall_ns))
        return;
    const char *member = of_ranks ? "rank" : "thread";
    finding_say(finding,
                of_ranks
                    ? "The others wait for it. Divide the data more evenly, or see if its host is slower; --group-by "
                      "process lists each."
                    : "If they share one job, hand it out in smaller pieces as threads become free; --group-by "
                      "thread lists each.",
                "%s is uneven over %s %ss: %s %" PRId64 " spent %s in it, against a mean of %s and a least of %s.",
                short_name_of(&evidence->profile->rows.items[team.busiest->row]).text, text_count(team.size).text,
                member, member, team.busiest->member, text_duration(most_ns).text,
                text_duration(text_whole(team.mean_ns)).text, text_duration(team.least_ns).text);
}

static void judge_teams(const struct evidence *evidence, struct finding *finding, const struct load *loads,
                        size_t count, bool of_ranks)
{
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && (of_ranks ? compare_runs : compare_processes)(&loads[first], &loads[next]) == 0)
            next++;
        judge_team(evidence, finding, team_of(loads + first, next - first), of_ranks);
    }
}

/* The children of a rank inherit its number, so a rank may be several processes. */
static size_t join_by_rank(const struct evidence *evidence, struct load *loads, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct optional_count rank = evidence->profile->processes.items[loads[i].process].rank;
        if (rank.is_known) {
            loads[kept] = loads[i];
            loads[kept++].member = (int64_t)rank.value;
        }
    }
    return sort_and_join(loads, kept, compare_ranks);
}

void rule_imbalance(const struct evidence *evidence, struct finding *finding)
{
    struct survey survey = {.is_candidate = heavy_rows_find(evidence->profile, LEAST_WALL_PERCENT)};
    if (survey.is_candidate && narrow_candidates(evidence->profile, survey.is_candidate))
        pieces_visit(evidence->profile, collect_loads, &survey);
    struct load *loads = survey.loads.items;
    if (loads) {
        size_t count = sort_and_join(loads, survey.loads.count, compare_threads);
        judge_teams(evidence, finding, loads, count, false);
        judge_teams(evidence, finding, loads, join_by_rank(evidence, loads, count), true);
    }
    memory_free(loads);
    memory_free(survey.is_candidate);
}
