#include "abi.h"
#include "assembly.inc"

    .text
    .p2align 2
function abi_pop_and_resume_at_x17
    .cfi_def_cfa_offset ABI_TRAMPOLINE_FRAME
    ldp x16, x17, [sp], #ABI_TRAMPOLINE_FRAME
    .cfi_def_cfa_offset 0
    .globl abi_resume_at_x17
    .hidden abi_resume_at_x17
abi_resume_at_x17:
    br x17
end abi_pop_and_resume_at_x17

    .section .note.GNU-stack, "", %progbits
