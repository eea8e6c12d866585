#include "cli/commands/stacks/thread_watch.h"

#include "cli/commands/stacks/system_calls.h"
#include "cli/live/proc_files.h"
#include "report/base/sys.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A thread that waits for a core counts as running, even in the middle of a call. So it is CPU time that must pass. */
enum { BUSY_NS = 2000000, PATIENCE_NS = 250000000, PATIENCE_WITH_TRANSFERS_NS = 2000000000, POLL_US = 100 };

static enum thread_state state_of(char letter)
{
    if (strchr("ZX", letter))
        return THREAD_ENDED;
    if (letter == 'T' || letter == 't')
        return THREAD_STOPPED;
    return letter == 'D' ? THREAD_IN_DEEP_SLEEP : THREAD_BLOCKED;
}

static char *read_part(int tid, const char *name)
{
    char part[64];
    snprintf(part, sizeof part, "task/%d/%s", tid, name);
    return proc_files_read(tid, part, NULL);
}

static uint64_t cpu_ns_of(int tid)
{
    char *text = read_part(tid, "schedstat");
    uint64_t ns = text ? strtoull(text, NULL, 10) : sys_clock_ns(CLOCK_MONOTONIC);
    memory_free(text);
    return ns;
}

/* Returns whether the thread has blocked anew since the last time. Its state is good only if it is not running. */
static bool read_status(struct thread_watch *watch)
{
    char *status = read_part(watch->tid, "status");
    uint64_t blocks = proc_files_number(status, "voluntary_ctxt_switches", 10), before = watch->blocks;
    watch->state = state_of(*proc_files_field(status, "State"));
    watch->blocks = blocks;
    for (char *next = (char *)proc_files_field(status, "NSpid"); *next && *next != '\n';) {
        watch->own_tid = (int)strtol(next, &next, 10);
        next += strcspn(next, "\t\n");
    }
    memory_free(status);
    if (blocks != before)
        watch->cpu_ns = cpu_ns_of(watch->tid);
    return blocks != before;
}

void thread_watch_begin(struct thread_watch *watch, int tid)
{
    *watch = (struct thread_watch){.tid = tid, .own_tid = tid, .call = -1, .blocks = UINT64_MAX};
    char *name = read_part(tid, "comm");
    if (name && *name)
        snprintf(watch->name, sizeof watch->name, "%.*s", (int)strlen(name) - 1, name);
    memory_free(name);
    read_status(watch);
}

/* The file has "running"; or the call's number, its arguments unless that is -1, the stack pointer and the address.
 * Returns 0, -EBUSY for the first, or another negative errno. */
static int read_resting_place(struct thread_watch *watch, struct thread_registers *registers)
{
    char *text = read_part(watch->tid, "syscall"), *next;
    if (!text)
        return errno == ENOENT ? -ESRCH : -errno;
    watch->call = strtol(text, &next, 10);
    bool is_running = next == text;
    for (size_t i = 0; i < THREAD_CALL_ARGUMENTS; i++)
        watch->arguments[i] = watch->call < 0 ? 0 : strtoull(next, &next, 16);
    *registers = (struct thread_registers){.known = 1U << machine_facts.stack_pointer};
    registers->values[machine_facts.stack_pointer] = strtoull(next, &next, 16);
    /* Inside the instruction that made the call, which may be the last that has unwind rules. */
    registers->address = strtoull(next, &next, 16) - (watch->call >= 0);
    memory_free(text);
    return is_running ? -EBUSY : 0;
}

static bool has_held_still(const struct thread_watch *watch)
{
    struct thread_watch again = *watch;
    struct thread_registers registers;
    return read_resting_place(&again, &registers) == 0 && !read_status(&again);
}

/* If that is refused, what has been read stands. */
static void complete_by_stopping(const struct thread_watch *watch, thread_reader *read, void *context)
{
    if (watch->state != THREAD_IN_DEEP_SLEEP && !(system_calls_find(watch->call).traits & SYSTEM_CALL_ENDS_SHORT))
        thread_stop_and_read(watch->tid, read, context);
}

static int read_running(struct thread_watch *watch, bool may_stop, thread_reader *read, void *context)
{
    watch->state = THREAD_RUNNING;
    watch->call = -1;
    watch->has_moved = false;
    return may_stop ? thread_stop_and_read(watch->tid, read, context) : -EBUSY;
}

int thread_watch_read(struct thread_watch *watch, bool may_stop, thread_reader *read, void *context)
{
    struct thread_watch last_read = {0};
    bool transfers = false;
    for (uint64_t start_ns = sys_clock_ns(CLOCK_MONOTONIC);
         sys_clock_ns(CLOCK_MONOTONIC) - start_ns < (transfers ? PATIENCE_WITH_TRANSFERS_NS : PATIENCE_NS);) {
        struct thread_registers registers;
        read_status(watch);
        int error = watch->state == THREAD_ENDED ? -ESRCH : read_resting_place(watch, &registers);
        if (error && error != -EBUSY)
            return error;
        if (!error) {
            bool is_complete = read(context, &registers);
            if (has_held_still(watch)) {
                if (!is_complete && may_stop)
                    complete_by_stopping(watch, read, context);
                return 0;
            }
            last_read = *watch;
            transfers |= (system_calls_find(watch->call).traits & SYSTEM_CALL_ENDS_SHORT) != 0;
        } else if (!transfers && cpu_ns_of(watch->tid) - watch->cpu_ns >= BUSY_NS && !read_status(watch)) {
            break;
        } else {
            usleep(POLL_US);
        }
    }
    if (!last_read.tid || (may_stop && !transfers))
        return read_running(watch, may_stop, read, context);
    *watch = last_read;
    watch->has_moved = true;
    return 0;
}
