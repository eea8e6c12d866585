// what: A timer's handler jumps out of whatever it interrupts, hooks included. Later calls still count.
// build: gcc -O2 $SRC/signal_jumps_out.c -o signal_jumps_out
// functions: t_*
// expect: t_after=1000 t_inner>=1
// exit: 0
#include "check.h"
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

static sigjmp_buf again;
static volatile int jumps;

TARGET long t_inner(long n) { return mix(n); }
TARGET long t_outer(long n) { return t_inner(n) + t_inner(n + 1); }
TARGET long t_after(long n) { return mix(n); }

static void on_timer(int number) { siglongjmp(again, number); }

int main(void)
{
    signal(SIGALRM, on_timer);
    if (sigsetjmp(again, 1))
        jumps++;
    else
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 5000}}, NULL);
    for (long n = 0; jumps < 3000; n++)
        CHECK(t_outer(n) == mix(n) + mix(n + 1));
    signal(SIGALRM, SIG_IGN);
    for (long n = 0; n < 1000; n++)
        CHECK(t_after(n) == mix(n));
    return ok();
}
