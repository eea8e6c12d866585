#include "report/merge/communication.h"
#include "report/model/compact/pieces.h"
#include "report/model/row_roles.h"

enum activity { WORKING, IDLE, STARTING, COMMUNICATING };

struct times {
    uint64_t starting_ns, communication_ns, working_ns;
};

static enum activity activity_of(const struct profile_row *row)
{
    if (row_has_role(row, ROLE_COMMUNICATION))
        return row_has_role(row, ROLE_JOB_START) ? STARTING : COMMUNICATING;
    bool is_idle = row_waits_for_others(row) && !row_has_role(row, ROLE_DEVICE_WAIT);
    return is_idle || profile_kind_is_gpu(row->key.kind) ? IDLE : WORKING;
}

static unsigned char *find_activities(const struct profile *profile)
{
    unsigned char *activities = memory_alloc(profile->rows.count + 1);
    for (size_t i = 0; activities && i < profile->rows.count; i++)
        activities[i] = activity_of(&profile->rows.items[i]);
    return activities;
}

uint64_t *communication_find_below(const struct profile *profile)
{
    unsigned char *activities = find_activities(profile);
    uint64_t *below_ns = activities ? memory_alloc((profile->nodes.count + 1) * sizeof *below_ns) : NULL;
    for (size_t i = profile->nodes.count; below_ns && i-- > 0;) {
        const struct profile_node *node = &profile->nodes.items[i];
        if (activities[node->row] >= STARTING && !profile_kind_is_gpu(profile->rows.items[node->row].key.kind))
            below_ns[i] = node->total_ns;
        if (node->parent)
            below_ns[node->parent - 1] += below_ns[i];
    }
    memory_free(activities);
    return below_ns;
}

/* Whatever a library calls while it waits is part of the wait. NCCL waits on the GPU, in its kernels. */
static void add_up_times(const struct profile *profile, void *times_by_process)
{
    struct times *times = times_by_process;
    unsigned char *of_row = find_activities(profile);
    unsigned char *of_node = of_row ? memory_alloc(profile->nodes.count + 1) : NULL;
    for (size_t id = 1; of_node && id <= profile->nodes.count; id++) {
        const struct profile_node *node = &profile->nodes.items[id - 1];
        bool inherits =
            of_node[node->parent] >= STARTING && !profile_kind_is_gpu(profile->rows.items[node->row].key.kind);
        of_node[id] = inherits ? of_node[node->parent] : of_row[node->row];
        if (of_node[id] == COMMUNICATING)
            times[node->process].communication_ns += node->self_ns;
        else if (of_node[id] == STARTING)
            times[node->process].starting_ns += node->self_ns;
        else if (of_node[id] == WORKING)
            times[node->process].working_ns += node->self_ns;
    }
    memory_free(of_row);
    memory_free(of_node);
}

void communication_note_times(struct profile *profile)
{
    struct times *times = memory_alloc((profile->processes.count + 1) * sizeof *times);
    unsigned failures = memory_failures();
    if (times)
        pieces_visit(profile, add_up_times, times);
    bool is_known = times && memory_failures() == failures;
    for (size_t i = 0; is_known && i < profile->processes.count; i++) {
        struct profile_process *process = &profile->processes.items[i];
        if (process->rank.is_known && !process->working_ns.is_known) {
            process->starting_ns = KNOWN_COUNT(times[i].starting_ns);
            process->communication_ns = KNOWN_COUNT(times[i].communication_ns);
            process->working_ns = KNOWN_COUNT(times[i].working_ns);
        }
    }
    memory_free(times);
}
