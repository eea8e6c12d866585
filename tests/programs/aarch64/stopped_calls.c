/* Stops a child in a system call, and checks what is made of that call. The number is 1 if it began before the look. */
#include "../support.h"

#include "cli/live/aarch64/stopped_call.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { DESCRIPTOR = 77, LARGE = 4 << 20 };

static void wait_for_events(void)
{
    struct epoll_event event;
    dup2(epoll_create1(0), DESCRIPTOR);
    epoll_wait(DESCRIPTOR, &event, 1, -1);
}

static void overfill_pipe(void)
{
    int ends[2];
    CHECK(!pipe(ends) && dup2(ends[1], DESCRIPTOR) == DESCRIPTOR);
    CHECK(write(DESCRIPTOR, calloc(1, LARGE), LARGE) > 0);
}

static void check_stop_in(void (*block)(void), long number, bool is_seen)
{
    struct user_regs_struct registers;
    struct stopped_call call = {.number = -1};
    int child = fork();
    if (!child) {
        block();
        _exit(0);
    }
    for (; call.number != number; usleep(1000))
        stopped_call_look(child, &registers, &call);
    if (!is_seen)
        call = (struct stopped_call){.number = -1};
    CHECK(!ptrace(PTRACE_SEIZE, child, NULL, PTRACE_O_EXITKILL) && !ptrace(PTRACE_INTERRUPT, child, NULL, NULL));
    CHECK(waitpid(child, NULL, __WALL) == child && stopped_call_get(child, &registers, &call));
    CHECK(is_seen ? call.phase == CALL_BEHIND && call.number == number : call.phase == CALL_NONE);
    CHECK(!is_seen || call.first_argument == DESCRIPTOR);
}

static void failed_wait(long is_seen)
{
    check_stop_in(wait_for_events, SYS_epoll_pwait, is_seen);
}

static void short_write(long is_seen)
{
    check_stop_in(overfill_pipe, SYS_write, is_seen);
}

MAIN(JOB(failed_wait), JOB(short_write))
