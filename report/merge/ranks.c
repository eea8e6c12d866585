#include "report/merge/ranks.h"

#include "report/base/text.h"
#include "report/merge/clock.h"
#include "report/merge/communication.h"
#include "report/merge/straggler.h"
#include <stdio.h>

/* Over the ranks that `counts` is not zero for. Not known if the field is optional, and zero in all. */
static struct rank_range describe_range(const struct job *job, const struct profile_field *field,
                                        const uint64_t *values, const uint64_t *counts)
{
    size_t least = JOB_NO_RANK, most = JOB_NO_RANK, count = 0;
    double sum = 0;
    for (size_t i = 0; i < job->ranks.count; i++) {
        if (!counts[i])
            continue;
        least = !count || values[i] < values[least] ? i : least;
        most = !count || values[i] > values[most] ? i : most;
        sum += (double)values[i];
        count++;
    }
    if (!count || (!values[most] && !field->always))
        return (struct rank_range){0};
    return (struct rank_range){.is_known = true,
                               .min = values[least],
                               .max = values[most],
                               .min_rank = job->ranks.items[least].number,
                               .max_rank = job->ranks.items[most].number,
                               .mean = sum / (double)count};
}

/* A rank that never called a host function spent no time in it. One that has another GPU has another row. */
static struct row_ranks *describe_row(const struct job *job, const struct profile_row *row, uint64_t *values,
                                      uint64_t *counts)
{
    if (!job_values(job, row, 0, SHARE_FIELD_COUNT, values))
        return NULL;
    size_t count = 0;
    for (size_t i = 0; i < job->ranks.count; i++) {
        counts[i] = values[SHARE_CALLS * job->ranks.count + i] || !profile_kind_is_gpu(row->key.kind);
        count += counts[i];
    }
    struct row_ranks *ranks = count ? memory_alloc(sizeof *ranks) : NULL;
    if (!ranks)
        return NULL;
    ranks->count = count;
    for (enum share_field field = 0; field < SHARE_FIELD_COUNT; field++)
        ranks->ranges[field] =
            describe_range(job, &profile_share_fields[field], values + field * job->ranks.count, counts);
    return ranks;
}

static char *word_scope(const struct job *job)
{
    char size[48] = "", runs[64] = "";
    if (job->size > job->ranks.count)
        snprintf(size, sizeof size, " of %s", text_count(job->size).text);
    if (!job->is_mixed && job->ranks.items[0].runs > 1)
        snprintf(runs, sizeof runs, ", each summed over %s runs", text_count(job->ranks.items[0].runs).text);
    return memory_format("%s%s ranks on %s host%s%s", text_count(job->ranks.count).text, size,
                         text_count(job->hosts).text, job->hosts > 1 ? "s" : "", runs);
}

static void describe_job(struct profile *profile, const struct job *job)
{
    struct job_summary *summary = &profile->job;
    summary->job_size = job->size;
    summary->scope = word_scope(job);
    straggler_describe(summary, profile, job);
    if (job->size > job->ranks.count && !job->is_mixed) {
        char *verdict = summary->verdict;
        summary->verdict = memory_format("%s Ranks that have no report here, and may be slower: %s.",
                                         text_or_empty(verdict), text_count(job->size - job->ranks.count).text);
        memory_free(verdict);
    }
    ARRAY_EACH(rank, job->ranks) {
        struct rank_times *times = ARRAY_APPEND(&summary->ranks);
        if (times)
            *times =
                (struct rank_times){rank->number, rank->host, rank->wall_ns, rank->communication_ns, rank->working_ns};
    }
}

static bool has_ranks(const struct profile *profile)
{
    ARRAY_EACH(process, profile->processes) {
        if (process->rank.is_known)
            return true;
    }
    return false;
}

static void compare_ranks(struct profile *profile, const struct job *job)
{
    describe_job(profile, job);
    size_t count = SHARE_FIELD_COUNT * job->ranks.count;
    uint64_t *values = job->is_mixed ? NULL : memory_alloc_array(count + job->ranks.count, sizeof *values);
    for (size_t i = 0; values && i < profile->rows.count; i++)
        profile->rows.items[i].ranks = describe_row(job, &profile->rows.items[i], values, values + count);
    memory_free(values);
}

void ranks_conclude(struct profile *profile)
{
    clock_describe(profile);
    struct job job = {0};
    bool is_job = has_ranks(profile);
    if (is_job)
        communication_note_times(profile);
    if (is_job && job_init(&job, profile) && job.ranks.count > 1)
        compare_ranks(profile, &job);
    job_free(&job);
    /* Shares are worth their room only among ranks, and a lone process's is the row itself. */
    if (!is_job || profile->processes.count == 1) {
        for (size_t i = 0; i < profile->rows.count; i++)
            profile->rows.items[i].shares.count = 0;
    }
}
