// what: Handlers on an alternate stack above the thread's own call wrapped functions, one after an overflow.
// build: gcc -O2 $SRC/alternate_stack.c -o alternate_stack -pthread
// functions: t_*
// expect: t_in_handler=102 t_raise=100 t_overflow>=2
// exit: 0
#include "check.h"
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

static sigjmp_buf recovery;
static volatile long handled, never = -1;

TARGET long t_in_handler(long n) { return handled += mix(n) != 0; }
TARGET long t_raise(long n) { return raise(SIGUSR1) + mix(n); }

TARGET long t_overflow(long n)
{
    long result = n == never ? 0 : t_overflow(n + 1);
    KEEP(result);
    return result + 1;
}

static void on_signal(int number)
{
    t_in_handler(number);
    if (number == SIGSEGV)
        siglongjmp(recovery, 1);
}

static void *work(void *stack)
{
    CHECK(!sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = 65536}, NULL));
    if (!sigsetjmp(recovery, 1))
        t_overflow(0);
    if (!sigsetjmp(recovery, 1))
        t_overflow(0);
    for (long n = 0; n < 100; n++)
        CHECK(t_raise(n) == mix(n));
    return NULL;
}

int main(void)
{
    char stack[65536];
    pthread_t thread;
    pthread_attr_t attributes;
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    CHECK(!sigaction(SIGUSR1, &action, NULL) && !sigaction(SIGSEGV, &action, NULL));
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, 1 << 18));
    CHECK(!pthread_create(&thread, &attributes, work, stack) && !pthread_join(thread, NULL) && handled == 102);
    return ok();
}
