#include "cli/run/repeat.h"

#include "cli/common/command.h"
#include "cli/run/child.h"
#include "cli/run/repetitions.h"
#include "report/io/report_file.h"

#include "cli/common/temporary_folder.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct series {
    const struct run_request *request;
    off_t input_start; /* negative unless standard input can be rewound */
    struct repetitions repetitions;
    size_t report_count;
    char report[PATH_MAX];
};

bool repeat_parse_count(const char *option, const char *text, unsigned least, unsigned *count)
{
    char *end;
    long number = strtol(text, &end, 10);
    *count = (unsigned)number;
    if (end != text && !end[strspn(end, " \t\r\n")] && number >= least && number <= REPETITIONS_LIMIT)
        return true;
    command_say("--%s takes a whole number from %u to %d, not '%.100s'", option, least, REPETITIONS_LIMIT, text);
    return false;
}

static int run_once(struct series *series, struct outcome *outcome, bool is_last)
{
    if (series->input_start >= 0)
        lseek(STDIN_FILENO, series->input_start, SEEK_SET);
    return outcome_run(outcome, series->request, is_last);
}

/* `number` counts from 1. Returns the status with which the series ends, or zero to go on. */
static int judge(const struct series *series, int status, const char *kind, unsigned number, unsigned count,
                 bool is_last)
{
    int interruption = is_last ? 0 : child_interruption();
    if (status < 0 || (status == 0 && !interruption))
        return status;
    if (series->request->is_quiet)
        return status ? status : W_EXITCODE(0, interruption);
    if (status == 0)
        command_say("interrupted, after %s %u of %u", kind, number, count);
    else
        command_say("%s %u of %u %s %d, so the series ends there", kind, number, count,
                    WIFSIGNALED(status) ? "died of signal" : "failed with status",
                    WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    return status ? status : W_EXITCODE(0, interruption);
}

/* Makes `folder` the value of a setting in which a percent sign begins a placeholder. */
static void set_to_folder(const char *variable, const char *folder)
{
    char pattern[2 * PATH_MAX], *end = pattern;
    for (; *folder; folder++) {
        if (*folder == '%')
            *end++ = '%';
        *end++ = *folder;
    }
    *end = '\0';
    setenv(variable, pattern, 1);
}

/* They are profiled like the rest, so that libprof's own files are warm too, but into a folder that is then removed. */
static int warm_up(struct series *series, unsigned count)
{
    const char *variable = settings_table[SETTING_OUTPUT].variable;
    char folder[PATH_MAX];
    int error = temporary_folder_create(folder, "warmup");
    if (error) {
        command_say("cannot create %s for the warm-up runs: %s. Set TMPDIR", folder, strerror(-error));
        return W_EXITCODE(STATUS_REFUSED, 0);
    }
    const char *given = getenv(variable);
    char *output = given ? memory_copy_text(given) : NULL;
    set_to_folder(variable, folder);
    int status = 0;
    for (unsigned number = 1; number <= count && status == 0; number++) {
        struct outcome outcome;
        status = judge(series, run_once(series, &outcome, false), "warm-up run", number, count, false);
        outcome_close(&outcome);
    }
    temporary_folder_remove(folder);
    if (output)
        setenv(variable, output, 1);
    else
        unsetenv(variable);
    memory_free(output);
    return status;
}

static void add_run(struct series *series, const struct outcome *outcome, int status)
{
    const char *latest;
    series->report_count += outcome_count_reports(outcome, &latest);
    if (latest)
        snprintf(series->report, sizeof series->report, "%s", latest);
    else if (!outcome_has_results(outcome) && series->repetitions.count == 0)
        outcome_explain_absence(outcome, series->request->program);
    outcome_say_errors(outcome, status);
    if (status != 0)
        return;
    struct merge merge;
    merge_init(&merge);
    merge.sum.thins_timeline = true;
    outcome_merge(outcome, &merge);
    repetitions_add(&series->repetitions, outcome->wall_ns, &merge.sum);
    merge_free(&merge);
}

static void show_results(struct series *series)
{
    struct terminal terminal = terminal_for(stderr);
    terminal.max_rows = OUTCOME_TABLE_ROWS;
    if (series->repetitions.count) {
        fputc('\n', stderr);
        repetitions_print(&series->repetitions, &terminal);
    }
    if (memory_failures())
        command_say("some rows are missing or wrong: out of memory");
    if (series->report_count == 1)
        command_say("wrote %s", series->report);
    else if (series->report_count)
        command_say("wrote %zu reports, such as %s; `libprof report` merges a folder of them, and `libprof diff` "
                    "compares two",
                    series->report_count, series->report);
}

int repeat_runs(const struct run_request *request, unsigned warmups, unsigned runs)
{
    struct series series = {.request = request, .input_start = lseek(STDIN_FILENO, 0, SEEK_CUR)};
    repetitions_init(&series.repetitions, runs);
    int status = warmups ? warm_up(&series, warmups) : 0;
    for (unsigned number = 1; number <= runs && status == 0; number++) {
        struct outcome outcome;
        status = run_once(&series, &outcome, number == runs);
        if (status >= 0 && !request->is_quiet)
            add_run(&series, &outcome, status);
        outcome_close(&outcome);
        status = judge(&series, status, "run", number, runs, number == runs);
    }
    if (!request->is_quiet)
        show_results(&series);
    repetitions_free(&series.repetitions);
    return status;
}
