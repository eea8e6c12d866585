#include "cli/live/aarch64/stopped_call.h"

#include "instructions.h"
#include "report/base/sys.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum { NUMBER_REGISTER = 8, SEARCHED_FOR_SIGNAL_FRAME = 16384 };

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

/* /proc shows it for as long as the kernel takes the thread to be in a call. */
static bool read_first_argument(int tid, uint64_t *argument)
{
    char path[64], text[256], *rest;
    snprintf(path, sizeof path, "/proc/%d/task/%d/syscall", tid, tid);
    if (sys_read_text(path, text, sizeof text) <= 0 || strtol(text, &rest, 10) < 0 || rest == text)
        return false;
    *argument = strtoull(rest, NULL, 16);
    return true;
}

static bool recall_first_argument(int tid, uint64_t *argument)
{
    bool is_read = stopped_call_set_number(tid, SYS_getpid) && read_first_argument(tid, argument);
    return stopped_call_set_number(tid, -1) && is_read;
}

/* The return from a signal's handler is a call too, and leaves the thread behind the one that the signal interrupted.
 * Its frame, with the same registers, then lies just below the stack. */
static bool has_returned_from_signal(int tid, const struct user_regs_struct *registers)
{
    char below[SEARCHED_FOR_SIGNAL_FRAME];
    for (size_t size = sizeof below; size >= sizeof(ucontext_t); size -= size / 4) {
        struct iovec copy = {below, size}, original = {(void *)(registers->sp - size), size};
        if (process_vm_readv(tid, &copy, 1, &original, 1, 0) == (ssize_t)size)
            return memmem(below, size, registers, offsetof(struct user_regs_struct, pstate)) != NULL;
    }
    return false;
}

bool stopped_call_get(int tid, struct user_regs_struct *registers, struct stopped_call *call)
{
    int number;
    if (!transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, registers, sizeof *registers) ||
        !transfer(PTRACE_GETREGSET, tid, NT_ARM_SYSTEM_CALL, &number, sizeof number))
        return false;
    uint64_t latest;
    *call =
        (struct stopped_call){.number = (long)registers->regs[NUMBER_REGISTER], .first_argument = registers->regs[0]};
    if (number >= 0) {
        call->phase = CALL_INSIDE;
        call->number = number;
        read_first_argument(tid, &call->first_argument);
    } else if (is_system_call_at(tid, registers->pc)) {
        call->phase = CALL_AHEAD;
        call->was_interrupted = recall_first_argument(tid, &latest) && latest == call->first_argument;
    } else if (is_system_call_at(tid, registers->pc - INSTRUCTION_SIZE) && !has_returned_from_signal(tid, registers) &&
               recall_first_argument(tid, &call->first_argument)) {
        call->phase = CALL_BEHIND;
    } else {
        call->number = -1;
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
