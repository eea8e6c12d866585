#include "cli/attach/visit.h"

#include "cli/attach/admission.h"
#include "cli/attach/full_stop.h"
#include "cli/attach/library_copy.h"
#include "cli/common/command.h"
#include "cli/common/own_files.h"
#include "report/base/path.h"
#include "report/base/sys.h"
#include "report/format/attach_mailbox.h"
#include "report/settings/device_apis.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#define FIELD(visit, name) ((visit)->runtime.mailbox + offsetof(struct attach_mailbox, name))
#define TRYING_NS 5000000000ULL
#define WORK_LIMIT_NS 120000000000ULL

enum { POLL_NS = 100000, BETWEEN_TRIES_NS = 1000000, HOLD_LIMIT_NS = 1000000000, REASON_SIZE = PATH_MAX };

struct order {
    enum attach_order kind;
    enum attach_result result;
    enum full_stop_obstacle obstacle;
    int tid; /* of the thread that was borrowed last */
};

static void give_back(struct visit *visit, struct loan *loan)
{
    uint64_t away_ns = loan_give_back(loan);
    visit->longest_loan_ns = away_ns > visit->longest_loan_ns ? away_ns : visit->longest_loan_ns;
}

static const char *explain_error(int error)
{
    if (error == -ESRCH)
        return "it has ended, or executed another program";
    if (error == -EPERM)
        return "its threads cannot be traced. Detach any debugger, and allow ptrace in the container's seccomp profile";
    if (error == -EBUSY)
        return "libprof is still busy in it, or it was forked while libprof was. Try again later";
    return "no thread came to a safe point within 5 s: each stayed inside libc, the loader, an allocator or a signal "
           "handler, or waited for a lock. Try again, or see what they do with `libprof stacks`";
}

static void read_text(const struct subject *subject, uint64_t address, char text[REASON_SIZE])
{
    ssize_t length = address ? pread(subject->memory, text, REASON_SIZE - 1, (off_t)address) : 0;
    text[length > 0 ? length : 0] = '\0';
}

/* Returns 0, with dlerror's text if it failed; or a negative errno. */
static int call_dlopen(struct visit *visit, const char *folder, char failure[REASON_SIZE])
{
    char path[PATH_MAX];
    struct loan loan;
    uint64_t handle, text = 0, end_ns = sys_clock_ns(CLOCK_MONOTONIC) + TRYING_NS;
    int error = path_format(path, "%s" ATTACH_PATH_MARK OWN_LIBRARY, folder) ?: -EAGAIN;
    while (error == -EAGAIN && sys_clock_ns(CLOCK_MONOTONIC) < end_ns) {
        if ((error = loan_begin(&loan, &visit->subject, &visit->runtime, (struct safe_point_wish){0}, path, end_ns)))
            return error;
        /* Libraries that are opened later must find __gmon_start__ in it. */
        error = loan_call(&loan, visit->runtime.dlopen, loan.way.text, RTLD_NOW | RTLD_GLOBAL, &handle);
        if (!error && !handle)
            error = loan_call(&loan, visit->runtime.dlerror, 0, 0, &text);
        read_text(&visit->subject, text, failure);
        if (!error || error == -EAGAIN)
            give_back(visit, &loan);
        else
            loan_leave(&loan);
    }
    subject_read_regions(&visit->subject);
    return error;
}

/* False after saying why not. */
static bool load_library(struct visit *visit, const char *own, struct library_copy *copy)
{
    struct subject *subject = &visit->subject;
    char folder[PATH_MAX], failure[REASON_SIZE] = "";
    snprintf(folder, sizeof folder, "%.*s", (int)(basename(own) - own - 1), own);
    int error = library_copy_is_needed(subject, own) ? 0 : call_dlopen(visit, folder, failure);
    while (!error && !subject_find_object(subject, OWN_LIBRARY) && library_copy_make_next(copy, subject))
        error = call_dlopen(visit, copy->path, failure);
    if (error)
        return admission_refuse(subject, "%s", explain_error(error));
    if (!runtime_find_library(&visit->runtime, subject, own))
        return false;
    return visit->runtime.entry ||
           admission_refuse(subject,
                            "it cannot load the library, nor a copy in its /tmp, /var/tmp or /dev/shm%s%s. "
                            "Start it with `libprof run`",
                            *failure ? ": " : "", failure);
}

static uint64_t read_progress(const struct visit *visit)
{
    uint64_t progress = 0;
    subject_read(&visit->subject, FIELD(visit, progress), &progress, sizeof progress);
    return progress;
}

static bool is_loaded(const char *library, const void *subject)
{
    return subject_find_object(subject, library) != NULL;
}

/* A command that was killed may have left a thread in the library. */
static bool wait_until_idle(const struct visit *visit, uint64_t end_ns)
{
    while (read_progress(visit) && sys_clock_ns(CLOCK_MONOTONIC) < end_ns)
        tracee_idle(BETWEEN_TRIES_NS);
    return !read_progress(visit);
}

/* Returns 0 with the thread held and the order done, or a negative errno. */
static int follow(struct visit *visit, struct loan *loan, uint32_t ticket, struct order *order)
{
    const uint64_t wants_pause = attach_progress(ticket, ATTACH_WANTS_PAUSE),
                   done = attach_progress(ticket, ATTACH_DONE);
    bool has_paused = false;
    for (uint64_t waited_ns = 0; waited_ns < WORK_LIMIT_NS;
         waited_ns = sys_clock_ns(CLOCK_MONOTONIC) - loan->start_ns) {
        if (tracee_poll(&loan->thread) == TRACEE_GONE)
            return -ESRCH;
        uint64_t progress = read_progress(visit);
        if (progress == done)
            return tracee_hold(&loan->thread, HOLD_LIMIT_NS) && read_progress(visit) == done ? 0 : -EBUSY;
        if (progress >> 32 != ticket && waited_ns > TRYING_NS)
            break;
        if (progress == wants_pause && !has_paused) {
            has_paused = true;
            order->obstacle = full_stop_serve(loan, visit->runtime.mailbox, progress, &visit->longest_stop_ns);
        }
        tracee_idle(POLL_NS);
    }
    return -EBUSY;
}

static int give_order_once(struct visit *visit, struct order *order, uint64_t end_ns)
{
    struct subject *subject = &visit->subject;
    const uint32_t ticket = (uint32_t)sys_clock_ns(CLOCK_MONOTONIC) | 1, kind = order->kind;
    const uint64_t idle = 0;
    uint32_t result = ATTACH_TRY_AGAIN;
    struct loan loan;
    if (!wait_until_idle(visit, end_ns))
        return -EBUSY;
    if (!subject_write(subject, FIELD(visit, ticket), &ticket, sizeof ticket) ||
        !subject_write(subject, FIELD(visit, order), &kind, sizeof kind))
        return -ESRCH;
    /* A driver's profiling library may do anything. */
    bool has_driver = device_apis_any_driver(is_loaded, subject);
    const struct safe_point_wish wish = {kind == ATTACH_END_TICKS || (kind == ATTACH_STOP && !has_driver), order->tid};
    int error = loan_begin(&loan, subject, &visit->runtime, wish, "", end_ns);
    if (error)
        return error;
    order->tid = loan.thread.tid;
    loan.may_have_slept = has_driver;
    error = loan_start_call(&loan, visit->runtime.entry, ticket) ? follow(visit, &loan, ticket, order) : -ESRCH;
    if (error) {
        loan_leave(&loan);
        return error;
    }
    subject_read(subject, FIELD(visit, result), &result, sizeof result);
    subject_write(subject, FIELD(visit, progress), &idle, sizeof idle);
    give_back(visit, &loan);
    order->result = result;
    return 0;
}

static bool wait_for_transfers(const struct visit *visit, uint64_t end_ns)
{
    while (full_stop_meets_transfer(&visit->subject)) {
        if (sys_clock_ns(CLOCK_MONOTONIC) >= end_ns)
            return false;
        tracee_idle(BETWEEN_TRIES_NS);
    }
    return true;
}

/* Returns NULL once the library has decided, or else why it could not. */
static const char *give_order(struct visit *visit, struct order *order)
{
    uint64_t end_ns = sys_clock_ns(CLOCK_MONOTONIC) + TRYING_NS;
    for (;;) {
        /* A stop ends the recording even if it must leave the patches. */
        if (order->kind != ATTACH_END_TICKS && !wait_for_transfers(visit, end_ns) && order->kind == ATTACH_START)
            return full_stop_explain(OBSTACLE_TRANSFER);
        int error = give_order_once(visit, order, end_ns);
        if (error)
            return explain_error(error);
        if (order->result != ATTACH_TRY_AGAIN && order->result != ATTACH_NO_PAUSE)
            return NULL;
        if (order->obstacle == OBSTACLE_UNWRITABLE || sys_clock_ns(CLOCK_MONOTONIC) >= end_ns)
            return order->result == ATTACH_NO_PAUSE ? full_stop_explain(order->obstacle) : explain_error(-ETIMEDOUT);
        tracee_idle(BETWEEN_TRIES_NS);
    }
}

static bool read_flag(const struct visit *visit, uint64_t address)
{
    uint8_t flag = 0;
    subject_read(&visit->subject, address, &flag, sizeof flag);
    return flag;
}

static const char *end_ticks(struct visit *visit)
{
    return read_flag(visit, FIELD(visit, has_ticks)) ? give_order(visit, &(struct order){.kind = ATTACH_END_TICKS})
                                                     : NULL;
}

static bool start_recording(struct visit *visit, const char *settings, size_t size)
{
    struct subject *subject = &visit->subject;
    char folder[PATH_MAX] = "/";
    if (!getcwd(folder, sizeof folder))
        snprintf(folder, sizeof folder, "/");
    if (!read_flag(visit, FIELD(visit, is_claimed)))
        return admission_refuse(subject,
                                "it has loaded libprof by itself. Read it with `libprof top` or `libprof report`");
    if (!wait_until_idle(visit, sys_clock_ns(CLOCK_MONOTONIC) + TRYING_NS))
        return admission_refuse(subject, "%s", explain_error(-EBUSY));
    subject_write(subject, FIELD(visit, folder), folder, strlen(folder) + 1);
    subject_write(subject, FIELD(visit, settings), settings, size);
    struct order order = {.kind = ATTACH_START};
    const char *failure = end_ticks(visit) ?: give_order(visit, &order);
    if (!failure && order.result == ATTACH_LEFT_OVER)
        failure = give_order(visit, &(struct order){.kind = ATTACH_STOP}) ?: give_order(visit, &order);
    if (failure)
        return admission_refuse(subject, "%s", failure);
    read_text(subject, FIELD(visit, text), visit->capture);
    return order.result == ATTACH_SUCCEEDED || admission_refuse(subject, "%s", visit->capture);
}

bool visit_start(struct visit *visit, const char *settings, size_t size)
{
    char own[PATH_MAX];
    struct library_copy copy = {0};
    if (!own_files_find(OWN_LIBRARY, own) || !runtime_find(&visit->runtime, &visit->subject) ||
        !runtime_find_library(&visit->runtime, &visit->subject, own))
        return false;
    if (!wait_for_transfers(visit, sys_clock_ns(CLOCK_MONOTONIC) + TRYING_NS))
        return admission_refuse(&visit->subject, "%s", full_stop_explain(OBSTACLE_TRANSFER));
    bool has_started =
        (visit->runtime.entry || load_library(visit, own, &copy)) && start_recording(visit, settings, size);
    library_copy_remove(&copy);
    return has_started;
}

bool visit_stop(struct visit *visit)
{
    struct order order = {.kind = ATTACH_STOP};
    char refusal[REASON_SIZE];
    if (subject_is_gone(&visit->subject))
        return true;
    const char *failure = admission_has_new_filter(&visit->subject)
                              ? "it has installed a seccomp filter, which could kill it for a system call of libprof's"
                              : end_ticks(visit) ?: give_order(visit, &order);
    if (!failure && order.result == ATTACH_REFUSED) {
        read_text(&visit->subject, FIELD(visit, text), refusal);
        failure = refusal;
    }
    if (!failure || subject_is_gone(&visit->subject))
        return true;
    command_say("the functions of %d stay wrapped for now, because %s", visit->subject.pid, failure);
    return false;
}
