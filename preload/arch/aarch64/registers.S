#include <sys/syscall.h>

/* Debuggers and unwinders know a signal frame by exactly these instructions. The nop keeps the address before them,
 * which they look up, out of any other function. */
    .text
    .p2align 2
    nop
    .globl registers_restore_from_signal
    .hidden registers_restore_from_signal
    .type registers_restore_from_signal, %function
registers_restore_from_signal:
    mov x8, #SYS_rt_sigreturn
    svc #0
    .size registers_restore_from_signal, . - registers_restore_from_signal

    .section .note.GNU-stack, "", %progbits
