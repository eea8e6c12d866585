// what: Registers that only some conventions use: the result's address, the static chain, x16 and x17, the flags.
// build: gcc -O2 $SRC/args_unusual.c -o args_unusual
// functions: t_*
// expect: t_large=50 t_chain=50 t_varargs=50 t_carry=50
// exit: 0
#include "../check.h"
#include <stdarg.h>

struct large {
    long parts[4];
};

TARGET struct large t_large(long n) { return (struct large){{n, 2 * n, 3 * n, 4 * n}}; }

TARGET double t_varargs(int count, ...)
{
    va_list arguments;
    double sum = 0;
    va_start(arguments, count);
    while (count-- > 0)
        sum += va_arg(arguments, double);
    va_end(arguments);
    return sum;
}

long call_chain(long n), call_carry(long n);
#define FUNCTION(name, code) ".text\n.p2align 2\n" ASM_BEGIN(name) code "\n" ASM_END(name)
#define CALL(name) \
    "str x30, [sp, #-16]!\n .cfi_def_cfa_offset 16\n .cfi_offset x30, -16\n bl " #name "\n" \
    "ldr x30, [sp], #16\n .cfi_restore x30\n .cfi_def_cfa_offset 0\n"
/* clang-format off */
__asm__(FUNCTION(t_chain, "add x0, x18, x16\n add x0, x0, x17\n add x0, x0, #1000\n ret")
        FUNCTION(call_chain, "mov x15, x0\n mov x16, x0\n mov x17, x0\n mov x18, x0\n" CALL(t_chain)
                             "add x0, x0, x15\n add x0, x0, x16\n add x0, x0, x17\n add x0, x0, x18\n ret")
        FUNCTION(t_carry, "cset x0, ne\n tst x1, #2\n ret")
        FUNCTION(call_carry, "mov x1, x0\n tst x0, #1\n" CALL(t_carry) "lsl x0, x0, #1\n cinc x0, x0, ne\n ret"));
/* clang-format on */

int main(void)
{
    for (long n = 0; n < 50; n++) {
        CHECK(t_large(n).parts[3] == 4 * n);
        CHECK(t_varargs(3, 0.25, (double)n, 0.75) == (double)n + 1);
        CHECK(call_chain(n) == 7 * n + 1000);
        CHECK(call_carry(n) == (n & 1) * 2 + (n >> 1 & 1));
    }
    return ok();
}
