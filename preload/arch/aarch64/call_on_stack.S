#include "assembly.inc"

/* With `stp` or `ldp`. */
.macro move_vectors instruction, first, second, rest:vararg
    \instruction q\first, q\second, [sp, #16 * \first]
    .ifnb \rest
    move_vectors \instruction, \rest
    .endif
.endm

#define VECTORS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
#define VECTORS_SIZE 512
#define FRAME 48
#define CONTROL_AND_STATUS 16
#define IS_SCALABLE 32

    .arch armv8.2-a+sve
    .text
    .p2align 2
function machine_call_on_stack
    open_frame FRAME
    mov sp, x2
    mrs x2, fpcr
    mrs x3, fpsr
    stp x2, x3, [x29, #CONTROL_AND_STATUS]
    cbz x2, 1f
    msr fpcr, xzr
    /* The work may set the flag. */
1:  adrp x2, cpu_keeps_scalable_vectors
    ldrb w2, [x2, :lo12:cpu_keeps_scalable_vectors]
    str x2, [x29, #IS_SCALABLE]
    cbz x2, 2f
    push_scalable_registers
    b 3f
2:  sub sp, sp, #VECTORS_SIZE
    move_vectors stp, VECTORS
3:  mov x2, x0
    mov x0, x1
    blr x2
    ldr x2, [x29, #IS_SCALABLE]
    cbz x2, 4f
    pop_scalable_registers
    b 5f
4:  move_vectors ldp, VECTORS
5:  ldp x2, x3, [x29, #CONTROL_AND_STATUS]
    msr fpcr, x2
    msr fpsr, x3
    close_frame FRAME
    ret
end machine_call_on_stack

    .section .note.GNU-stack, "", %progbits
