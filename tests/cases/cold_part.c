// what: The glob also matches t_split.cold, which is reached by a jump with no return address on top of the stack.
// build: gcc -O2 $SRC/cold_part.c -o cold_part -freorder-blocks-and-partition && nm cold_part | grep -q t_split.cold
// only: gcc -O2, which alone splits off a cold part
// functions: t_*
// expect: t_split=100
// exit: 0
#include "check.h"

static int rare_calls;

__attribute__((cold, noipa)) static long rare(long n)
{
    rare_calls++;
    return -n;
}

TARGET long t_split(long n)
{
    volatile long locals[4] = {n, n, n, n};
    if (n % 10 == 0)
        locals[1] = rare(n) + rare(1) + locals[0];
    return locals[0] + locals[1];
}

int main(void)
{
    for (long n = 0; n < 100; n++)
        CHECK(t_split(n) == (n % 10 ? 2 * n : n - 1));
    CHECK(rare_calls == 20);
    return ok();
}
