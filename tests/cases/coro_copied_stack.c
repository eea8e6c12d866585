// what: Coroutines share one stack and copy it in and out, as greenlet's do, so their calls share return slots.
// build: gcc -O2 $SRC/coro_copied_stack.c -o coro_copied_stack
// functions: t_*
// expect: t_yield=300 t_left=100 t_right=200
// exit: 0
#include "check.h"
#include <ucontext.h>

static ucontext_t host, contexts[3];
static char shared[32768], saved[3][sizeof shared];
static int current, finished;

TARGET long t_yield(long n) { return swapcontext(&contexts[current], &host) + mix(n); }
TARGET long t_left(long n) { return t_yield(n) + 1; }
TARGET long t_right(long n) { return t_yield(n) + 2; }

static void body(void)
{
    for (long n = 0; n < 100; n++)
        CHECK(current ? t_right(n) == mix(n) + 2 : t_left(n) == mix(n) + 1);
    finished++;
}

int main(void)
{
    for (current = 0; current < 3; current++) {
        getcontext(&contexts[current]);
        contexts[current].uc_stack = (stack_t){.ss_sp = shared, .ss_size = sizeof shared};
        contexts[current].uc_link = &host;
        makecontext(&contexts[current], body, 0);
        memcpy(saved[current], shared, sizeof shared);
    }
    for (current = 0; finished < 3; current = (current + 1) % 3) {
        memcpy(shared, saved[current], sizeof shared);
        CHECK(!swapcontext(&host, &contexts[current]));
        memcpy(saved[current], shared, sizeof shared);
    }
    return ok();
}
