// what: Functions that begin like a prologue are re-entered from 9000 bytes on, or through a jump table.
// build: gcc -O2 $SRC/loop_from_afar.c -o loop_from_afar
// functions: t_*
// expect: t_to_entry=100 t_to_second=100 t_short=100 t_by_table=100 t_from_sibling=100
// may_skip: t_by_table t_from_sibling
// exit: 0
#include "../check.h"

long t_to_entry(long, long), t_to_second(long, long), t_short(long, long), t_by_table(long, long);
long t_from_sibling(long, long), sibling(long, long);
#define FUNCTION(name, code) ".p2align 4\n" ASM_BEGIN(name) code "\n" ASM_END(name)
#define FRAME "push %rbp\n sub $8,%rsp\n add %rdi,%rsi\n add $8,%rsp\n pop %rbp\n"
#define FAR ".fill 9000,1,0x90\n"
#define RETURN "mov %rsi,%rax\n ret\n" FAR
/* clang-format off */
__asm__(".text\n" FUNCTION(t_to_entry, "1:" FRAME FAR "dec %rdi\n jnz 1b\n" RETURN)
        FUNCTION(t_to_second, "push %rbx\n1:" FRAME FAR "dec %rdi\n jnz 1b\n pop %rbx\n" RETURN)
        FUNCTION(t_short, "push %rbx\n1:" FRAME "dec %rdi\n jnz 1b\n pop %rbx\n" RETURN)
        FUNCTION(t_by_table, "xor %eax,%eax\n1: add %rdi,%rsi\n dec %rdi\n jz 2f\n lea 3f(%rip),%rdx\n"
                             "movslq (%rdx),%rax\n add %rdx,%rax\n jmp *%rax\n2:" RETURN
                             ".section .rodata\n.p2align 2\n3: .long 1b-3b\n.text")
        FUNCTION(t_from_sibling, "push %rbx\n4:" FRAME "pop %rbx\n" RETURN)
        FUNCTION(sibling, "push %rbx\n neg %rdi\n jmp 4b\n" FAR));
/* clang-format on */

int main(void)
{
    for (long n = 1; n <= 100; n++) {
        long sum = n * (n + 1) / 2;
        CHECK(t_to_entry(n, 0) == sum && t_to_second(n, 0) == sum && t_short(n, 0) == sum && t_by_table(n, 0) == sum);
        CHECK(t_from_sibling(n, 5) == 5 + n && sibling(n, 5) == 5 - n);
    }
    return ok();
}
