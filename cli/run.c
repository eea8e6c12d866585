#include "cli/child.h"
#include "cli/command.h"
#include "cli/inputs.h"
#include "cli/outcome.h"
#include "cli/program.h"
#include "report/report_file.h"
#include "report/views/formats.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FIRST_SETTING_OPTION = 256, TABLE_ROWS = 25, EXCUSES_SHOWN = 6, KEEP_GOING = -1 };

static void print_usage(void)
{
    puts("usage: libprof run [OPTION...] [--] COMMAND [ARGUMENT...]\n\n"
         "Runs COMMAND under libprof and prints a table on standard error. Its output, signals and exit status are\n"
         "left alone. Each option overrides the variable named beside it.\n");
    for (const struct setting *setting = settings_table; setting < settings_table + SETTING_COUNT; setting++) {
        char short_form[8] = "";
        if (setting->short_flag)
            snprintf(short_form, sizeof short_form, "-%c, ", setting->short_flag);
        int used = printf("  %s--%s %s", short_form, setting->flag, setting->placeholder ? setting->placeholder : "");
        printf("%*s%s\n      %s\n", 32 - used, "", setting->variable, setting->help);
    }
}

/* A list that is given twice adds up. */
static void apply_option(size_t id, const char *value, bool *was_given)
{
    const struct setting *setting = &settings_table[id];
    char *joined = *was_given && setting->type == SETTING_IS_LIST
                       ? memory_format("%s,%s", getenv(setting->variable), value)
                       : NULL;
    setenv(setting->variable, joined ? joined : value ? value : "1", 1);
    memory_free(joined);
    *was_given = true;
}

/* Returns KEEP_GOING, or the exit status. */
static int parse_options(int argc, char **argv)
{
    struct option options[SETTING_COUNT + 2] = {[SETTING_COUNT] = {"help", no_argument, NULL, 'h'}};
    char letters[2 * SETTING_COUNT + 4] = "+:h", *end = strchr(letters, 0);
    bool was_given[SETTING_COUNT] = {false};
    for (size_t id = 0; id < SETTING_COUNT; id++) {
        const struct setting *setting = &settings_table[id];
        options[id] = (struct option){setting->flag, setting->placeholder ? required_argument : optional_argument, NULL,
                                      setting->short_flag ? setting->short_flag : FIRST_SETTING_OPTION + (int)id};
        if (setting->short_flag)
            end += snprintf(end, 3, "%c%s", setting->short_flag, setting->placeholder ? ":" : "");
    }
    for (int option; (option = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
        size_t id = 0;
        while (id < SETTING_COUNT && options[id].val != option)
            id++;
        if (option == 'h') {
            print_usage();
            return 0;
        }
        if (id == SETTING_COUNT)
            return command_refuse_option(option, argv, options);
        apply_option(id, optarg, &was_given[id]);
    }
    if (optind < argc)
        return KEEP_GOING;
    command_say("name a command to run, as in: libprof run --functions 'deflate*' -- pigz -k FILE");
    return STATUS_REFUSED;
}

/* The variables are set here as well as by the library, for programs that use CUDA or NVTX before it has started. */
static bool prepare_environment(const struct program *program)
{
    if (program->type == PROGRAM_FOREIGN)
        return true;
    const char *library = program_preload_libprof();
    return library && setenv("CUDA_INJECTION64_PATH", library, 0) == 0 &&
           setenv("NVTX_INJECTION64_PATH", library, 0) == 0;
}

static void explain_absence(const struct outcome *outcome, const struct program *program)
{
    const string_list *excuses = &outcome->excuses;
    /* The first process ends last, so the latest excuses are its own. */
    for (size_t i = excuses->count > EXCUSES_SHOWN ? excuses->count - EXCUSES_SHOWN : 0; i < excuses->count; i++)
        command_say("%s", excuses->items[i]);
    if (excuses->count || outcome->errors.count || !outcome->journal || program->type >= PROGRAM_SEALED)
        return;
    command_say("no report: %s", outcome->starts
                                     ? "no wrapped function, range or CUDA launch ran before the program "
                                       "ended. Name functions to time with --functions"
                                     : "libprof was never loaded. Is the script's interpreter static or setuid?");
}

static void show_results(const struct outcome *outcome)
{
    const string_list *reports = &outcome->reports, *kept = &outcome->kept;
    struct merge merge;
    struct terminal terminal = terminal_for(stderr);
    terminal.max_rows = TABLE_ROWS;
    merge_init(&merge);
    for (size_t i = 0; i < reports->count; i++) {
        if (!report_file_is_stream(reports->items[i]))
            inputs_merge(&merge, reports->items[i]);
    }
    for (size_t i = 0; i < kept->count; i++)
        inputs_merge(&merge, kept->items[i]);
    profile_name_overloads(&merge.sum);
    if (json_array_size(profile_part(&merge.sum, "processes")) > 0) {
        fputc('\n', stderr);
        format_table(&merge.sum, &terminal);
    }
    merge_free(&merge);
    if (reports->count == 1)
        command_say("wrote %s", reports->items[0]);
    else if (reports->count)
        command_say("wrote %zu reports, such as %s; `libprof report` merges a folder of them", reports->count,
                    reports->items[reports->count - 1]);
    if (kept->count && !outcome->errors.count)
        command_say("processes that are still running, and will write their reports at exit: %zu", kept->count);
}

static int run_program(const struct program *program, char **argv, bool is_quiet)
{
    struct outcome outcome;
    child_reserve_streams();
    int error = outcome_open(&outcome);
    if (error && !is_quiet)
        command_say("there will be no table, because %s cannot be created: %s", outcome.journal_path, strerror(-error));
    pid_t child = child_start(program->path, argv);
    if (child < 0) {
        command_say("cannot run %s: %s", program->path, strerror(-child));
        outcome_close(&outcome);
        return child == -ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
    }
    int status = child_wait(child, outcome_poll, &outcome);
    outcome_conclude(&outcome, child, status);
    if (!is_quiet) {
        if (outcome.reports.count || outcome.kept.count)
            show_results(&outcome);
        else
            explain_absence(&outcome, program);
        for (size_t i = 0; i < outcome.errors.count; i++)
            command_say("%s", outcome.errors.items[i]);
        if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS)
            command_say("the program died of SIGSYS. If it has a seccomp filter, that may forbid libprof's system "
                        "calls; turn the filter off while profiling");
    }
    outcome_close(&outcome);
    return child_repeat_ending(status);
}

int run_main(int argc, char **argv)
{
    bool is_quiet;
    struct program program;
    int status = parse_options(argc, argv);
    if (status != KEEP_GOING)
        return status;
    if (!program_check_settings(&is_quiet))
        return STATUS_REFUSED;
    const char *name = argv[optind];
    if (!program_find(&program, name)) {
        command_say("%s: command not found%s", name, access(name, X_OK) == 0 ? "; put ./ before its name" : "");
        return STATUS_NOT_FOUND;
    }
    if (program.type >= PROGRAM_SEALED && !is_quiet)
        command_say("%s runs without being profiled: %s", name, program.obstacle);
    return prepare_environment(&program) ? run_program(&program, argv + optind, is_quiet) : STATUS_REFUSED;
}
