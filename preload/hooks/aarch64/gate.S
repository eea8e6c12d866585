#include "abi.h"
#include "assembly.inc"

#define FRAME (ABI_TRAMPOLINE_FRAME + ABI_GATE_FRAME)
#define RETURN_SLOT (FRAME - 8)
#define RESUME (FRAME - 16)

/* With `stp` or `ldp`. Callers built with -fipa-ra keep values in any register that the callee is known to leave alone. */
.macro move_registers instruction
    \instruction x0, x1, [sp]
    \instruction x2, x3, [sp, #16]
    \instruction x4, x5, [sp, #32]
    \instruction x6, x7, [sp, #48]
    \instruction x8, x9, [sp, #64]
    \instruction x10, x11, [sp, #80]
    \instruction x12, x13, [sp, #96]
    \instruction x14, x15, [sp, #112]
.endm

/* All but x16 and x17. Hand-written assembly passes values in the flags. */
.macro save_registers
    sub sp, sp, #ABI_GATE_FRAME
    .cfi_adjust_cfa_offset ABI_GATE_FRAME
    move_registers stp
    mrs x0, nzcv
    stp x18, x0, [sp, #128]
.endm

.macro restore_registers
    ldp x18, x0, [sp, #128]
    msr nzcv, x0
    move_registers ldp
    add sp, sp, #ABI_GATE_FRAME
    .cfi_adjust_cfa_offset -ABI_GATE_FRAME
.endm

    .text
    .p2align 6
/* Jumped to with a trampoline's frame on the stack, and the hook in x16. It leaves with that frame still there, and x16
 * at the instruction that pops it. This processor has no quick gate. */
    .globl gate_enter_quickly
    .hidden gate_enter_quickly
gate_enter_quickly:
function gate_enter
    .cfi_def_cfa_offset ABI_TRAMPOLINE_FRAME
    save_registers
    ldr x17, [x16] /* the hook's first member */
    stp x17, x30, [sp, #RESUME]
    .cfi_offset x30, -8
    mov x0, x16
    add x1, sp, #RETURN_SLOT
    bl gate_on_entry
    mov x17, x0
    ldp x16, x30, [sp, #RESUME]
    sub x16, x16, #4
    restore_registers
    cbz x17, 1f
    mov x30, x17
    br x30
1:  br x16
end gate_enter

function gate_call
    stp x16, x17, [sp, #-ABI_TRAMPOLINE_FRAME]!
    .cfi_def_cfa_offset ABI_TRAMPOLINE_FRAME
    mov x16, x0
    br x1
end gate_call

function gate_pop_for_empty_function
    .cfi_def_cfa_offset ABI_TRAMPOLINE_FRAME
    ldp x16, x17, [sp], #ABI_TRAMPOLINE_FRAME
end gate_pop_for_empty_function

function gate_empty_function
    ret
end gate_empty_function

/* Each stub is bound for good to one real return address, so returning needs no state for each call. Every call is
 * matched by a ret, which keeps the processor's return prediction right. x30 points into a stub whenever that runs.
 *
 * An unwinder gets through a stub in two steps, because the three in use tell frames apart differently. With S as the
 * caller's sp, a stub's frame has CFA = S+1 and sp = S+2, and returns to stub_caller_frame with the real return address
 * in x17. Return addresses are given as places, since libunwind cannot take them as values. */
#define JUMP 8
#define DISTANCE_TO_CALLER 12

#define DW_CFA_def_cfa_expression 0x0F
#define DW_CFA_expression 0x10
#define DW_CFA_val_expression 0x16
#define DW_OP_deref 0x06
#define DW_OP_const1s 0x09
#define DW_OP_const4u 0x0C
#define DW_OP_const8u 0x0E
#define DW_OP_dup 0x12
#define DW_OP_drop 0x13
#define DW_OP_and 0x1A
#define DW_OP_minus 0x1C
#define DW_OP_plus 0x22
#define DW_OP_plus_uconst 0x23
#define DW_OP_shl 0x24
#define DW_OP_shr 0x25
#define DW_OP_bra 0x28
#define DW_OP_eq 0x29
#define DW_OP_gt 0x2B
#define DW_OP_bregx 0x92
#define DW_OP_deref_size 0x94
#define LITERAL(number) (0x30 + (number))
#define X17 17
#define X30 30
#define SP 31
#define PC 32
#define VALUE_OF(register, offset) (0x70 + (register)), ((offset) & 0x7F)
#define AND_WITH(mask) DW_OP_const1s, ((mask) & 0xFF), DW_OP_and
#define STUB_OPENING 0x00, 0x02, 0x3F, 0xD6, 0x1E, 0x00, 0x00, 0x10
/* Where in the stub the frame is. That is x30, less its signature. LLVM's libunwind leaves x30 stale, and has a register
 * for the address, which libgcc lacks. It is known by its unsigned comparisons, or else by x30 being in no stub.
 * DW_OP_deref_size in the rule for a CFA would crash libdw. */
#define PLACE \
    VALUE_OF(X30, 0), LITERAL(16), DW_OP_shl, LITERAL(16), DW_OP_shr, \
        DW_OP_const1s, 0xFF, LITERAL(0), DW_OP_gt, DW_OP_bra, 18, 0, \
        DW_OP_dup, AND_WITH(-STUB_SIZE), DW_OP_deref, DW_OP_const8u, STUB_OPENING, DW_OP_eq, DW_OP_bra, 4, 0, \
        DW_OP_drop, DW_OP_bregx, PC, 0
#define PLACE_SIZE 35
/* S plus `offset`. At the stub's start the trampoline's frame is still on the stack. 9 more bytes. */
#define S_PLUS(offset) \
    PLACE, LITERAL(STUB_SIZE - 1), DW_OP_and, LITERAL(0), DW_OP_eq, LITERAL(5), DW_OP_shl, VALUE_OF(SP, offset), DW_OP_plus
/* The word at `offset` in the stub. 5 more bytes. */
#define IN_STUB(offset) PLACE, AND_WITH(-STUB_SIZE), DW_OP_plus_uconst, (offset)
/* From an address to where the distance that is stored there leads. 4 bytes. */
#define FOLLOW_DISTANCE DW_OP_dup, DW_OP_deref_size, 4, DW_OP_plus
/* From a forward jump to the word before where it leads. 14 bytes. */
#define FOLLOW_JUMP \
    DW_OP_dup, DW_OP_deref_size, 4, DW_OP_const4u, 0xFF, 0xFF, 0xFF, 0x03, DW_OP_and, LITERAL(2), DW_OP_shl, DW_OP_plus, \
        LITERAL(4), DW_OP_minus

    .p2align 6
function stub_pool
    .cfi_escape DW_CFA_def_cfa_expression, PLACE_SIZE + 9, S_PLUS(1)
    .cfi_escape DW_CFA_val_expression, SP, PLACE_SIZE + 9, S_PLUS(2)
    .cfi_escape DW_CFA_expression, X17, PLACE_SIZE + 9, IN_STUB(DISTANCE_TO_CALLER), FOLLOW_DISTANCE
    .cfi_escape DW_CFA_expression, X30, PLACE_SIZE + 23, IN_STUB(JUMP), FOLLOW_JUMP, FOLLOW_DISTANCE
    .set index, 0
    .rept STUB_COUNT
    blr x16
    adr x30, . /* swapcontext returns through another register */
    b .Lgate_exit
    .word stub_callers + 8 * index - .
    .set index, index + 1
    .endr
end stub_pool

/* Never executed. Its frame has CFA = S+2 (S under libunwind, which takes sp for the CFA) and sp = S. */
function stub_caller_frame
    .cfi_personality 0x1B, gate_personality
    .cfi_escape DW_CFA_def_cfa_expression, 5, VALUE_OF(SP, 0), AND_WITH(-2)
    .cfi_escape DW_CFA_val_expression, SP, 5, VALUE_OF(SP, 0), AND_WITH(-4)
    .cfi_register x30, x17
    brk #0
.Lframe_point:
    brk #0
end stub_caller_frame

/* The stubs' unwind rules find this word by the jump to the place after it. */
    .word .Laddress_of_frame_point - .
function gate_exit
.Lgate_exit:
    stp x16, x17, [sp, #-ABI_TRAMPOLINE_FRAME]!
    .cfi_def_cfa_offset ABI_TRAMPOLINE_FRAME
    save_registers
    add x0, x30, #DISTANCE_TO_CALLER - 4
    ldr w1, [x0]
    ldr x0, [x0, x1]
    str x0, [sp, #RETURN_SLOT]
    .cfi_offset x30, -8
    add x0, sp, #RETURN_SLOT
    bl gate_on_return
    ldr x30, [sp, #RETURN_SLOT]
    .cfi_restore x30
    restore_registers
    ldp x16, x17, [sp], #ABI_TRAMPOLINE_FRAME
    .cfi_def_cfa_offset 0
    ret
end gate_exit

    .section .data.rel.ro, "aw"
    .p2align 3
.Laddress_of_frame_point:
    .quad .Lframe_point

    .section .note.GNU-stack, "", %progbits
