/* What this processor's assembly files share. */
.macro function name
    .globl \name
    .hidden \name
    .type \name, %function
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro move_scalable_registers instruction
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    \instruction p\n, [sp, #\n, mul vl]
    .endr
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    \instruction z\n, [sp, #\n + 2, mul vl]
    .endr
.endm

/* SVE's 16 predicates take as much room as two of its 32 vectors, and one addvl can make room for 31. */
.macro push_scalable_registers
    addvl sp, sp, #-17
    addvl sp, sp, #-17
    move_scalable_registers str
.endm

.macro pop_scalable_registers
    move_scalable_registers ldr
    addvl sp, sp, #17
    addvl sp, sp, #17
.endm

.macro open_frame size
    stp x29, x30, [sp, #-\size]!
    .cfi_def_cfa_offset \size
    .cfi_offset x29, -\size
    .cfi_offset x30, 8 - \size
    mov x29, sp
    .cfi_def_cfa_register x29
.endm

.macro close_frame size
    mov sp, x29
    ldp x29, x30, [sp], #\size
    .cfi_restore x29
    .cfi_restore x30
    .cfi_def_cfa sp, 0
.endm
