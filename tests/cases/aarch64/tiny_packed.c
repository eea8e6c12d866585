// what: Functions of one and two instructions lie back to back, and one runs on into the next.
// build: gcc -O2 $SRC/tiny_packed.c -o tiny_packed
// functions: t_*
// expect: t_empty=100 t_zero=100 t_twice=100 t_next=200
// exit: 0
#include "../check.h"

void t_empty(void);
int t_zero(void), t_twice(int), t_next(int), neighbour(int);
#define FUNCTION(name, code) ".text\n.p2align 2\n" ASM_BEGIN(name) code "\n" ASM_END(name)
/* clang-format off */
__asm__(FUNCTION(t_empty, "ret")
        FUNCTION(t_zero, "mov w0, #0\n ret")
        FUNCTION(t_twice, "add w0, w0, #1")
        FUNCTION(t_next, "add w0, w0, #1\n ret")
        FUNCTION(neighbour, "sub w0, w0, #1\n ret"));
/* clang-format on */

int main(void)
{
    for (int n = 0; n < 100; n++) {
        t_empty();
        CHECK(t_zero() == 0 && t_twice(n) == n + 2 && t_next(n) == n + 1 && neighbour(n) == n - 1);
    }
    return ok();
}
