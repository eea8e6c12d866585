// what: Loops branch back to the very instruction that is patched, from near and far; and data looks like such a branch.
// build: gcc -O2 $SRC/loop_into_prologue.c -o loop_into_prologue
// functions: t_*
// expect: t_triangle=100 t_by_bit=100 t_from_afar=100 t_after_pad=100 t_signed=100 t_aligned=100 t_literal=100
// exit: 0
#include "../check.h"

long t_triangle(long, long), t_by_bit(long, long), t_from_afar(long, long), t_after_pad(long, long);
long t_signed(long, long), t_aligned(long, long);
unsigned t_literal(void);
#define FUNCTION(name, code) ".text\n.p2align 2\n" ASM_BEGIN(name) code "\n" ASM_END(name)
#define STEP "add x1, x1, x0\n subs x0, x0, #1\n"
#define RETURN "\n mov x0, x1\n ret"
#define SIGN "hint #25\n .cfi_window_save\n"
#define AUTHENTICATE "hint #29\n .cfi_window_save\n"
/* clang-format off */
__asm__(FUNCTION(t_triangle, "1:" STEP "b.ne 1b" RETURN)
        FUNCTION(t_by_bit, "1:" STEP "tbz x0, #63, 1b" RETURN)
        FUNCTION(t_from_afar, "1:" STEP "b 2f\n .fill 300000, 4, 0\n2: cbz x0, 3f\n b 1b\n3:" RETURN)
        FUNCTION(t_after_pad, "hint #34\n1:" STEP "cbnz x0, 1b" RETURN)
        FUNCTION(t_signed, "1:" SIGN "2:" STEP "tbnz x0, #0, 2b\n" AUTHENTICATE "cbnz x0, 1b" RETURN)
        FUNCTION(t_aligned, "nop\n nop\n nop\n1:" STEP "b.ne 1b" RETURN)
        FUNCTION(t_literal, "1: nop\n ldr w0, 2f\n ret\n2: b 1b"));
/* clang-format on */

int main(void)
{
    for (long n = 1; n <= 100; n++) {
        long sum = n * (n + 1) / 2;
        CHECK(t_triangle(n, 0) == sum);
        CHECK(t_by_bit(n, 0) == sum);
        CHECK(t_from_afar(n, 0) == sum);
        CHECK(t_after_pad(n, 0) == sum);
        CHECK(t_signed(n, 0) == sum);
        CHECK(t_aligned(n, 0) == sum);
        CHECK(t_literal() == 0x17FFFFFD);
    }
    return ok();
}
