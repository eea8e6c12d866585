#include "cli/run/outcome.h"

#include "cli/common/command.h"
#include "cli/common/other_user.h"
#include "cli/input/inputs.h"
#include "cli/input/sampled_lines.h"
#include "cli/run/child.h"
#include "report/base/sys.h"
#include "report/io/report_file.h"
#include "report/select/sampled/imports.h"
#include "report/settings/list_syntax.h"
#include "report/views/format_writers.h"
#include "report/views/sampled/shell_words.h"

#include "cli/common/temporary_folder.h"
#include "cli/run/conversion.h"
#include "cli/run/inbox.h"
#include "cli/run/survivors.h"
#include "report/format/warning_codes.h"
#include "report/settings/output_name.h"
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

enum { REASONS_SHOWN = 6, LEAST_SAMPLES_FOR_A_GRAPH = 50 };

/* Anyone may append to it, but only the run's processes know its name: the folder cannot be listed. */
static FILE *open_journal_of_others(const struct outcome *outcome)
{
    char path[PATH_MAX + sizeof RUN_JOURNAL_OF_OTHERS];
    snprintf(path, sizeof path, "%s" RUN_JOURNAL_OF_OTHERS, outcome->journal_path);
    int fd = sys_open(path, O_RDONLY | O_CREAT | O_EXCL, 0600);
    if (fd < 0)
        return NULL;
    fchmod(fd, 0622);
    return fdopen(fd, "r");
}

/* Creates the journal, and names it in the environment. Returns 0 or a negative errno. */
static int outcome_open(struct outcome *outcome)
{
    *outcome = (struct outcome){0};
    unsetenv(RUN_JOURNAL_VARIABLE);
    int error = temporary_folder_create(outcome->journal_path, "run");
    if (error)
        return error;
    chmod(outcome->journal_path, 0711);
    size_t length = strlen(outcome->journal_path);
    if (length + sizeof "/XXXXXX" RUN_JOURNAL_OF_OTHERS > PATH_MAX) {
        rmdir(outcome->journal_path);
        return -ENAMETOOLONG;
    }
    snprintf(outcome->journal_path + length, sizeof outcome->journal_path - length, "/XXXXXX");
    int fd = mkostemp(outcome->journal_path, O_CLOEXEC);
    if (fd < 0 || !(outcome->journal = fdopen(fd, "r"))) {
        error = errno;
        outcome->journal_path[length] = '\0';
        rmdir(outcome->journal_path);
        return -error;
    }
    outcome->journal_of_others = open_journal_of_others(outcome);
    inbox_open(outcome);
    return setenv(RUN_JOURNAL_VARIABLE, outcome->journal_path, 1) == 0 ? 0 : -errno;
}

static void name_output_folder(char folder[PATH_MAX])
{
    output_name_common_folder(folder, text_or_empty(getenv(settings_table[SETTING_OUTPUT].variable)));
}

/* The first process, `pid`, has ended with the wait status `status`. */
static void outcome_conclude(struct outcome *outcome, int pid, int status)
{
    outcome->has_survivors = outcome->journal && survivors_exist(pid, fileno(outcome->journal), outcome->journal_path);
    outcome_poll(outcome);
    /* A process may have finished between the reading of the journal and the look at its capture. */
    outcome_read_journals(outcome);
    conversion_of_captures(outcome, pid, status);
    /* A survivor may be unable to make it, and its capture is found by it. */
    char folder[PATH_MAX];
    name_output_folder(folder);
    if (outcome->has_survivors)
        report_file_make_folders(folder);
}

int outcome_run(struct outcome *outcome, const struct run_request *request, bool is_last)
{
    if (request->run_elsewhere) {
        int status = request->run_elsewhere(request, outcome);
        outcome->argv = request->argv;
        return status;
    }
    int error = outcome_open(outcome);
    outcome->argv = request->argv;
    outcome->is_accounted_for = outcome->journal != NULL;
    if (error && !request->is_quiet)
        command_say("there will be no table, because %s cannot be created: %s", outcome->journal_path,
                    strerror(-error));
    uint64_t start_ns = sys_clock_ns(CLOCK_MONOTONIC);
    pid_t child = child_start(request->program->path, request->argv, is_last ? CHILD_IS_LAST : 0);
    if (child < 0)
        return child;
    int status = child_wait(child, outcome_poll, outcome);
    outcome->wall_ns = sys_clock_ns(CLOCK_MONOTONIC) - start_ns;
    if (is_last)
        child_end_if_output_stalls();
    outcome_conclude(outcome, child, status);
    return status;
}

static void merge_files(struct merge *merge, const string_list *paths,
                        unsigned (*add)(struct merge *merge, char *const *paths, size_t count))
{
    string_list files = {0};
    for (size_t i = 0; i < paths->count; i++) {
        if (!report_file_is_stream(paths->items[i]))
            list_append(&files, memory_copy_text(paths->items[i]));
    }
    add(merge, files.items, files.count);
    list_free(&files);
}

static bool has_warning(const struct warnings *warnings, const char *text)
{
    ARRAY_EACH(warning, *warnings) {
        if (strcmp(warning->text, text) == 0)
            return true;
    }
    return false;
}

void outcome_merge(const struct outcome *outcome, struct merge *merge)
{
    merge_files(merge, &outcome->reports, inputs_merge);
    merge_files(merge, &outcome->foreign_reports, inputs_merge_foreign);
    merge_files(merge, &outcome->kept, inputs_merge);
    merge_files(merge, &outcome->foreign_kept, inputs_merge_foreign);
    /* A report has such a warning too, if the program was started by the process that wrote it. */
    ARRAY_EACH(text, outcome->unprofiled) {
        if (!has_warning(&merge->sum.warnings, *text))
            warnings_add(&merge->sum.warnings, WARNING_UNPROFILED, *text);
    }
    merge_finish(merge);
}

size_t outcome_count_reports(const struct outcome *outcome, const char **latest)
{
    const string_list *list = outcome->reports.count ? &outcome->reports : &outcome->foreign_reports;
    *latest = list->count ? list->items[list->count - 1] : NULL;
    return outcome->reports.count + outcome->foreign_reports.count;
}

bool outcome_has_results(const struct outcome *outcome)
{
    return outcome->reports.count || outcome->foreign_reports.count || outcome->kept.count ||
           outcome->foreign_kept.count;
}

static void tell_of_survivors(void)
{
    char folder[PATH_MAX];
    name_output_folder(folder);
    const char *shown = *folder ? folder : ".";
    command_say("processes that the program started are still running. Each that records a call writes its report "
                "under %s as it exits, unless it is killed or may not write there. Either way, now or later, see them "
                "with: libprof report %s",
                shown, shown);
}

/* The first process ends last, so the latest reasons are its own. */
static void say_latest_reasons(const string_list *reasons)
{
    for (size_t i = reasons->count > REASONS_SHOWN ? reasons->count - REASONS_SHOWN : 0; i < reasons->count; i++)
        command_say("%s", reasons->items[i]);
}

void outcome_explain_absence(const struct outcome *outcome, const struct program *program)
{
    const string_list *reasons = &outcome->reasons;
    for (size_t i = 0; i < outcome->unprofiled.count; i++)
        command_say("%s", outcome->unprofiled.items[i]);
    /* That the process which started a daemon called nothing says nothing of the daemon. */
    if (outcome->has_survivors) {
        command_say("nothing has been recorded yet");
        tell_of_survivors();
        return;
    }
    say_latest_reasons(reasons);
    if (reasons->count || outcome->errors.count || outcome->unprofiled.count || !outcome->is_accounted_for ||
        program->type >= PROGRAM_SEALED)
        return;
    command_say("no report: %s", outcome->starts
                                     ? "no wrapped function, range or GPU launch ran before the program "
                                       "ended. Name functions to time with --functions"
                                     : "libprof was never loaded. Is the script's interpreter static or setuid?");
}

void outcome_say_errors(const struct outcome *outcome, int status)
{
    for (size_t i = 0; i < outcome->errors.count; i++)
        command_say("%s", outcome->errors.items[i]);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS)
        command_say("the program died of SIGSYS. If it has a seccomp filter, that may forbid libprof's system "
                    "calls; turn the filter off while profiling");
}

/* Whoever runs a command twice would otherwise go on to read the first run's report. */
static void say_if_name_was_taken(const char *report)
{
    const char *output = getenv(settings_table[SETTING_OUTPUT].variable);
    struct stat asked, written;
    if (output && stat(output, &asked) == 0 && S_ISREG(asked.st_mode) && stat(report, &written) == 0 &&
        asked.st_ino != written.st_ino)
        command_say("%s is from an earlier run, and is never replaced", output);
}

/* Functions were named, and yet there are only samples. The table has the warnings of those that wrote a report. */
static void explain_lack_of_rows(const struct outcome *outcome, const struct profile *sum)
{
    if (sum->rows.count || !sum->coverage.patterns.count || outcome->has_survivors)
        return;
    uint64_t wrapped = 0;
    ARRAY_EACH(pattern, sum->coverage.patterns)
        wrapped += pattern->wrapped;
    if (wrapped) {
        command_say("there are only samples: it called none of the functions that were wrapped (%" PRIu64 ")", wrapped);
        return;
    }
    struct warnings shown = profile_all_warnings(sum);
    string_list reasons = {0};
    ARRAY_EACH(reason, outcome->reasons) {
        if (!has_warning(&shown, *reason))
            list_append(&reasons, memory_copy_text(*reason));
    }
    say_latest_reasons(&reasons);
    list_free(&reasons);
    warnings_free(&shown);
}

static bool has_foreign_results(const struct outcome *outcome)
{
    bool has_any = outcome->foreign_reports.count || outcome->foreign_kept.count;
    ARRAY_EACH(capture, outcome->captures)
        has_any |= capture->is_foreign;
    return has_any;
}

/* Once profiles are merged, it is not known who named which file. */
static void add_hot_lines(const struct outcome *outcome, struct sampled *sampled)
{
    other_user_enter(has_foreign_results(outcome) ? OTHER_USER_NOBODY : geteuid());
    sampled_lines_add(sampled, LINES_OF_HOT_FUNCTIONS);
    other_user_leave();
}

static void say_how_to_see_more(const char *report)
{
    char *word = NULL;
    shell_words_append(&word, report);
    if (word && !report_file_is_stream(report))
        command_say("for a flame graph: libprof report --format html%s > profile.html", word);
    memory_free(word);
}

static void show_results(const struct outcome *outcome)
{
    struct merge merge;
    struct terminal terminal = terminal_for(stderr);
    terminal.max_rows = OUTCOME_TABLE_ROWS;
    merge_init(&merge);
    merge.drops_path_counters = merge.sum.thins_timeline = true;
    outcome_merge(outcome, &merge);
    if (merge.sum.processes.count > 0) {
        imports_fold(&merge.sum.sampled);
        add_hot_lines(outcome, &merge.sum.sampled);
        merge.sum.invocation = (struct invocation){outcome->argv, outcome->transport};
        fputc('\n', stderr);
        format_table(&merge.sum, &terminal);
    }
    explain_lack_of_rows(outcome, &merge.sum);
    bool deserves_graph = !merge.sum.rows.count && merge.sum.sampled.all.samples >= LEAST_SAMPLES_FOR_A_GRAPH;
    merge_free(&merge);
    const char *latest;
    size_t count = outcome_count_reports(outcome, &latest);
    if (count == 1) {
        say_if_name_was_taken(latest);
        if (deserves_graph)
            say_how_to_see_more(latest);
        command_say("wrote %s", latest);
    } else if (count) {
        command_say("wrote %zu reports, such as %s; `libprof report` merges a folder of them", count, latest);
    }
    if (outcome->has_survivors)
        tell_of_survivors();
}

void outcome_show(const struct outcome *outcome, const struct program *program, int status)
{
    if (outcome_has_results(outcome))
        show_results(outcome);
    else
        outcome_explain_absence(outcome, program);
    outcome_say_errors(outcome, status);
}

void outcome_close(struct outcome *outcome)
{
    inbox_close(outcome);
    if (outcome->journal_of_others)
        fclose(outcome->journal_of_others);
    if (outcome->journal) {
        char path[PATH_MAX + sizeof RUN_JOURNAL_OF_OTHERS];
        snprintf(path, sizeof path, "%s" RUN_JOURNAL_OF_OTHERS, outcome->journal_path);
        fclose(outcome->journal);
        unlink(outcome->journal_path);
        unlink(path);
        *basename(path) = '\0';
        rmdir(path);
    }
    outcome_free_lists(outcome);
}
