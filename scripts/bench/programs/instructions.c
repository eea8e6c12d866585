/* Prints how many instructions one round of a loop that calls `stepped` takes, by stepping through it in a child. Under
 * libprof, with that function wrapped, that is the count of a wrapped call. The smallest of many is taken, since some
 * calls do more. */
#include <elf.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WARM_UP_CALLS = 1000, COUNTED_CALLS = 20 };

long stepped(long value);
void between_calls(void);

__attribute__((noinline, weak)) long stepped(long value)
{
    return value * 100003 + 7001;
}

__attribute__((noinline, weak)) void between_calls(void)
{
    __asm__ volatile("");
}

static void call_for_ever(void)
{
    for (long call = 0;; call++) {
        if (call == WARM_UP_CALLS && ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            raise(SIGSTOP);
        else if (call == WARM_UP_CALLS)
            _exit(1);
        between_calls();
        stepped(call);
    }
}

#ifdef __aarch64__
#define ADDRESS pc
/* A step between an exclusive load and its store makes the store fail, so the store is made from here. */
static int step_by_hand(pid_t child, struct user_regs_struct *r)
{
    uint32_t code = (uint32_t)ptrace(PTRACE_PEEKTEXT, child, r->pc, NULL);
    if ((code & 0xFFE0FC00) != 0xC8007C00)
        return 0;
    ptrace(PTRACE_POKEDATA, child, r->regs[code >> 5 & 31], r->regs[code & 31]);
    r->regs[code >> 16 & 31] = 0;
    r->pc += sizeof code;
    return ptrace(PTRACE_SETREGSET, child, NT_PRSTATUS, &(struct iovec){r, sizeof *r}) == 0;
}
#else
#define ADDRESS rip
#define step_by_hand(child, registers) 0
#endif

int main(void)
{
    pid_t child = fork();
    if (child == 0)
        call_for_ever();
    int status;
    long least = -1, steps = 0, calls = 0;
    struct user_regs_struct registers;
    waitpid(child, &status, 0);
    while (calls <= COUNTED_CALLS && WIFSTOPPED(status) &&
           ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &(struct iovec){&registers, sizeof registers}) == 0) {
        if (registers.ADDRESS == (uintptr_t)between_calls) {
            least = calls++ && (least < 0 || steps < least) ? steps : least;
            steps = 0;
        }
        steps++;
        if (!step_by_hand(child, &registers) && ptrace(PTRACE_SINGLESTEP, child, NULL, NULL) == 0)
            waitpid(child, &status, 0);
    }
    kill(child, SIGKILL);
    printf("%ld\n", least);
    return least < 0;
}
