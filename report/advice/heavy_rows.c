/* A stretch is as many nodes in a row as have one process. A rank whose nodes lie in n stretches has at least one nth
 * of its time in one of them, so it is enough to add up one stretch at a time. */
#include "report/advice/heavy_rows.h"

#include "report/model/compact/pieces.h"
#include "report/model/stakes.h"

/* A rank of one run, or a process that has no rank. */
struct owner {
    uint64_t stretches, least_wall_ns;
};

struct row_sum {
    size_t stretch;
    double ns;
};

struct search {
    unsigned wall_percent;
    size_t *owner_of; /* by process: the first process of its owner */
    struct owner *owners;
    size_t stretch;
    struct row_sum *sums;
    bool *is_heavy;
};

static void find_owners(struct search *search, const struct profile *profile)
{
    struct map ids = {0};
    for (size_t index = 0; index < profile->processes.count; index++) {
        const struct profile_process *process = &profile->processes.items[index];
        const struct map_key rank = {{process->rank.value}, {process->run}};
        size_t id = process->rank.is_known ? map_get(&ids, &rank) : 0;
        if (process->rank.is_known && !id)
            map_set(&ids, &rank, index + 1);
        search->owner_of[index] = id ? id - 1 : index;
        struct owner *owner = &search->owners[search->owner_of[index]];
        if (!id || process->wall_ns < owner->least_wall_ns)
            owner->least_wall_ns = process->wall_ns;
    }
    map_free(&ids);
}

static bool begins_stretch(const struct profile *piece, const struct profile_node *node)
{
    return node == piece->nodes.items || node[-1].process != node->process;
}

static void count_stretches(const struct profile *piece, void *context)
{
    struct search *search = context;
    ARRAY_EACH(node, piece->nodes)
        search->owners[search->owner_of[node->process]].stretches += begins_stretch(piece, node);
}

/* A nanosecond less, so that rounding cannot hide a row. */
static double least_in_stretch_ns(const struct search *search, size_t process)
{
    const struct owner *owner = &search->owners[search->owner_of[process]];
    double part_ns = (double)owner->least_wall_ns * search->wall_percent / 100;
    return (part_ns > LEAST_STAKE_NS ? part_ns : LEAST_STAKE_NS) / (double)owner->stretches - 1;
}

static void add_up_stretches(const struct profile *piece, void *context)
{
    struct search *search = context;
    double least_ns = 0;
    ARRAY_EACH(node, piece->nodes) {
        if (begins_stretch(piece, node)) {
            search->stretch++;
            least_ns = least_in_stretch_ns(search, node->process);
        }
        struct row_sum *sum = &search->sums[node->row];
        *sum =
            (struct row_sum){search->stretch, (sum->stretch == search->stretch ? sum->ns : 0) + (double)node->total_ns};
        search->is_heavy[node->row] |= sum->ns >= least_ns;
    }
}

bool *heavy_rows_find(const struct profile *profile, unsigned wall_percent)
{
    size_t processes = profile->processes.count + 1, rows = profile->rows.count + 1;
    struct search search = {.wall_percent = wall_percent,
                            .owner_of = memory_alloc_array(processes, sizeof *search.owner_of),
                            .owners = memory_alloc_array(processes, sizeof *search.owners),
                            .sums = memory_alloc_array(rows, sizeof *search.sums)};
    search.is_heavy = search.owner_of && search.owners && search.sums ? memory_alloc(rows) : NULL;
    if (search.is_heavy) {
        find_owners(&search, profile);
        pieces_visit(profile, count_stretches, &search);
        pieces_visit(profile, add_up_stretches, &search);
    }
    memory_free(search.owner_of);
    memory_free(search.owners);
    memory_free(search.sums);
    return search.is_heavy;
}
