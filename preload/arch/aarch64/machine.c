#include "machine.h"

#include <setjmp.h>
#include <sys/auxv.h>

uintptr_t machine_known_page_size, machine_pointer_guard;

void machine_init(void)
{
    machine_known_page_size = getauxval(AT_PAGESZ);
}

/* The guard itself is private to glibc, but shows in what setjmp makes of a known stack pointer. */
void machine_learn_pointer_guard(void)
{
    jmp_buf buffer;
    uintptr_t stack_pointer;
    _setjmp(buffer);
    __asm__ volatile("mov %0, sp" : "=r"(stack_pointer));
    machine_pointer_guard ^= machine_jump_target((const uintptr_t *)buffer) ^ stack_pointer;
}
