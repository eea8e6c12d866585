/* Parallel regions whose threads spend much of the time without work. */
#include "report/advice/rules.h"
#include "report/model/compact/pieces.h"
#include "report/model/sections.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LEAST_IDLE_PERCENT = 20, LEAST_WALL_PERCENT = 10, LEAST_PERCENT_OF_MEAN = 125 };
/* Starting a team and waiting for its end takes some microseconds, and more if its threads have gone to sleep. */
enum { SHORT_REGION_NS = 50000 };

/* One thread's part in a region, as started by one thread. */
struct share {
    size_t row, process;
    int64_t starter, member;
    uint64_t region_calls, region_ns; /* in the starter's share */
    uint64_t calls;
    int64_t work_ns;
};

static int compare_teams(const struct share *one, const struct share *other)
{
    return COMPARE(one->row, other->row) ?: COMPARE(one->process, other->process) ?: COMPARE(one->starter, other->starter);
}

static int compare_members(const void *first, const void *second)
{
    const struct share *one = first, *other = second;
    return compare_teams(one, other) ?: COMPARE(one->member, other->member);
}

static size_t sort_and_join(struct share *shares, size_t count)
{
    qsort(shares, count, sizeof *shares, compare_members);
    size_t kept = 0;
    for (const struct share *share = shares; share < shares + count; share++) {
        if (!kept || compare_members(&shares[kept - 1], share) != 0) {
            shares[kept++] = *share;
            continue;
        }
        shares[kept - 1].region_calls += share->region_calls;
        shares[kept - 1].region_ns += share->region_ns;
        shares[kept - 1].calls += share->calls;
        shares[kept - 1].work_ns += share->work_ns;
    }
    return kept;
}

static struct share share_of(const struct profile_node *region, const struct profile_node *node)
{
    return (struct share){
        .row = region->row, .process = region->process, .starter = region->thread, .member = node->thread};
}

/* Work is all that stands under a region, less the time in barriers. A barrier may run tasks, which are work again.
 * `regions` gets the id of the innermost region above each node. Returns how many shares, at most two for each node. */
static size_t collect_shares(const struct profile *profile, size_t *regions, struct share *shares)
{
    const struct profile_node *nodes = profile->nodes.items;
    size_t count = 0;
    for (size_t i = 0; i < profile->nodes.count; i++) {
        const struct profile_node *node = &nodes[i];
        const struct profile_row *row = &profile->rows.items[node->row];
        if (row_has_role(row, ROLE_PARALLEL_REGION) && !row->is_gathered) {
            shares[count] = share_of(node, node);
            shares[count].region_calls = node->calls;
            shares[count++].region_ns = node->total_ns;
        }
        if (!node->parent)
            continue;
        bool is_child = row_has_role(&profile->rows.items[nodes[node->parent - 1].row], ROLE_PARALLEL_REGION);
        regions[i] = is_child ? node->parent : regions[node->parent - 1];
        bool waits = row->key.kind == KIND_FUNCTION && row_has_role(row, ROLE_WAIT);
        if (!regions[i] || !(is_child || waits) || (row->key.kind != KIND_FUNCTION && row->key.kind != KIND_RANGE))
            continue;
        shares[count] = share_of(&nodes[regions[i] - 1], node);
        shares[count].calls = is_child && row_has_role(row, ROLE_TEAM_MEMBER) ? node->calls : 0;
        shares[count++].work_ns = (int64_t)(is_child ? node->total_ns : 0) - (int64_t)(waits ? node->self_ns : 0);
    }
    return sort_and_join(shares, count);
}

struct team {
    const struct share *busiest;
    uint64_t calls, total_ns, least_ns;
    double mean_ns;
    size_t size;
};

/* False unless each thread took part in each call. Otherwise the sums do not say for how long a thread was wanted. */
static bool describe_team(struct team *team, const struct share *shares, size_t count)
{
    *team = (struct team){.busiest = shares, .least_ns = UINT64_MAX, .size = count};
    for (size_t i = 0; i < count; i++) {
        team->calls += shares[i].region_calls;
        team->total_ns += shares[i].region_ns;
    }
    for (const struct share *share = shares; share < shares + count; share++) {
        if (share->calls != team->calls || share->work_ns < 0)
            return false;
        team->busiest = share->work_ns > team->busiest->work_ns ? share : team->busiest;
        team->least_ns = (uint64_t)share->work_ns < team->least_ns ? (uint64_t)share->work_ns : team->least_ns;
        team->mean_ns += (double)share->work_ns / (double)count;
    }
    return count > 1 && team->calls;
}

/* The cause that explains more of the idle time is named. */
static const char *remedy_for(const struct team *team)
{
    double most_ns = (double)team->busiest->work_ns;
    if (100 * most_ns >= LEAST_PERCENT_OF_MEAN * team->mean_ns &&
        most_ns - team->mean_ns >= (double)team->total_ns - most_ns)
        return "The others wait for that thread. Divide the work more evenly, as with schedule(dynamic), or see that "
               "each "
               "thread has a processor of its own.";
    if (team->total_ns / team->calls < SHORT_REGION_NS)
        return "Each run is too short to pay for starting its threads. Put one region around several loops, or use "
               "fewer threads.";
    return "No one thread is always the slow one. See that each has a processor of its own; then try "
           "schedule(dynamic), "
           "nowait, or fewer threads.";
}

static void judge_team(const struct profile *profile, struct finding *finding, const struct team *team)
{
    const struct profile_process *process = &profile->processes.items[team->busiest->process];
    double idle_ns = (double)team->total_ns - team->mean_ns, idle_percent = percent_of(idle_ns, team->total_ns);
    if (idle_percent < LEAST_IDLE_PERCENT || percent_of(idle_ns, process->wall_ns) < LEAST_WALL_PERCENT ||
        !finding_takes(finding, idle_ns, process->wall_ns))
        return;
    bool names_process = profile->processes.count > 1;
    finding_say(finding, remedy_for(team),
                "%s%s%s leaves its %s threads idle for %.0f%% of its %s: thread %" PRId64
                " worked for %s, against a mean of %s and a least of %s.",
                short_name_of(&profile->rows.items[team->busiest->row]).text, names_process ? " of " : "",
                names_process ? evidence_process_name(process).text : "", text_count(team->size).text, idle_percent,
                text_duration(team->total_ns).text, team->busiest->member,
                text_duration((uint64_t)team->busiest->work_ns).text, text_duration(text_whole(team->mean_ns)).text,
                text_duration(team->least_ns).text);
}

static bool has_regions(const struct profile *profile)
{
    ARRAY_EACH(row, profile->rows) {
        if (row_has_role(row, ROLE_PARALLEL_REGION))
            return true;
    }
    return false;
}

static void judge_piece(const struct profile *piece, void *finding)
{
    size_t *regions = memory_alloc_array(piece->nodes.count + 1, sizeof *regions);
    struct share *shares = regions ? memory_alloc_array(2 * piece->nodes.count + 1, sizeof *shares) : NULL;
    size_t count = shares ? collect_shares(piece, regions, shares) : 0;
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && compare_teams(&shares[first], &shares[next]) == 0)
            next++;
        struct team team;
        if (describe_team(&team, shares + first, next - first))
            judge_team(piece, finding, &team);
    }
    memory_free(shares);
    memory_free(regions);
}

/* A barrier among gathered rows would pass for work. */
void rule_idle_threads(const struct evidence *evidence, struct finding *finding)
{
    if (has_regions(evidence->profile) && !evidence_has_gathered(evidence, KIND_FUNCTION) &&
        !evidence_has_gathered(evidence, KIND_RANGE))
        pieces_visit(evidence->profile, judge_piece, finding);
}
