#include "cli/commands/report_options.h"
#include "cli/common/command.h"
#include "cli/input/inputs.h"
#include "cli/input/sampled_lines.h"
#include "report/base/text.h"
#include "report/select/sampled/hidden.h"
#include "report/select/sampled/imports.h"
#include "report/select/sampled/rework.h"
#include "report/select/sampled/weave.h"

#include "cli/commands/subcommands.h"
#include <errno.h>
#include <getopt.h>

static void say_what_the_format_cannot(const struct format *format, const struct profile *profile)
{
    struct warnings warnings = {0};
    if (!(format->traits & FORMAT_SHOWS_WARNINGS))
        warnings = profile_all_warnings(profile);
    ARRAY_EACH(warning, warnings)
        command_say("%s", warning->text);
    warnings_free(&warnings);

    size_t detached = 0;
    for (size_t i = 0; i < profile->rows.count; i++)
        detached += profile->rows.items[i].detached_ns > 0;
    if (detached && !(format->traits & (FORMAT_SHOWS_ROWS | FORMAT_SHOWS_WARNINGS)))
        command_say("ranges that do not nest, and so are in no stack: %s", text_count(detached).text);

    char *omission = format->omission ? format->omission(profile) : NULL;
    if (omission)
        command_say("%s", omission);
    memory_free(omission);
}

/* Says why if the profile lacks what was asked for. */
static bool choose_source(const struct report_options *options, struct profile *profile)
{
    bool prefers_exact = options->format->traits & FORMAT_PREFERS_EXACT && profile->rows.count && !options->weight;
    if (options->source == SOURCE_EXACT || (options->source == SOURCE_BY_DEFAULT && prefers_exact))
        sampled_free(&profile->sampled);
    if (options->source == SOURCE_SAMPLES)
        rework_keep_only_samples(profile);
    profile->sampled.weight = options->weight;
    if (sampled_has_any(&profile->sampled) || (options->source != SOURCE_SAMPLES && options->weight != WEIGHT_CPU))
        return true;
    if (options->source == SOURCE_EXACT)
        command_say("exact times are wall times; --time cpu needs the samples that --source exact leaves out");
    else
        command_say("%s needs samples, and the report has none: the run was too short, or the sampler was off",
                    options->source == SOURCE_SAMPLES ? "--source samples" : "--time cpu");
    return false;
}

static int prepare_samples(const struct report_options *options, struct profile *profile)
{
    unsigned traits = options->format->traits;
    if (options->shows_interpreter)
        hidden_reveal(&profile->sampled);
    else if (traits & FORMAT_FOLDS_IMPORTS && !options->shows_imports && !options->selection.names.count)
        imports_fold(&profile->sampled);
    sampled_lines_add(&profile->sampled,
                      traits & (FORMAT_WEAVES_SAMPLES | FORMAT_STORES_SAMPLES) ? LINES_OF_ALL : LINES_OF_HOT_FUNCTIONS);
    return traits & FORMAT_WEAVES_SAMPLES
               ? weave_samples(profile, (struct weaving){options->weight, traits & FORMAT_SHOWS_LINES})
               : 0;
}

static bool write_output(struct report_options *options, struct profile *profile)
{
    if (!choose_source(options, profile))
        return false;
    int error = prepare_samples(options, profile);
    if (!error && !report_options_resolve_order(options, profile))
        return false;
    error = error ?: selection_apply(&options->selection, profile);
    if (!error && options->format->traits & FORMAT_STORES_SAMPLES)
        rework_gather_functions(&profile->sampled);
    error = error ?: memory_failures() ? -ENOMEM : 0;
    if (error == -ENODATA) {
        command_say("cannot sort by %s, which the report does not hold for each group", options->selection.order);
        return false;
    }
    struct terminal terminal = terminal_for(stdout);
    error = error ?: options->format->write(profile, &terminal);
    if (error == -ENODATA || !command_finish_output(error))
        return false;
    say_what_the_format_cannot(options->format, profile);
    return true;
}

static int report_on(struct report_options *options, char **paths, size_t count)
{
    struct merge merge;
    enum grouping grouping = options->selection.grouping;
    merge_init(&merge);
    merge.drops_path_counters = !(options->format->traits & FORMAT_SHOWS_PATH_COUNTERS) &&
                                grouping != GROUP_BY_THREAD && grouping != GROUP_BY_PROCESS;
    merge.sum.thins_timeline = !(options->format->traits & FORMAT_SHOWS_TIMELINE);
    merge.keeps_tree_in_pieces = options->format->traits & FORMAT_READS_PIECES && options->source != SOURCE_SAMPLES &&
                                 !selection_rewrites_tree(&options->selection);
    unsigned failed = inputs_merge(&merge, paths, count);
    merge_finish(&merge);
    bool is_written = merge.sum.processes.count > 0 && write_output(options, &merge.sum);
    merge_free(&merge);
    return !is_written ? STATUS_REFUSED : failed ? STATUS_PARTIAL : 0;
}

int report_main(int argc, char **argv)
{
    struct report_options options;
    int status = report_options_parse(&options, argc, argv);
    if (status == KEEP_GOING)
        status = report_on(&options, argv + optind, (size_t)(argc - optind));
    report_options_free(&options);
    return status;
}
