#include "report/views/sampled/remarks.h"

#include "report/model/compact/pieces.h"
#include "report/model/sampled/sums.h"
#include "report/model/sampled/unreported.h"
#include "report/model/stakes.h"
#include "report/views/sampled/frames.h"
#include "report/views/sampled/hot_path.h"

#include <inttypes.h>
#include <string.h>

enum { FEW_SAMPLES = 100, LIBRARIES_SHOWN = 5, LINES_SHOWN = 3, FUNCTIONS_WITH_LINES = 2 };
enum { NOTABLE_PERCENT = 2, SPINNING_PERCENT = 15, MOSTLY_UNNAMED_PERCENT = 20 };

/* Amounts by name. */
struct tally {
    named_numbers entries;
    struct map places;
};

static void tally_add(struct tally *tally, const char *name, uint64_t amount)
{
    size_t place = map_get(&tally->places, TEXT_KEY(name));
    struct named_number *entry = place ? &tally->entries.items[place - 1] : ARRAY_APPEND(&tally->entries);
    if (!entry)
        return;
    if (!place) {
        entry->name = memory_copy_text(name);
        map_set(&tally->places, TEXT_KEY(name), tally->entries.count);
    }
    entry->number += amount;
}

/* Returns a new text on the `most` largest that have `least_percent` of the whole, or NULL. Frees the tally. */
static char *tally_finish(struct tally *tally, uint64_t whole, size_t most, double least_percent)
{
    char *text = NULL;
    for (size_t shown = 0; shown < most && tally->entries.count; shown++) {
        struct named_number *largest = tally->entries.items;
        ARRAY_EACH(entry, tally->entries)
            largest = entry->number > largest->number ? entry : largest;
        double percent = percent_of((double)largest->number, whole);
        if (percent < least_percent)
            break;
        frames_append(&text, "%s%s %.0f%%", shown ? ", " : "", text_or_empty(largest->name), percent);
        largest->number = 0;
    }
    named_numbers_free(&tally->entries);
    map_free(&tally->places);
    return text;
}

/* Takes `text`, which may be NULL. */
static void add(named_texts *remarks, const char *label, char *text)
{
    if (text)
        named_texts_append(remarks, label, text);
    memory_free(text);
}

static void tally_site(struct tally *tally, const struct sampled_function *function, const struct sampled_site *site,
                       uint64_t samples)
{
    const struct inlined_frame *frame = site->inlined.count ? &site->inlined.items[site->inlined.count - 1] : NULL;
    const char *file = frame ? frame->file : site->file ?: function->file;
    uint64_t line = frame ? frame->line : site->line;
    if (!file || !line)
        return;
    char *name = memory_format("%s:%" PRIu64, basename(file), line);
    if (frame)
        frames_append_name(&name, " in ", text_or_empty(frame->name));
    tally_add(tally, text_or_empty(name), samples);
    memory_free(name);
}

static char *hot_lines_of(const struct sampled *sampled, const struct sampled_function *function)
{
    struct tally tally = {0};
    ARRAY_EACH(node, sampled->nodes) {
        if (&sampled->functions.items[node->function] != function)
            continue;
        ARRAY_EACH(place, node->sites)
            tally_site(&tally, function, &sampled->sites.items[place->site - 1], place->samples);
    }
    char *lines = tally_finish(&tally, function->self.samples, LINES_SHOWN, NOTABLE_PERCENT), *text = NULL;
    if (lines) {
        frames_append_name(&text, "", function->name);
        frames_append(&text, ": %s", lines);
    }
    memory_free(lines);
    return text;
}

static void add_hot_lines(named_texts *remarks, const struct sampled *sampled)
{
    const struct sampled_function **hottest = frames_hottest(sampled);
    for (size_t i = 0; hottest && hottest[i] && i < FUNCTIONS_WITH_LINES; i++)
        add(remarks, "Hot lines",
            sampled_is_hot(sampled, hottest[i]) && !frames_is_in_libc(hottest[i]) ? hot_lines_of(sampled, hottest[i])
                                                                                  : NULL);
    memory_free(hottest);
}

static const char *library_of(const struct sampled_function *function)
{
    if (function->language == SAMPLED_PYTHON)
        return function->form == SAMPLED_IMPORT ? "imports" : "Python code";
    if (function->language == SAMPLED_GENERATED)
        return "generated code";
    return *function->object ? function->object : "unknown";
}

static char *split_by_library(const struct sampled *sampled)
{
    struct tally tally = {0};
    ARRAY_EACH(function, sampled->functions)
        tally_add(&tally, library_of(function), function->self.cpu_ns);
    return tally_finish(&tally, sampled->all.cpu_ns, LIBRARIES_SHOWN, 1);
}

static char *split_by_program(const struct profile *profile)
{
    struct tally tally = {0};
    ARRAY_EACH(node, profile->sampled.nodes) {
        if (node->self.cpu_ns)
            tally_add(&tally, basename(profile_process_program(&profile->processes.items[node->process])),
                      node->self.cpu_ns);
    }
    return tally_finish(&tally, profile->sampled.all.cpu_ns, tally.entries.count > 1 ? LIBRARIES_SHOWN : 0, 1);
}

/* MPI spins while it waits, so that with it the rank that has the least work would look the busiest. Returns whether it
 * took anything from the times, which are by process. */
static bool leave_out_mpi(const struct sampled *sampled, uint64_t *times)
{
    bool *is_in_mpi = memory_alloc(sampled->nodes.count + 1), has_any = false;
    for (size_t id = 1; is_in_mpi && id <= sampled->nodes.count; id++) {
        const struct sampled_node *node = &sampled->nodes.items[id - 1];
        is_in_mpi[id] = is_in_mpi[node->parent] || strncmp(frames_function_of(sampled, id)->object, "libmpi", 6) == 0;
        uint64_t ns = is_in_mpi[id] ? node->self.cpu_ns : 0;
        times[node->process] -= ns < times[node->process] ? ns : times[node->process];
        has_any |= ns > 0;
    }
    memory_free(is_in_mpi);
    return has_any;
}

static char *split_by_rank(const struct profile *profile)
{
    uint64_t *times = profile->job.ranks.count ? memory_alloc_array(profile->processes.count, sizeof *times) : NULL;
    if (!times)
        return NULL;
    ARRAY_EACH(process, profile->sampled.processes)
        times[process->process] = process->cpu_ns;
    bool has_mpi = leave_out_mpi(&profile->sampled, times);
    struct map by_rank = {0};
    for (size_t i = 0; i < profile->processes.count; i++) {
        if (profile->processes.items[i].rank.is_known)
            map_add(&by_rank, NUMBER_KEY(profile->processes.items[i].rank.value), times[i]);
    }
    uint64_t least_ns = UINT64_MAX, most_ns = 0, least_rank = 0, most_rank = 0;
    ARRAY_EACH(rank, profile->job.ranks) {
        uint64_t ns = map_get(&by_rank, NUMBER_KEY(rank->rank));
        least_rank = ns < least_ns ? rank->rank : least_rank;
        least_ns = ns < least_ns ? ns : least_ns;
        most_rank = ns >= most_ns ? rank->rank : most_rank;
        most_ns = ns >= most_ns ? ns : most_ns;
    }
    map_free(&by_rank);
    memory_free(times);
    return memory_format("from %s of CPU time in rank %" PRIu64 " to %s in rank %" PRIu64 "%s",
                         text_duration(least_ns).text, least_rank, text_duration(most_ns).text, most_rank,
                         has_mpi ? ", not counting the time in MPI" : "");
}

static char *describe_unnamed(const struct sampled *sampled)
{
    struct tally tally = {0};
    ARRAY_EACH(function, sampled->functions) {
        if (function->form == SAMPLED_UNNAMED && function->language == SAMPLED_NATIVE)
            tally_add(&tally, function->object, function->self.cpu_ns);
    }
    char *text = tally_finish(&tally, sampled->all.cpu_ns, 2, MOSTLY_UNNAMED_PERCENT);
    if (text)
        frames_append(&text, ". For names, install the debug symbols or use a build that is not stripped");
    return text;
}

static char *describe_spinning(const struct sampled *sampled)
{
    uint64_t ns = 0;
    ARRAY_EACH(function, sampled->functions)
        ns += function->self.cpu_ns && frames_is_in_openmp(function) ? function->self.cpu_ns : 0;
    double percent = percent_of((double)ns, sampled->all.cpu_ns);
    if (percent < SPINNING_PERCENT)
        return NULL;
    return memory_format("%.0f%% is in the runtime, where threads spin while they wait for work or for each other. "
                         "Try fewer threads, or OMP_WAIT_POLICY=passive; --presets openmp shows in which regions",
                         percent);
}

static char *describe_exact_part(const struct profile *profile)
{
    uint64_t inside_ns = 0, all_ns = profile->sampled.all.cpu_ns;
    ARRAY_EACH(node, profile->sampled.nodes)
        inside_ns += node->exact ? node->self.cpu_ns : 0;
    if (!pieces_count_nodes(profile) || profile->sampled.is_woven || !all_ns)
        return NULL;
    return memory_format("%.0f%% of this is inside the calls and ranges above, and %.0f%% outside. libprof report "
                         "--format tree joins them",
                         percent_of((double)inside_ns, all_ns), percent_of((double)(all_ns - inside_ns), all_ns));
}

/* Under a budget only some calls are timed, and a few long ones among millions are easily missed. Samples miss none. */
static char *describe_underestimate(const struct profile *profile)
{
    const struct sampled *sampled = &profile->sampled;
    const struct profile_row *worst = NULL;
    uint64_t widest_ns = sampled->all.cpu_ns / 100 * NOTABLE_PERCENT, worst_ns = 0;
    struct map times = {0};
    ARRAY_EACH(function, sampled->functions)
        map_set(&times, TEXT_KEY(function->name, function->signature), function->total.cpu_ns);
    ARRAY_EACH(row, profile->rows) {
        uint64_t ns = row->estimated ? map_get(&times, TEXT_KEY(row->key.name, row->key.signature)) : 0;
        uint64_t least_ns = ns ? sampled_cpu_interval(sampled, ns).low_ns : 0;
        uint64_t most_ns = row->total_ns + row->total_error_ns;
        if (row->key.kind == KIND_FUNCTION && least_ns > 2 * most_ns && least_ns - most_ns > widest_ns) {
            worst = row;
            worst_ns = ns;
            widest_ns = least_ns - most_ns;
        }
    }
    map_free(&times);
    if (!worst)
        return NULL;
    return memory_format(
        "%s has %s by the samples, and %s by the budget's spot checks, which can miss rare long calls. "
        "Run without --budget to time every call",
        short_name_of(worst).text, text_duration(worst_ns).text, text_duration(worst->total_ns).text);
}

static void append_if_notable(char **text, const struct sampled *sampled, uint64_t ns, const char *where)
{
    if (ns >= LEAST_STAKE_NS && ns >= sampled->all.cpu_ns / 100 * NOTABLE_PERCENT)
        frames_append(text, *text ? "; %s %s" : "%s of CPU time %s", text_duration(ns).text, where);
}

static char *describe_uncovered(const struct profile *profile)
{
    const struct sampled *sampled = &profile->sampled;
    uint64_t exact_ns = 0, left_out_ns = 0;
    ARRAY_EACH(process, sampled->processes) {
        exact_ns += process->cpu_ns;
        left_out_ns += process->left_out * process->period_ns;
    }
    uint64_t known_ns = sampled->all.cpu_ns + left_out_ns;
    char *text = NULL;
    append_if_notable(&text, sampled, sampled_unreported_cpu_ns(profile),
                      "in child processes that have no report here");
    append_if_notable(&text, sampled, left_out_ns, "outside the recording window");
    append_if_notable(&text, sampled, exact_ns > known_ns ? exact_ns - known_ns : 0,
                      "in start-up, or in threads that were short or not sampled");
    return text;
}

static char *describe_fewness(const struct sampled *sampled)
{
    if (!sampled->all.samples || sampled->all.samples >= FEW_SAMPLES)
        return NULL;
    return memory_format("only %s, so these shares are rough. A run with %s of CPU time would give %d",
                         text_count(sampled->all.samples).text,
                         text_duration(FEW_SAMPLES * sampled_period_ns(sampled)).text, FEW_SAMPLES);
}

named_texts remarks_on_samples(const struct profile *profile)
{
    const struct sampled *sampled = &profile->sampled;
    named_texts remarks = {0};
    add(&remarks, "Few samples", describe_fewness(sampled));
    add(&remarks, "Hot path", hot_path_text(sampled));
    add_hot_lines(&remarks, sampled);
    add(&remarks, "By library", split_by_library(sampled));
    add(&remarks, "By program", split_by_program(profile));
    add(&remarks, "By rank", split_by_rank(profile));
    add(&remarks, "OpenMP", describe_spinning(sampled));
    add(&remarks, "No symbols", describe_unnamed(sampled));
    add(&remarks, "Exact calls", describe_exact_part(profile));
    add(&remarks, "Mismatch", describe_underestimate(profile));
    add(&remarks, "Not sampled", describe_uncovered(profile));
    return remarks;
}

named_texts remarks_on_coverage(const struct profile *profile)
{
    named_texts remarks = {0};
    add(&remarks, "Not sampled", describe_uncovered(profile));
    return remarks;
}
