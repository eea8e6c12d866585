// what: Registers that only some conventions use: Microsoft's, the static chain, the vector count, the carry flag.
// build: gcc -O2 $SRC/args_unusual.c -o args_unusual
// functions: t_*
// expect: t_microsoft=50 t_chain=50 t_varargs=50 t_carry=50
// exit: 0
#include "../check.h"
#include <stdarg.h>

TARGET __attribute__((ms_abi)) double t_microsoft(long a, double b, long c, double d, long e)
{
    return (double)(a + c * 3 + e * 5) + b * d;
}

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
__asm__(".text\n" ASM_BEGIN(t_chain) "lea (%r10,%r11,2), %rax\n add $1000, %rax\n ret\n" ASM_END(t_chain));
__asm__(ASM_BEGIN(call_chain) "mov %rdi, %r10\n mov %rdi, %r11\n call t_chain\n add %r11, %rax\n ret\n" ASM_END(
    call_chain));
__asm__(ASM_BEGIN(t_carry) "mov $0, %eax\n adc $0, %eax\n bt $1, %rdi\n ret\n" ASM_END(t_carry));
__asm__(ASM_BEGIN(call_carry) "bt $0, %rdi\n call t_carry\n adc %eax, %eax\n ret\n" ASM_END(call_carry));

int main(void)
{
    for (long n = 0; n < 50; n++) {
        CHECK(t_microsoft(n, 0.5, 2, 8, 3) == (double)n + 25);
        CHECK(t_varargs(3, 0.25, (double)n, 0.75) == (double)n + 1);
        CHECK(call_chain(n) == 4 * n + 1000);
        CHECK(call_carry(n) == (n & 1) * 2 + (n >> 1 & 1));
    }
    return ok();
}
