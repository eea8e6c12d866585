#include "report/merge/straggler.h"

#include "report/model/sections.h"

#include "report/model/row_roles.h"
#include "report/model/stakes.h"
#include <inttypes.h>
#include <stdlib.h>

enum { LEAST_WALL_PERCENT = 5, LEAST_PERCENT_OF_LAG_IN_FUNCTION = 25 };

struct suspect {
    size_t index;
    bool is_by_waiting;
    uint64_t own_ns, usual_ns, lag_ns;
    const struct profile_row *row; /* where it lost the most time; NULL if that was not recorded */
    uint64_t excess_ns;
};

static int compare_values(const void *first, const void *second)
{
    return COMPARE(*(const uint64_t *)first, *(const uint64_t *)second);
}

static uint64_t less(uint64_t value, uint64_t part)
{
    return value > part ? value - part : 0;
}

/* The median, because one rank that only hands out work, and so always waits, must not make the others look slow.
 * Reorders the values. */
static uint64_t median_of_others(uint64_t *values, size_t count, size_t own)
{
    values[own] = values[--count];
    qsort(values, count, sizeof *values, compare_values);
    uint64_t low = values[(count - 1) / 2], high = values[count / 2];
    return low + (high - low) / 2;
}

static uint64_t longest_wall_ns(const struct job *job)
{
    uint64_t wall_ns = 0;
    for (size_t i = 0; i < job->ranks.count; i++)
        wall_ns = job->ranks.items[i].wall_ns > wall_ns ? job->ranks.items[i].wall_ns : wall_ns;
    return wall_ns;
}

static uint64_t busy_ns(const struct rank *rank)
{
    return less(rank->wall_ns, rank->starting_ns + rank->communication_ns);
}

/* A rank that ended early has waited little too, but was not busy for longer than the others. */
static struct suspect find_least_waiting(const struct job *job, uint64_t *values)
{
    const struct rank *ranks = job->ranks.items;
    size_t count = job->ranks.count, shortest = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = busy_ns(&ranks[i]);
        shortest = values[i] < values[shortest] ? i : shortest;
    }
    uint64_t usual_busy_ns = median_of_others(values, count, shortest);
    struct suspect suspect = {.is_by_waiting = true, .own_ns = UINT64_MAX};
    for (size_t i = 0; i < count; i++) {
        values[i] = ranks[i].communication_ns;
        if (values[i] < suspect.own_ns && busy_ns(&ranks[i]) >= usual_busy_ns) {
            suspect.index = i;
            suspect.own_ns = values[i];
        }
    }
    suspect.usual_ns = median_of_others(values, count, suspect.index);
    suspect.lag_ns = less(suspect.usual_ns, suspect.own_ns);
    return suspect;
}

static struct suspect find_most_working(const struct job *job, uint64_t *values)
{
    struct suspect suspect = {0};
    for (size_t i = 0; i < job->ranks.count; i++) {
        values[i] = job->ranks.items[i].working_ns;
        suspect.index = values[i] > values[suspect.index] ? i : suspect.index;
    }
    suspect.own_ns = values[suspect.index];
    suspect.usual_ns = median_of_others(values, job->ranks.count, suspect.index);
    suspect.lag_ns = suspect.own_ns - suspect.usual_ns;
    return suspect;
}

static void find_cause(struct suspect *suspect, const struct profile *profile, const struct job *job, uint64_t *values)
{
    for (size_t i = 0; i < profile->rows.count; i++) {
        const struct profile_row *row = &profile->rows.items[i];
        /* A GPU's row is often of one rank only, whose kernels the others run on GPUs of their own. */
        if (profile_kind_is_gpu(row->key.kind) || row->self_ns <= suspect->excess_ns ||
            row_has_role(row, ROLE_COMMUNICATION) || !job_values(job, row, SHARE_SELF, 1, values))
            continue;
        uint64_t own_ns = values[suspect->index];
        if (percent_of((double)own_ns, suspect->lag_ns) < LEAST_PERCENT_OF_LAG_IN_FUNCTION)
            continue;
        uint64_t excess_ns = less(own_ns, median_of_others(values, job->ranks.count, suspect->index));
        if (excess_ns > suspect->excess_ns &&
            percent_of((double)excess_ns, suspect->lag_ns) >= LEAST_PERCENT_OF_LAG_IN_FUNCTION) {
            suspect->row = row;
            suspect->excess_ns = excess_ns;
        }
    }
}

static char *word_verdict(const struct suspect *suspect, const struct rank *rank)
{
    char cause[sizeof(struct short_name) + 80] = "The time went to no recorded function; name more with --functions.";
    if (suspect->row)
        snprintf(cause, sizeof cause, "It spent %s more than they did in %s.", text_duration(suspect->excess_ns).text,
                 short_name_of(suspect->row).text);
    return memory_format("Straggler: rank %" PRIu64 "%s%s. It spent %s %s, against a median of %s for the others%s. %s",
                         rank->number, *rank->host ? " on " : "", rank->host, text_duration(suspect->own_ns).text,
                         suspect->is_by_waiting ? "in communication" : "in recorded functions",
                         text_duration(suspect->usual_ns).text, suspect->is_by_waiting ? ", which wait for it" : "",
                         cause);
}

static void name_straggler(struct job_summary *summary, const struct suspect *suspect, const struct rank *rank)
{
    summary->has_straggler = true;
    summary->straggler =
        (struct straggler){.rank = rank->number,
                           .host = rank->host,
                           .is_by_waiting = suspect->is_by_waiting,
                           .lag_ns = suspect->lag_ns,
                           .function = suspect->row ? memory_copy_text(profile_row_name(suspect->row)) : NULL,
                           .excess_ns = suspect->excess_ns};
    summary->verdict = word_verdict(suspect, rank);
}

static void judge(struct job_summary *summary, const struct profile *profile, const struct job *job, uint64_t *values)
{
    bool communicates = false;
    for (size_t i = 0; i < job->ranks.count; i++)
        communicates |= job->ranks.items[i].communication_ns > 0;
    struct suspect suspect = communicates ? find_least_waiting(job, values) : find_most_working(job, values);
    if (suspect.lag_ns >= LEAST_STAKE_NS &&
        percent_of((double)suspect.lag_ns, longest_wall_ns(job)) >= LEAST_WALL_PERCENT) {
        find_cause(&suspect, profile, job, values);
        name_straggler(summary, &suspect, &job->ranks.items[suspect.index]);
    } else {
        summary->verdict = memory_format("No straggler: by the calls that were recorded, no rank is behind most others "
                                         "by %d%% of the wall time.",
                                         LEAST_WALL_PERCENT);
    }
    if (communicates)
        return;
    char *verdict = summary->verdict;
    summary->verdict = memory_format(
        "%s No communication was recorded, so a wait for another rank counts as work; add --presets mpi, nccl or gloo.",
        text_or_empty(verdict));
    memory_free(verdict);
}

void straggler_describe(struct job_summary *summary, const struct profile *profile, const struct job *job)
{
    uint64_t *values = memory_alloc(job->ranks.count * sizeof *values);
    if (job->is_mixed)
        summary->verdict =
            memory_copy_text("These runs do not all have the same ranks, so the ranks cannot be compared. "
                             "Report one job at a time.");
    else if (values)
        judge(summary, profile, job, values);
    memory_free(values);
}
