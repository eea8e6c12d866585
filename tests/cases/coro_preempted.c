// what: A timer's handler switches between user-level threads, at any point of a hook.
// build: gcc -O2 $SRC/coro_preempted.c -o coro_preempted
// functions: t_*
// expect: t_outer=800000 t_inner=1600000
// exit: 0
#include "check.h"
#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>

enum { THREADS = 4 };

static ucontext_t host, contexts[THREADS];
static char stacks[THREADS][65536];
static volatile int current, is_running, is_done[THREADS];

TARGET long t_inner(long n) { return mix(n); }
TARGET long t_outer(long n) { return t_inner(n) + t_inner(n + 1); }

static void on_timer(int number)
{
    if (number == SIGALRM && is_running) {
        is_running = 0;
        swapcontext(&contexts[current], &host);
        is_running = 1;
    }
}

static void body(void)
{
    is_running = 1;
    for (long n = 0; n < 200000; n++)
        CHECK(t_outer(n) == mix(n) + mix(n + 1));
    is_running = 0;
    is_done[current] = 1;
}

int main(void)
{
    for (int i = 0; i < THREADS; i++) {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof stacks[i]};
        contexts[i].uc_link = &host;
        makecontext(&contexts[i], body, 0);
    }
    signal(SIGALRM, on_timer);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (int idle = 0; idle < THREADS; current = (current + 1) % THREADS) {
        idle = is_done[current] ? idle + 1 : 0;
        CHECK(is_done[current] || !swapcontext(&host, &contexts[current]));
    }
    return ok();
}
