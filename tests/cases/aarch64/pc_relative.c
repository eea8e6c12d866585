// what: The first instruction makes an address from its own, or loads a literal of each size.
// build: gcc -O2 $SRC/pc_relative.c -o pc_relative
// functions: t_*
// expect: t_near=100 t_page=100 t_word=100 t_signed=100 t_long=100 t_float=100 t_double=100 t_quad=100 t_prefetch=100
// exit: 0
#include "../check.h"

long value;

char *t_near(void);
long t_page(void), t_word(void), t_signed(void), t_long(void), t_quad(void), t_prefetch(long);
float t_float(void);
double t_double(void);
#define FUNCTION(name, code) ".text\n.p2align 4\n" ASM_BEGIN(name) code "\n" ASM_END(name)
#define LITERAL(data) "\n ret\n .p2align 4\n1: " data
/* clang-format off */
__asm__(FUNCTION(t_near, "adr x0, t_word + 3\n ret")
        FUNCTION(t_page, "adrp x9, value\n ldr x0, [x9, :lo12:value]\n ret")
        FUNCTION(t_word, "ldr w0, 1f" LITERAL(".word -2, 1"))
        FUNCTION(t_signed, "ldrsw x0, 1f" LITERAL(".word -2, 1"))
        FUNCTION(t_long, "ldr x0, 1f" LITERAL(".quad 0x123456789A"))
        FUNCTION(t_float, "ldr s0, 1f" LITERAL(".float 1.5"))
        FUNCTION(t_double, "ldr d0, 1f" LITERAL(".double 2.5"))
        FUNCTION(t_quad, "ldr q3, 1f\n mov x0, v3.d[1]" LITERAL(".quad 5, 6"))
        FUNCTION(t_prefetch, "prfm pldl1keep, 1f" LITERAL(".quad 7")));
/* clang-format on */

int main(void)
{
    for (long n = 0; n < 100; n++) {
        value = n;
        CHECK(t_near() == (char *)t_word + 3);
        CHECK(t_page() == n);
        CHECK(t_word() == 0xFFFFFFFE && t_signed() == -2 && t_long() == 0x123456789A);
        CHECK(t_float() == 1.5F && t_double() == 2.5 && t_quad() == 6);
        CHECK(t_prefetch(n) == n);
    }
    return ok();
}
