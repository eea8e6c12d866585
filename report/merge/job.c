#include "report/merge/job.h"

#include "report/format/launchers.h"
#include "report/model/sections.h"

#include <stdlib.h>
#include <string.h>

struct member {
    uint64_t rank;
    const struct profile_process *process;
    size_t index;
};

static enum launcher_id launcher_of(const struct profile_process *process)
{
    return text_find(launcher_names, LAUNCHER_COUNT, text_or_empty(process->launcher));
}

static int compare_runs(const struct member *one, const struct member *other)
{
    return COMPARE(one->rank, other->rank)
               ?: strcmp(text_or_empty(one->process->run), text_or_empty(other->process->run));
}

static int compare_members(const void *first, const void *second)
{
    const struct member *one = first, *other = second;
    return compare_runs(one, other) ?: COMPARE(other->process->wall_ns, one->process->wall_ns);
}

/* Under srun, torchrun itself has a number too, which counts hosts and is no rank of its job. */
static size_t find_members(const struct profile *profile, struct member *members)
{
    enum launcher_id innermost = LAUNCHER_COUNT;
    size_t count = 0;
    ARRAY_EACH(process, profile->processes)
        innermost = launcher_of(process) < innermost ? launcher_of(process) : innermost;
    for (size_t index = 0; index < profile->processes.count; index++) {
        const struct profile_process *process = &profile->processes.items[index];
        if (process->rank.is_known && launcher_of(process) == innermost)
            members[count++] = (struct member){process->rank.value, process, index};
    }
    qsort(members, count, sizeof *members, compare_members);
    return count;
}

static bool add_member(struct job *job, const struct member *member, const struct member *previous)
{
    struct rank *rank = previous && previous->rank == member->rank ? &job->ranks.items[job->ranks.count - 1]
                                                                   : ARRAY_APPEND(&job->ranks);
    if (!rank)
        return false;
    const struct profile_process *process = member->process;
    job->rank_of[member->index] = job->ranks.count - 1;
    rank->number = member->rank;
    rank->host =
        !rank->host || strcmp(rank->host, text_or_empty(process->host)) == 0 ? text_or_empty(process->host) : "";
    if (!previous || compare_runs(previous, member) != 0) {
        rank->runs++;
        rank->wall_ns += process->wall_ns;
    }
    rank->communication_ns += process->communication_ns.value;
    rank->starting_ns += process->starting_ns.value;
    rank->working_ns += process->working_ns.value;
    uint64_t size = process->job_size;
    job->is_mixed |= size && job->size && size != job->size;
    job->size = size > job->size ? size : job->size;
    return true;
}

bool job_init(struct job *job, const struct profile *profile)
{
    struct member *members = memory_alloc((profile->processes.count + 1) * sizeof *members);
    *job = (struct job){.rank_of = memory_alloc((profile->processes.count + 1) * sizeof *job->rank_of)};
    bool is_whole = members && job->rank_of;
    for (size_t i = 0; is_whole && i < profile->processes.count; i++)
        job->rank_of[i] = JOB_NO_RANK;
    size_t count = is_whole ? find_members(profile, members) : 0;
    struct map hosts = {0};
    for (size_t i = 0; is_whole && i < count; i++) {
        is_whole = add_member(job, &members[i], i ? &members[i - 1] : NULL);
        map_set(&hosts, TEXT_KEY(members[i].process->host), true);
    }
    for (size_t i = 0; i < job->ranks.count; i++)
        job->is_mixed |= job->ranks.items[i].runs != job->ranks.items[0].runs;
    job->hosts = map_count(&hosts);
    map_free(&hosts);
    memory_free(members);
    return is_whole;
}

void job_free(struct job *job)
{
    memory_free(job->ranks.items);
    memory_free(job->rank_of);
}

bool job_values(const struct job *job, const struct profile_row *row, enum share_field first, size_t count,
                uint64_t *values)
{
    uint64_t calls = 0;
    bool is_of_ranks = false;
    memset(values, 0, count * job->ranks.count * sizeof *values);
    struct profile_share share;
    for (size_t offset = 0; shares_next(&row->shares, &offset, &share);) {
        calls += share.calls;
        size_t rank = job->rank_of[share.process];
        is_of_ranks |= rank != JOB_NO_RANK;
        for (size_t i = 0; rank != JOB_NO_RANK && i < count; i++)
            values[i * job->ranks.count + rank] += *profile_field_in(&share, &profile_share_fields[first + i]);
    }
    return is_of_ranks && calls == row->calls;
}
