#include "report/views/recorded_share.h"

#include "report/model/compact/pieces.h"
#include "report/model/stakes.h"

enum { MOST_PERCENT = 50 };

struct busiest {
    bool *is_of_host;  /* by row */
    uint64_t *most_ns; /* by process */
};

static void find_busiest_threads(const struct profile *piece, void *context)
{
    const struct busiest *busiest = context;
    struct map threads = {0};
    uint64_t unadded_ns = 0;
    for (size_t i = 0; i < piece->nodes.count; i++) {
        const struct profile_node *node = &piece->nodes.items[i];
        unadded_ns += busiest->is_of_host[node->row] ? node->self_ns : 0;
        if (i + 1 < piece->nodes.count && node[1].process == node->process && node[1].thread == node->thread)
            continue;
        uint64_t ns = map_add(&threads, NUMBER_KEY(node->process, (uint64_t)node->thread), unadded_ns);
        if (ns > busiest->most_ns[node->process])
            busiest->most_ns[node->process] = ns;
        unadded_ns = 0;
    }
    map_free(&threads);
}

/* Threads run side by side, so only the busiest of each process can be set against its wall time. */
static uint64_t busiest_threads_ns(const struct profile *profile)
{
    struct busiest busiest = {memory_alloc(profile->rows.count + 1),
                              memory_alloc_array(profile->processes.count + 1, sizeof *busiest.most_ns)};
    uint64_t sum_ns = 0;
    if (busiest.is_of_host && busiest.most_ns) {
        for (size_t i = 0; i < profile->rows.count; i++)
            busiest.is_of_host[i] = sections_place_of(&profile->rows.items[i]) == PLACE_HOST;
        pieces_visit(profile, find_busiest_threads, &busiest);
        for (size_t i = 0; i < profile->processes.count; i++)
            sum_ns += busiest.most_ns[i];
    }
    memory_free(busiest.is_of_host);
    memory_free(busiest.most_ns);
    return sum_ns;
}

static struct short_text percent_text(double percent)
{
    struct short_text result = {"under 0.1%"};
    if (percent >= 0.1)
        snprintf(result.text, sizeof result.text, "%.1f%%", percent);
    return result;
}

static char *host_note(const struct profile *profile, const struct section *section)
{
    uint64_t wall_ns = 0, covered_ns = busiest_threads_ns(profile) ?: section->time_ns;
    ARRAY_EACH(process, profile->processes)
        wall_ns += process->wall_ns;
    double percent = percent_of((double)covered_ns, wall_ns);
    if (!wall_ns || percent >= MOST_PERCENT)
        return NULL;
    return memory_format("Shares are of the %s recorded, not of the run: these calls cover %s of %s wall time%s.",
                         text_duration(section->time_ns).text, percent_text(percent).text,
                         profile->processes.count > 1 ? "the processes'" : "the",
                         covered_ns < section->time_ns ? ", in the busiest thread" : "");
}

static char *gpu_note(const struct profile *profile, const struct section *section)
{
    uint64_t wall_ns = 0;
    ARRAY_EACH(process, profile->processes)
        wall_ns = process->wall_ns > wall_ns ? process->wall_ns : wall_ns;
    double percent = percent_of((double)section->time_ns, wall_ns);
    if (!wall_ns || percent >= MOST_PERCENT)
        return NULL;
    return memory_format("Shares are of this device's %s of work, not of the run: that is %s of the wall time.",
                         text_duration(section->time_ns).text, percent_text(percent).text);
}

char *recorded_share_note(const struct profile *profile, const struct section *section)
{
    if (!section->time_ns)
        return NULL;
    if (section->place == PLACE_HOST)
        return host_note(profile, section);
    return section->place == PLACE_GPU ? gpu_note(profile, section) : NULL;
}
