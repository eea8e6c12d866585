/* What trampoline.c copies to the start of a trampoline under the overhead budget: it takes one from the function's
 * countdown and runs on into the function, or else leaves for the gate with every register and flag as it was.
 * The count changes in one instruction, so a signal handler's calls are never lost. */
.macro place name
    .globl \name
    .hidden \name
\name:
.endm

.macro restore_flags
    add $0x7F, %al
    sahf
    pop %rax
.endm

    .section .rodata
place counting_start
1:  restore_flags
2:  pop %rcx
place counting_way_to_gate
    .fill 12, 1, 0xCC
place counting_way_in
    push %rcx
    mov %fs:0x7FFFFFFF, %rcx /* this_thread.countdowns */
place counting_after_thread_offset
    jrcxz 2b
    mov 0x7FFFFFFF(%rcx), %rcx /* the site's entry */
place counting_after_site_offset
    jrcxz 2b
    push %rax
    lahf
    seto %al
    cmpw $0, (%rcx)
    jle 1b
    decw (%rcx)
    restore_flags
    pop %rcx
place counting_end

    .section .note.GNU-stack, "", @progbits
