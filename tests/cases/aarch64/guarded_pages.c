// what: A library whose pages check the targets of indirect calls keeps that check, and its landing pads.
// build: gcc -O2 $SRC/guarded_pages.lib.c -o libguarded.so -shared -fPIC -nostartfiles -mbranch-protection=standard && gcc -O2 $SRC/guarded_pages.c -o guarded_pages -L. -lguarded -Wl,-rpath,'$ORIGIN'
// functions: t_*
// expect: t_leaf=100 t_signing=100
// exit: 0
#include "../check.h"
#include <signal.h>

long t_leaf(long n), t_signing(long (*callee)(long), long n);

static void on_refused_call(int number)
{
    (void)number;
    exit(ok());
}

int main(void)
{
    for (long n = 0; n < 100; n++)
        CHECK(t_signing(t_leaf, n) == mix(n) + 1);
    signal(SIGILL, on_refused_call);
    long (*volatile past_pad)(long) = (long (*)(long))((char *)t_leaf + 8);
    past_pad(0);
    return 1;
}
