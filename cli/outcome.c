#include "cli/outcome.h"

#include "cli/child.h"
#include "cli/command.h"
#include "cli/inputs.h"
#include "preload/list_syntax.h"
#include "report/json_values.h"
#include "report/report_file.h"
#include "report/sys.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/wait.h>
#include <time.h>

enum { EXCUSES_SHOWN = 6 };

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
    const char *folder = getenv("TMPDIR");
    *outcome = (struct outcome){0};
    snprintf(outcome->journal_path, sizeof outcome->journal_path, "%s/libprof-run-XXXXXX",
             folder && folder[0] == '/' ? folder : "/tmp");
    unsetenv(RUN_JOURNAL_VARIABLE);
    if (!mkdtemp(outcome->journal_path))
        return -errno;
    chmod(outcome->journal_path, 0711);
    size_t length = strlen(outcome->journal_path);
    snprintf(outcome->journal_path + length, sizeof outcome->journal_path - length, "/XXXXXX");
    int fd = mkostemp(outcome->journal_path, O_CLOEXEC);
    if (fd < 0 || !(outcome->journal = fdopen(fd, "r"))) {
        int error = errno;
        outcome->journal_path[length] = '\0';
        rmdir(outcome->journal_path);
        return -error;
    }
    outcome->journal_of_others = open_journal_of_others(outcome);
    return setenv(RUN_JOURNAL_VARIABLE, outcome->journal_path, 1) == 0 ? 0 : -errno;
}

static void add_distinct(string_list *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i], text) == 0)
            return;
    }
    list_append(list, memory_copy_text(text));
}

static void note_entry(struct outcome *outcome, char type, const char *text, bool is_foreign)
{
    if (type == JOURNAL_STARTED) {
        outcome->starts++;
    } else if (type == JOURNAL_CAPTURE) {
        char *path = memory_copy_text(text);
        struct watched_capture *capture = path ? ARRAY_APPEND(&outcome->captures) : NULL;
        if (capture)
            *capture =
                (struct watched_capture){.path = path, .starts_before = outcome->starts, .is_foreign = is_foreign};
    } else if (type == JOURNAL_REPORT) {
        list_append(&outcome->reports, memory_copy_text(text));
    } else {
        add_distinct(type == JOURNAL_NOTHING ? &outcome->excuses : &outcome->errors, text);
    }
}

static void read_journal(struct outcome *outcome, FILE *journal)
{
    char *entry = NULL;
    size_t capacity = 0;
    ssize_t length;
    clearerr(journal);
    while ((length = getdelim(&entry, &capacity, '\0', journal)) > 0 && entry[length - 1] == '\0') {
        if (length > 1)
            note_entry(outcome, entry[0], entry + 1, journal != outcome->journal);
    }
    if (length > 0)
        fseek(journal, -length, SEEK_CUR);
    free(entry);
}

static void read_journals(struct outcome *outcome)
{
    if (outcome->journal)
        read_journal(outcome, outcome->journal);
    if (outcome->journal_of_others)
        read_journal(outcome, outcome->journal_of_others);
}

/* Reads what is new in the journal, and notes which processes still run. */
static void outcome_poll(void *context)
{
    struct outcome *outcome = context;
    read_journals(outcome);
    for (size_t i = 0; i < outcome->captures.count; i++) {
        struct watched_capture *capture = &outcome->captures.items[i];
        if (capture->has_ended)
            continue;
        uint64_t now = sys_clock_ns(CLOCK_MONOTONIC);
        int fd = sys_open(capture->path, O_RDONLY, 0);
        capture->has_ended = fd < 0 || !inputs_is_live(fd);
        if (!capture->has_ended)
            capture->alive_ns = now;
        if (fd >= 0)
            close(fd);
    }
}

/* Adds what only an observer knows: how the first process ended, and how long each was still running. */
static void complete_header(const struct outcome *outcome, const struct watched_capture *capture, int fd, int pid,
                            int status)
{
    struct capture_header header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header || header.ending != CAPTURE_NOT_ENDED)
        return;
    if (header.pid == pid) {
        header.ending = capture->starts_before < outcome->starts ? CAPTURE_EXEC
                        : WIFSIGNALED(status)                    ? CAPTURE_SIGNAL
                                                                 : CAPTURE_RAW_EXIT;
        header.signal = header.ending == CAPTURE_SIGNAL ? WTERMSIG(status) : 0;
    }
    if (capture->alive_ns > header.alive_ns)
        header.alive_ns = capture->alive_ns;
    sys_write_all(fd, &header, sizeof header);
}

/* In the output folder, as far as that is the same for every process. */
static void name_foreign_report(char path[PATH_MAX], int pid)
{
    const char *output = getenv(settings_table[SETTING_OUTPUT].variable) ?: "";
    struct stat status;
    int length = (int)strcspn(output, "%");
    bool is_folder = !output[length] && stat(output, &status) == 0 && S_ISDIR(status.st_mode);
    while (!is_folder && length > 0 && output[length - 1] != '/')
        length--;
    snprintf(path, PATH_MAX, "%.*s%slibprof.%d.json", length, output, length && output[length - 1] != '/' ? "/" : "",
             pid);
}

static bool is_capture_of_another_user(const char *path, const struct stat *status)
{
    const char *suffix = strrchr(path, '.');
    return S_ISREG(status->st_mode) && status->st_uid != geteuid() && suffix && strcmp(suffix, CAPTURE_SUFFIX) == 0;
}

static void remove_as_owner(const char *capture, uid_t owner)
{
    uid_t own = (uid_t)setfsuid(owner);
    report_file_remove_capture(capture);
    setfsuid(own);
}

/* A process that could not write its report has said where its capture is, which is no longer true. */
static void withdraw_errors_about(struct outcome *outcome, const char *capture)
{
    string_list *errors = &outcome->errors;
    size_t kept = 0;
    for (size_t i = 0; i < errors->count; i++) {
        if (strstr(errors->items[i], capture))
            memory_free(errors->items[i]);
        else
            errors->items[kept++] = errors->items[i];
    }
    errors->count = kept;
}

static void convert(struct outcome *outcome, const struct watched_capture *watched, uid_t owner)
{
    const char *capture = watched->path;
    struct profile profile;
    char cause[PROFILE_ERROR_SIZE], wanted[PATH_MAX], path[PATH_MAX];
    profile_init(&profile);
    int error = inputs_read(&profile, capture, cause);
    const json_t *process = json_array_get(profile_part(&profile, "processes"), 0);
    int pid = (int)values_number(process, "pid");
    if (watched->is_foreign)
        name_foreign_report(wanted, pid);
    else
        snprintf(wanted, sizeof wanted, "%s", values_string(process, "report"));
    if (!error && (error = report_file_publish(&profile, wanted, pid, path)))
        snprintf(cause, sizeof cause, "%s", strerror(-error));
    if (error) {
        list_append(&outcome->errors, memory_format("cannot turn %s into a report: %s", capture, cause));
    } else {
        remove_as_owner(capture, watched->is_foreign ? owner : geteuid());
        withdraw_errors_about(outcome, capture);
    }
    list_append(error ? &outcome->kept : &outcome->reports, memory_copy_text(error ? capture : path));
    profile_free(&profile);
}

/* The first process, `pid`, has ended with the wait status `status`. */
static void outcome_conclude(struct outcome *outcome, int pid, int status)
{
    outcome_poll(outcome);
    /* A process may have finished between the reading of the journal and the look at its capture. */
    read_journals(outcome);
    for (size_t i = 0; i < outcome->captures.count; i++) {
        const struct watched_capture *capture = &outcome->captures.items[i];
        int fd = sys_open(capture->path, capture->is_foreign ? O_RDONLY : O_RDWR, 0);
        if (fd == -EACCES)
            list_append(&outcome->errors,
                        memory_format("the calls in %s are missing: it cannot be read", capture->path));
        if (fd < 0)
            continue;
        struct stat file = {0};
        fstat(fd, &file);
        if (capture->is_foreign && !is_capture_of_another_user(capture->path, &file)) {
            list_append(&outcome->errors,
                        memory_format("%s is left out: it is not another user's capture", capture->path));
        } else if (inputs_is_live(fd)) {
            add_distinct(&outcome->kept, capture->path);
        } else {
            if (!capture->is_foreign)
                complete_header(outcome, capture, fd, pid, status);
            convert(outcome, capture, file.st_uid);
        }
        close(fd);
    }
}

int outcome_run(struct outcome *outcome, const struct run_request *request, bool is_last)
{
    int error = outcome_open(outcome);
    if (error && !request->is_quiet)
        command_say("there will be no table, because %s cannot be created: %s", outcome->journal_path,
                    strerror(-error));
    uint64_t start_ns = sys_clock_ns(CLOCK_MONOTONIC);
    pid_t child = child_start(request->program->path, request->argv, is_last);
    if (child < 0)
        return child;
    int status = child_wait(child, outcome_poll, outcome);
    outcome->wall_ns = sys_clock_ns(CLOCK_MONOTONIC) - start_ns;
    outcome_conclude(outcome, child, status);
    return status;
}

void outcome_merge(const struct outcome *outcome, struct merge *merge)
{
    for (size_t i = 0; i < outcome->reports.count; i++) {
        if (!report_file_is_stream(outcome->reports.items[i]))
            inputs_merge(merge, outcome->reports.items[i]);
    }
    for (size_t i = 0; i < outcome->kept.count; i++)
        inputs_merge(merge, outcome->kept.items[i]);
}

void outcome_explain_absence(const struct outcome *outcome, const struct program *program)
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

void outcome_say_errors(const struct outcome *outcome, int status)
{
    for (size_t i = 0; i < outcome->errors.count; i++)
        command_say("%s", outcome->errors.items[i]);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS)
        command_say("the program died of SIGSYS. If it has a seccomp filter, that may forbid libprof's system "
                    "calls; turn the filter off while profiling");
}

void outcome_close(struct outcome *outcome)
{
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
    for (size_t i = 0; i < outcome->captures.count; i++)
        memory_free(outcome->captures.items[i].path);
    memory_free(outcome->captures.items);
    list_free(&outcome->reports);
    list_free(&outcome->kept);
    list_free(&outcome->excuses);
    list_free(&outcome->errors);
}
