#include "preload/life/attempt.h"

#include "preload/process/this_thread.h"
#include "report/base/memory.h"
#include "report/base/sys.h"

#include <setjmp.h>
#include <signal.h>

/* Isolated code does not block this one. */
enum { TIME_IS_UP = SIGBUS, RETRY_NS = 1000000 };

static const int signals[] = {TIME_IS_UP, SIGSEGV, SIGABRT};
static sigjmp_buf way_out;
static long attempting_thread;

/* Another thread's fault is the program's own. It comes again after the return, to the program's handler. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    bool is_own = SYS(gettid) == __atomic_load_n(&attempting_thread, __ATOMIC_ACQUIRE);
    bool is_changing_capture = info->si_code == SI_TIMER && this_thread.lock_depth;
    if (is_own && !is_changing_capture)
        siglongjmp(way_out, 1);
    while (!is_own && __atomic_load_n(&attempting_thread, __ATOMIC_ACQUIRE))
        SYS(nanosleep, &(struct timespec){.tv_nsec = RETRY_NS}, NULL);
}

static bool run_against(int timer, void (*work)(void), struct timespec patience)
{
    volatile bool has_ended = false;
    struct itimerspec limit = {.it_interval.tv_nsec = RETRY_NS, .it_value = patience};
    if (sigsetjmp(way_out, true) == 0 && SYS(timer_settime, timer, 0, &limit, NULL) == 0) {
        work();
        has_ended = true;
    }
    SYS(timer_settime, timer, 0, &(struct itimerspec){0}, NULL);
    return has_ended;
}

bool attempt(void (*work)(void), struct timespec patience)
{
    struct sigevent alarm = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TIME_IS_UP};
    alarm._sigev_un._tid = (pid_t)SYS(gettid);
    int timer = -1;
    if (SYS(timer_create, CLOCK_MONOTONIC, &alarm, &timer) != 0)
        return false;
    __atomic_store_n(&attempting_thread, alarm._sigev_un._tid, __ATOMIC_RELEASE);
    struct sigaction own = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART},
                     programs[COUNT_OF(signals)];
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &own, &programs[i]);
    /* From glibc 2.41, abort passes over the handler of a blocked signal. */
    uint64_t aborting = 1ULL << (SIGABRT - 1);
    SYS(rt_sigprocmask, SIG_UNBLOCK, &aborting, NULL, sizeof aborting);
    bool has_ended = run_against(timer, work, patience);
    SYS(rt_sigprocmask, SIG_BLOCK, &aborting, NULL, sizeof aborting);
    SYS(timer_delete, timer);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &programs[i], NULL);
    __atomic_store_n(&attempting_thread, 0, __ATOMIC_RELEASE);
    return has_ended;
}
