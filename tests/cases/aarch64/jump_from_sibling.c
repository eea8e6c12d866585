// what: Another function jumps to the target's second instruction, as hand-written string routines do.
// build: gcc -O2 $SRC/jump_from_sibling.c -o jump_from_sibling
// functions: t_*
// expect: t_add=100 t_padded=100
// may_skip: t_padded
// exit: 0
#include "../check.h"

long t_add(long, long), add_negated(long, long), t_padded(long), padded_negated(long);
#define FUNCTION(name, code) ".text\n.p2align 2\n" ASM_BEGIN(name) code "\n" ASM_END(name)
/* clang-format off */
__asm__(FUNCTION(add_negated, "neg x2, x0\n b 1f")
        FUNCTION(t_add, "mov x2, x0\n1: add x0, x2, x1\n add x0, x0, #1000\n ret")
        FUNCTION(padded_negated, "neg x0, x0\n b 1f")
        FUNCTION(t_padded, "hint #34\n1: add x0, x0, #1000\n ret"));
/* clang-format on */

int main(void)
{
    for (long n = 0; n < 100; n++) {
        CHECK(t_add(n, 5) == 1005 + n && add_negated(n, 5) == 1005 - n);
        CHECK(t_padded(n) == 1000 + n && padded_negated(n) == 1000 - n);
    }
    return ok();
}
