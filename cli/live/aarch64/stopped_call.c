#include "cli/live/aarch64/stopped_call.h"

#include "instructions.h"
#include "report/base/sys.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum { NUMBER_REGISTER = 8, ARGUMENTS = 6, NAP_US = 20 };
enum { PATIENCE_NS = 100000, LONG_PATIENCE_NS = 200000000, BRIEF_RUN_NS = 5000000 };

static bool transfer(enum __ptrace_request request, int tid, long set, void *data, size_t size)
{
    return ptrace(request, tid, set, &(struct iovec){data, size}) == 0;
}

bool stopped_call_set_registers(int tid, const struct user_regs_struct *registers)
{
    return transfer(PTRACE_SETREGSET, tid, NT_PRSTATUS, (void *)registers, sizeof *registers);
}

bool stopped_call_set_number(int tid, int number)
{
    return transfer(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &number, sizeof number);
}

static bool is_system_call_at(int tid, uint64_t address)
{
    return (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, address, NULL) == INSTRUCTION_SYSTEM_CALL;
}

/* Returns false if the thread is running. */
static bool read_call(int tid, struct user_regs_struct *registers, struct stopped_call *call)
{
    char path[64], text[256] = "", *next;
    snprintf(path, sizeof path, "/proc/%d/task/%d/syscall", tid, tid);
    sys_read_text(path, text, sizeof text);
    *call = (struct stopped_call){.number = strtol(text, &next, 10)};
    if (next == text || call->number < 0) {
        call->number = -1;
        return *text != 'r';
    }
    for (unsigned i = 0; i < ARGUMENTS; i++)
        registers->regs[i] = strtoull(next, &next, 16);
    registers->sp = strtoull(next, &next, 16);
    registers->pc = strtoull(next, &next, 16);
    call->phase = CALL_INSIDE;
    call->first_argument = registers->regs[0];
    return true;
}

/* Zero if the file or the key is missing. */
static uint64_t read_number(int tid, const char *file, const char *key)
{
    char path[64], text[8192] = "";
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", tid, tid, file);
    sys_read_text(path, text, sizeof text);
    const char *found = strstr(text, key);
    return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

static uint64_t time_run_ns(int tid)
{
    return read_number(tid, "schedstat", "");
}

static struct call_watch begin_watch(int tid)
{
    uint64_t run_ns = time_run_ns(tid);
    bool blocks_often = run_ns / BRIEF_RUN_NS < read_number(tid, "status", "\nvoluntary_ctxt_switches:");
    return (struct call_watch){sys_clock_ns(CLOCK_MONOTONIC), blocks_often ? run_ns + BRIEF_RUN_NS : 0};
}

/* A stop harms only a call that would have blocked. A thread that runs may be in one, or just about to make it, so one
 * that blocks often is given time to do so. That is its own time, since it may be waiting for a processor. */
static bool has_patience(int tid, const struct call_watch *watch)
{
    uint64_t waited_ns = sys_clock_ns(CLOCK_MONOTONIC) - watch->start_ns;
    return waited_ns < PATIENCE_NS || (waited_ns < LONG_PATIENCE_NS && time_run_ns(tid) < watch->enough_run_ns);
}

bool stopped_call_look_once(int tid, struct user_regs_struct *registers, struct stopped_call *call,
                            struct call_watch *watch)
{
    bool may_wait = !watch->start_ns || has_patience(tid, watch);
    if (read_call(tid, registers, call) || !may_wait) {
        *watch = (struct call_watch){0};
        return true;
    }
    if (!watch->start_ns)
        *watch = begin_watch(tid);
    return false;
}

void stopped_call_look(int tid, struct user_regs_struct *registers, struct stopped_call *call)
{
    for (struct call_watch watch = {0}; !stopped_call_look_once(tid, registers, call, &watch);)
        usleep(NAP_US);
}

static bool is_same_call(const struct user_regs_struct *seen, const struct stopped_call *call,
                         const struct user_regs_struct *now, uint64_t after_call)
{
    return (call->phase == CALL_INSIDE || call->phase == CALL_BEHIND) && seen->pc == after_call &&
           seen->sp == now->sp && (uint64_t)call->number == now->regs[NUMBER_REGISTER] &&
           memcmp(seen->regs + 1, now->regs + 1, (ARGUMENTS - 1) * sizeof *now->regs) == 0;
}

bool stopped_call_get(int tid, struct user_regs_struct *registers, struct stopped_call *call)
{
    struct user_regs_struct seen = *registers;
    const struct stopped_call earlier = *call;
    int number;
    if (!transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, registers, sizeof *registers) ||
        !transfer(PTRACE_GETREGSET, tid, NT_ARM_SYSTEM_CALL, &number, sizeof number))
        return false;
    if (number >= 0) {
        read_call(tid, &seen, call);
    } else if (is_system_call_at(tid, registers->pc)) {
        bool was_seen = is_same_call(&seen, &earlier, registers, registers->pc + INSTRUCTION_SIZE);
        *call = (struct stopped_call){CALL_AHEAD, (long)registers->regs[NUMBER_REGISTER], registers->regs[0], was_seen};
    } else if (is_same_call(&seen, &earlier, registers, registers->pc)) {
        *call = (struct stopped_call){CALL_BEHIND, earlier.number, earlier.first_argument, false};
    } else {
        *call = (struct stopped_call){.phase = CALL_NONE, .number = -1};
    }
    return true;
}

void stopped_call_rewind(struct user_regs_struct *registers, struct stopped_call *call)
{
    if (call->phase != CALL_BEHIND)
        return;
    registers->pc -= INSTRUCTION_SIZE;
    registers->regs[0] = call->first_argument;
    call->phase = CALL_AHEAD;
}
