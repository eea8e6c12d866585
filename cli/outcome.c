#include "cli/outcome.h"

#include "cli/inputs.h"
#include "preload/list_syntax.h"
#include "report/json_values.h"
#include "report/report_file.h"
#include "report/sys.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

int outcome_open(struct outcome *outcome)
{
    const char *folder = getenv("TMPDIR");
    *outcome = (struct outcome){0};
    snprintf(outcome->journal_path, sizeof outcome->journal_path, "%s/libprof-run-XXXXXX",
             folder && folder[0] == '/' ? folder : "/tmp");
    unsetenv(RUN_JOURNAL_VARIABLE);
    int fd = mkostemp(outcome->journal_path, O_CLOEXEC);
    if (fd < 0 || !(outcome->journal = fdopen(fd, "r")))
        return -errno;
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

static void note_entry(struct outcome *outcome, char type, const char *text)
{
    if (type == JOURNAL_STARTED) {
        outcome->starts++;
    } else if (type == JOURNAL_CAPTURE) {
        char *path = memory_copy_text(text);
        struct watched_capture *capture = path ? ARRAY_APPEND(&outcome->captures) : NULL;
        if (capture)
            *capture = (struct watched_capture){.path = path, .starts_before = outcome->starts};
    } else if (type == JOURNAL_REPORT) {
        list_append(&outcome->reports, memory_copy_text(text));
    } else {
        add_distinct(type == JOURNAL_NOTHING ? &outcome->excuses : &outcome->errors, text);
    }
}

static void read_journal(struct outcome *outcome)
{
    char *entry = NULL;
    size_t capacity = 0;
    ssize_t length;
    clearerr(outcome->journal);
    while ((length = getdelim(&entry, &capacity, '\0', outcome->journal)) > 0 && entry[length - 1] == '\0') {
        if (length > 1)
            note_entry(outcome, entry[0], entry + 1);
    }
    if (length > 0)
        fseek(outcome->journal, -length, SEEK_CUR);
    free(entry);
}

void outcome_poll(void *context)
{
    struct outcome *outcome = context;
    if (outcome->journal)
        read_journal(outcome);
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

static void convert(struct outcome *outcome, const char *capture)
{
    struct profile profile;
    char cause[PROFILE_ERROR_SIZE], path[PATH_MAX];
    profile_init(&profile);
    int error = inputs_read(&profile, capture, cause);
    const json_t *process = json_array_get(profile_part(&profile, "processes"), 0);
    if (!error && (error = report_file_publish(&profile, values_string(process, "report"),
                                               (int)values_number(process, "pid"), path)))
        snprintf(cause, sizeof cause, "%s", strerror(-error));
    if (error)
        list_append(&outcome->errors, memory_format("cannot turn %s into a report: %s", capture, cause));
    else
        report_file_remove_capture(capture);
    list_append(error ? &outcome->kept : &outcome->reports, memory_copy_text(error ? capture : path));
    profile_free(&profile);
}

void outcome_conclude(struct outcome *outcome, int pid, int status)
{
    outcome_poll(outcome);
    /* A process may have finished between the reading of the journal and the look at its capture. */
    if (outcome->journal)
        read_journal(outcome);
    for (size_t i = 0; i < outcome->captures.count; i++) {
        const struct watched_capture *capture = &outcome->captures.items[i];
        int fd = sys_open(capture->path, O_RDWR, 0);
        if (fd < 0)
            continue;
        if (inputs_is_live(fd)) {
            add_distinct(&outcome->kept, capture->path);
        } else {
            complete_header(outcome, capture, fd, pid, status);
            convert(outcome, capture->path);
        }
        close(fd);
    }
}

void outcome_close(struct outcome *outcome)
{
    if (outcome->journal) {
        fclose(outcome->journal);
        unlink(outcome->journal_path);
    }
    for (size_t i = 0; i < outcome->captures.count; i++)
        memory_free(outcome->captures.items[i].path);
    memory_free(outcome->captures.items);
    list_free(&outcome->reports);
    list_free(&outcome->kept);
    list_free(&outcome->excuses);
    list_free(&outcome->errors);
}
