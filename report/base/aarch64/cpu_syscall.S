#include "assembly.inc"

    .arch armv8.2-a+sve
    .text
    .p2align 2
function cpu_syscall_keeping_vectors
    open_frame 16
    push_scalable_registers
    mov x8, x6
    svc #0
    pop_scalable_registers
    close_frame 16
    ret
end cpu_syscall_keeping_vectors

    .section .note.GNU-stack, "", %progbits
