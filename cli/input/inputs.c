#include "cli/input/inputs.h"

#include "cli/common/command.h"
#include "cli/common/other_user.h"
#include "cli/common/progress.h"
#include "cli/input/in_order.h"
#include "cli/input/left_captures.h"
#include "cli/input/source_lines.h"
#include "cli/live/capture_head.h"
#include "cli/live/target.h"
#include "report/base/sys.h"
#include "report/io/capture_read.h"
#include "report/io/format_json.h"

#include "report/io/tvm_read.h"
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_READ_SIZE = 1 << 16 };

struct contents {
    char *data;
    size_t size;
    bool is_head_of_report; /* the rest is still to be read */
};

static bool is_capture(const struct contents *contents)
{
    return contents->size >= strlen(CAPTURE_MAGIC) && memcmp(contents->data, CAPTURE_MAGIC, strlen(CAPTURE_MAGIC)) == 0;
}

static bool is_report(const struct contents *contents)
{
    return !is_capture(contents) && report_json_is_announced(contents->data, contents->size);
}

static bool may_be_ours(const struct contents *contents)
{
    return is_capture(contents) || contents->data[strspn(contents->data, "\xEF\xBB\xBF \t\r\n")] == '{';
}

/* A copy rather than a mapping, since a file can be cut while it is read. Stops after the first part of a foreign
 * file, and of a report that is known by it. */
static int read_contents(int fd, struct contents *contents)
{
    for (size_t capacity = FIRST_READ_SIZE; contents->size <= CAPTURE_MAX_BYTES; capacity *= 2) {
        capacity = capacity > CAPTURE_MAX_BYTES ? CAPTURE_MAX_BYTES + 1 : capacity;
        char *grown = realloc(contents->data, capacity + 1);
        if (!grown)
            return -ENOMEM;
        contents->data = grown;
        long got = sys_read_all(fd, grown + contents->size, capacity - contents->size);
        if (got < 0)
            return (int)got;
        contents->size += (size_t)got;
        grown[contents->size] = '\0';
        if (contents->size < capacity || !may_be_ours(contents))
            return 0;
        if ((contents->is_head_of_report = is_report(contents)))
            return 0;
        if (is_capture(contents) && capture_head_used_size((const void *)grown, UINT64_MAX) <= contents->size)
            return 0;
    }
    return -EFBIG;
}

static int read_finished(struct profile *profile, int fd, char error[PROFILE_ERROR_SIZE])
{
    struct stat status;
    struct contents contents = {0};
    int result = fd < 0 || fstat(fd, &status) != 0    ? -errno
                 : status.st_size > CAPTURE_MAX_BYTES ? -EFBIG
                                                      : read_contents(fd, &contents);
    if (result)
        report_describe_read_error(error, result);
    else if (is_capture(&contents))
        result =
            capture_read(profile, &(struct capture_segment){contents.data, contents.size}, 1, CAPTURE_LEFT_FILE, error);
    else if (tvm_is_report(contents.data, contents.size))
        result = tvm_read(profile, contents.data, contents.size, error);
    else
        result = report_read_json(profile, contents.data, contents.size, contents.is_head_of_report ? fd : -1, error);
    free(contents.data);
    return result;
}

int inputs_read_without_lines(struct profile *profile, int fd, char error[PROFILE_ERROR_SIZE])
{
    return fd >= 0 && snapshot_is_running(fd) ? snapshot_take(&(struct snapshot){0}, profile, fd, error)
                                              : read_finished(profile, fd, error);
}

int inputs_read_open(struct profile *profile, int fd, char error[PROFILE_ERROR_SIZE])
{
    int result = inputs_read_without_lines(profile, fd, error);
    if (!result)
        source_lines_add(profile);
    return result;
}

int inputs_read(struct profile *profile, const char *path, char error[PROFILE_ERROR_SIZE])
{
    int fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : snapshot_open_either(path);
    int result = inputs_read_open(profile, fd, error);
    if (fd >= 0)
        close(fd);
    return result;
}

/* With its owner's rights, since a profile names files, which are read for names and lines. */
static int read_foreign(struct profile *profile, const char *path, char error[PROFILE_ERROR_SIZE])
{
    uid_t owner;
    int fd = other_user_open(path, &owner);
    if (fd < 0) {
        snprintf(error, PROFILE_ERROR_SIZE, "%s",
                 fd == -EPERM ? "another user's process names it, but it is not another user's file" : strerror(-fd));
        return fd;
    }
    other_user_enter(owner);
    int result = inputs_read_open(profile, fd, error);
    other_user_leave();
    close(fd);
    return result;
}

/* Only a report in a regular file can be read beside others: the readers of captures and of debug information keep
 * state, and a pipe can be read only once. False, with the profile empty, for all else and for any fault. */
static bool read_ahead(struct profile *profile, const char *path)
{
    char head[FIRST_READ_SIZE], error[PROFILE_ERROR_SIZE];
    struct stat status;
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size > CAPTURE_MAX_BYTES)
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return false;
    long size = sys_read_all(fd, head, sizeof head);
    bool is_read = size > 0 && is_report(&(struct contents){.data = head, .size = (size_t)size}) &&
                   report_read_json(profile, head, (size_t)size, fd, error) == 0;
    close(fd);
    if (!is_read)
        profile_free(profile);
    return is_read;
}

struct visit {
    const struct inputs_sink *sink;
    struct progress progress;
    string_list waiting; /* files that are to be read side by side, before whatever else comes next */
    unsigned failed;
};

static void leave_out_now(struct visit *visit, const char *path, const char *cause)
{
    char *warning = memory_format("%s is left out: %s", path, cause);
    progress_erase(&visit->progress);
    command_say("%s: %s", path, cause);
    if (visit->sink->warned)
        profile_warn(visit->sink->warned, warning);
    memory_free(warning);
    visit->failed++;
}

static const char *refusal(enum merge_result result)
{
    if (result == MERGE_OVERLAPS)
        return "it merges processes of which some are in an earlier input; name it first, or if that is a merge too, "
               "merge the reports that they came from";
    if (result == MERGE_SHADOWED)
        return "an earlier input is a snapshot of the same process; name this first, or move the snapshot away";
    return NULL;
}

typedef int input_reader(struct profile *profile, const char *path, char error[PROFILE_ERROR_SIZE]);

static void give_to_sink(struct visit *visit, struct profile *profile, const char *name)
{
    const char *cause = refusal(visit->sink->add(visit->sink->context, profile));
    if (cause)
        leave_out_now(visit, name, cause);
}

static void visit_now(struct visit *visit, input_reader *read_one, const char *path, const char *name)
{
    struct profile profile = {.thins_timeline = visit->sink->thins_timelines};
    char error[PROFILE_ERROR_SIZE];
    progress_step(&visit->progress);
    if (read_one(&profile, path, error))
        leave_out_now(visit, name, error);
    else
        give_to_sink(visit, &profile, name);
    profile_free(&profile);
}

static void visit_waiting_file(struct in_order *order, size_t index, void *context)
{
    struct visit *visit = context;
    const char *path = visit->waiting.items[index];
    struct profile profile = {.thins_timeline = visit->sink->thins_timelines};
    bool is_read = read_ahead(&profile, path);
    in_order_await_turn(order, index);
    if (is_read) {
        progress_step(&visit->progress);
        source_lines_add(&profile);
        give_to_sink(visit, &profile, path);
    } else {
        visit_now(visit, inputs_read, path, path);
    }
    in_order_end_turn(order);
    profile_free(&profile);
}

static void visit_waiting_files(struct visit *visit)
{
    in_order_run(visit->waiting.count, visit_waiting_file, visit);
    list_free(&visit->waiting);
}

static void visit_later(struct visit *visit, const char *path)
{
    list_append(&visit->waiting, memory_copy_text(path));
}

static void leave_out(struct visit *visit, const char *path, const char *cause)
{
    visit_waiting_files(visit);
    leave_out_now(visit, path, cause);
}

static void visit_left_capture(struct visit *visit, const struct left_capture *capture)
{
    visit_waiting_files(visit);
    const char *path = access(capture->path, F_OK) == 0 ? capture->path : capture->report;
    visit_now(visit, capture->is_foreign ? read_foreign : inputs_read, path, path);
}

static bool has_suffix(const struct dirent *entry, const char *suffix)
{
    const char *dot = strrchr(entry->d_name, '.');
    return dot && strcasecmp(dot, suffix) == 0;
}

static int is_input(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && (has_suffix(entry, ".json") || has_suffix(entry, CAPTURE_SUFFIX));
}

/* Reports first: if a process left both, its capture is the one to drop as repeated. */
static int compare_entries(const struct dirent **a, const struct dirent **b)
{
    return has_suffix(*a, CAPTURE_SUFFIX) - has_suffix(*b, CAPTURE_SUFFIX) ?: versionsort(a, b);
}

static void visit_processes(struct visit *visit, const char *pid)
{
    struct target target;
    visit_waiting_files(visit);
    target_open(&target, pid);
    visit->failed += target_explain(&target);
    visit->progress.total += target.captures.count - 1;
    for (size_t i = 0; i < target.captures.count; i++) {
        char path[64], name[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", target.captures.items[i].fd);
        snprintf(name, sizeof name, "pid %d", target.captures.items[i].pid);
        visit_now(visit, inputs_read, path, name);
    }
    if (visit->sink->warned && target.captures.count)
        profile_warn(visit->sink->warned,
                     "a PID leaves out descendants that have ended; name their reports' folder instead");
    target_close(&target);
}

/* `others` counts the folder's captures that lie elsewhere. */
static void visit_folder(struct visit *visit, const char *path, size_t others)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_input, compare_entries);
    if (count < 0) {
        leave_out(visit, path, strerror(errno));
        return;
    }
    visit->progress.total += (size_t)count + others - 1;
    if (!count && !others)
        leave_out(visit, path,
                  "the folder holds no .json report and no .capture file. The capture of a process that was "
                  "killed is found only on its own host, by its user or root");
    for (int i = 0; i < count; i++) {
        char *file = memory_format("%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/", entries[i]->d_name);
        struct stat status;
        if (file && stat(file, &status) == 0 && !S_ISREG(status.st_mode))
            leave_out(visit, file, "not a regular file");
        else if (file)
            visit_later(visit, file);
        memory_free(file);
        free(entries[i]);
    }
    free(entries);
}

static void visit_path(struct visit *visit, const char *path)
{
    if (target_is_pid(path)) {
        visit_processes(visit, path);
        return;
    }
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (strcmp(path, "-") == 0 || (exists && !S_ISDIR(status.st_mode))) {
        visit_later(visit, path);
        return;
    }
    /* Before the folder is listed, so that a process which ends meanwhile is in one or the other. */
    left_captures left;
    left_captures_gather(&left, path);
    size_t elsewhere = 0;
    ARRAY_EACH(capture, left)
        elsewhere += !capture->was_moved;
    if (exists)
        visit_folder(visit, path, elsewhere);
    else if (!left.count)
        visit_later(visit, path);
    ARRAY_EACH(capture, left) {
        if (!exists || !capture->was_moved)
            visit_left_capture(visit, capture);
    }
    left_captures_free(&left);
}

static unsigned finish_visit(struct visit *visit)
{
    visit_waiting_files(visit);
    progress_erase(&visit->progress);
    return visit->failed;
}

unsigned inputs_visit(const struct inputs_sink *sink, const char *path)
{
    struct visit visit = {.sink = sink, .progress.total = 1};
    visit_path(&visit, path);
    return finish_visit(&visit);
}

static enum merge_result add_to_merge(void *merge, struct profile *profile)
{
    return merge_add(merge, profile);
}

static struct inputs_sink sink_into(struct merge *merge)
{
    return (struct inputs_sink){add_to_merge, merge, &merge->sum, merge->sum.thins_timeline};
}

unsigned inputs_merge(struct merge *merge, char *const *paths, size_t count)
{
    const struct inputs_sink sink = sink_into(merge);
    struct visit visit = {.sink = &sink, .progress.total = count};
    for (size_t i = 0; i < count; i++)
        visit_path(&visit, paths[i]);
    return finish_visit(&visit);
}

unsigned inputs_merge_foreign(struct merge *merge, char *const *paths, size_t count)
{
    const struct inputs_sink sink = sink_into(merge);
    struct visit visit = {.sink = &sink, .progress.total = count};
    for (size_t i = 0; i < count; i++)
        visit_now(&visit, read_foreign, paths[i], paths[i]);
    return finish_visit(&visit);
}
