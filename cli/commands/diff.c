#include "cli/common/command.h"
#include "cli/input/inputs.h"
#include "report/views/diff_formats.h"

#include "cli/commands/subcommands.h"
#include <getopt.h>

enum { FORMAT = 256, FAIL_OVER, MIN_SHARE, SOURCE };
enum source { SOURCE_BY_DEFAULT = -1, SOURCE_EXACT, SOURCE_SAMPLES };
enum { DEFAULT_LIMIT = 5, HIGHEST_LIMIT = 100000, DEFAULT_LEAST_SHARE = 1 };

typedef void diff_writer(const struct comparison *comparison, const struct terminal *terminal);

static const char *const format_names[] = {"table", "markdown", "json", NULL};
static const char *const source_names[] = {"exact", "samples", NULL};
static diff_writer *const writers[] = {diff_write_table, diff_write_markdown, diff_write_json};

struct diff_options {
    struct comparison_rules rules;
    int format;
    enum source source;
};

static void print_usage(void)
{
    printf("usage: libprof diff [OPTION...] BASE NEW\n\n"
           "Compares the time, calls and counters of each function. Each side is a report or a folder of runs;\n"
           "it takes 4 runs a side to tell a change from noise, and 7 are better.\n\n"
           "  --fail-over PERCENT  fail if anything is slower by more than this. Without it, changes over %d%%\n"
           "                       are marked and nothing fails\n"
           "  --min-share PERCENT  ignore rows with less of their device's time than this (default: %d), or under 100 "
           "us;\n"
           "                       0 ignores nothing\n"
           "  --source SOURCE      exact or samples. The default is exact, unless neither side has an exact row\n"
           "  --format FORMAT      table (the default), markdown or json\n\n"
           "Exit status: 0 for a pass, 1 for a regression, 2 for an error.\n",
           DEFAULT_LIMIT, DEFAULT_LEAST_SHARE);
}

static bool parse_option(void *context, int option, const char *typed)
{
    struct diff_options *options = context;
    if (option == FORMAT) {
        options->format = command_choose(typed, format_names, "format of libprof diff");
        return options->format >= 0;
    }
    if (option == SOURCE) {
        options->source = command_choose(typed, source_names, "source of libprof diff");
        return options->source != SOURCE_BY_DEFAULT;
    }
    if (option == MIN_SHARE)
        return command_parse_percent("--min-share", typed, 100, &options->rules.least_share);
    options->rules.can_fail = true;
    return command_parse_percent("--fail-over", typed, HIGHEST_LIMIT, &options->rules.limit);
}

/* Returns KEEP_GOING, or the exit status. */
static int parse_options(struct diff_options *options, int argc, char **argv)
{
    static const struct option known[] = {
        {"format", required_argument, NULL, FORMAT},
        {"fail-over", required_argument, NULL, FAIL_OVER},
        {"min-share", required_argument, NULL, MIN_SHARE},
        {"source", required_argument, NULL, SOURCE},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    int status = command_parse_options(argc, argv, known, print_usage, parse_option, options);
    if (status != KEEP_GOING)
        return status;
    if (argc - optind == SIDE_COUNT)
        return KEEP_GOING;
    command_say("name two sides, not %d, each a report or a folder of runs, as in: libprof diff before/ after/",
                argc - optind);
    return STATUS_REFUSED;
}

static enum merge_result add_to_runs(void *runs, struct profile *profile)
{
    return runs_add(runs, profile);
}

/* A verdict on what happened to be readable could pass a regression, so any bad file is an error. */
static bool read_side(struct runs *runs, const char *path)
{
    if (inputs_visit(&(struct inputs_sink){add_to_runs, runs, .thins_timelines = true}, path) > 0)
        return false;
    runs_finish(runs);
    if (runs->list.count > RUNS_LIMIT)
        command_say("%s holds %zu runs, and the limit is %d a side", path, runs->list.count, RUNS_LIMIT);
    return runs->list.count > 0 && runs->list.count <= RUNS_LIMIT;
}

static bool choose_source(struct runs sides[SIDE_COUNT], enum source source, char **paths)
{
    bool has_exact_rows = runs_have_exact_rows(&sides[SIDE_BASE]) || runs_have_exact_rows(&sides[SIDE_NEW]);
    bool has_samples = runs_have_samples(&sides[SIDE_BASE]) && runs_have_samples(&sides[SIDE_NEW]);
    if (source == SOURCE_SAMPLES && !has_samples) {
        command_say("%s has no samples: its runs were too short, or the sampler was off",
                    paths[runs_have_samples(&sides[SIDE_BASE]) ? SIDE_NEW : SIDE_BASE]);
        return false;
    }
    if (source == SOURCE_SAMPLES || (source == SOURCE_BY_DEFAULT && has_samples && !has_exact_rows)) {
        runs_use_samples(&sides[SIDE_BASE]);
        runs_use_samples(&sides[SIDE_NEW]);
    }
    return true;
}

/* A program that stops early, or records nothing, would pass as a faster one. */
static bool can_judge(const struct runs sides[SIDE_COUNT], char **paths)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const char *flaw = runs_flaw(&sides[side]);
        if (flaw) {
            command_say("no verdict: the %s side, %s, %s. Record it again, or compare without --fail-over",
                        side == SIDE_NEW ? "new" : "base", paths[side], flaw);
            return false;
        }
    }
    return true;
}

static int compare(const struct runs sides[SIDE_COUNT], const struct diff_options *options)
{
    struct comparison comparison;
    struct terminal terminal = terminal_for(stdout);
    int error = comparison_init(&comparison, sides, options->rules);
    if (!error && !memory_failures())
        writers[options->format](&comparison, &terminal);
    int status = !command_finish_output(error) ? STATUS_REFUSED : comparison_fails(&comparison) ? STATUS_REGRESSION : 0;
    comparison_free(&comparison);
    return status;
}

int diff_main(int argc, char **argv)
{
    struct diff_options options = {.rules = {.limit = DEFAULT_LIMIT, .least_share = DEFAULT_LEAST_SHARE},
                                   .source = SOURCE_BY_DEFAULT};
    int status = parse_options(&options, argc, argv);
    if (status != KEEP_GOING)
        return status;
    struct runs sides[SIDE_COUNT];
    runs_init(&sides[SIDE_BASE]);
    runs_init(&sides[SIDE_NEW]);
    bool is_read = read_side(&sides[SIDE_BASE], argv[optind]) && read_side(&sides[SIDE_NEW], argv[optind + 1]) &&
                   choose_source(sides, options.source, argv + optind);
    status = is_read && (!options.rules.can_fail || can_judge(sides, argv + optind)) ? compare(sides, &options)
                                                                                     : STATUS_REFUSED;
    runs_free(&sides[SIDE_BASE]);
    runs_free(&sides[SIDE_NEW]);
    return status;
}
