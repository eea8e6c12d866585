/* x87, SSE, AVX and AVX-512. Nothing that libprof calls uses AMX tiles or changes protection keys. */
#define SAVED_COMPONENTS 0xE7
#define SAVE_AREA_SIZE 4096
#define XSAVE_HEADER 512
#define DEFAULT_MXCSR 0x1F80

    .text
    .globl machine_switch_stack
    .hidden machine_switch_stack
    .type machine_switch_stack, @function
machine_switch_stack:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    push %rcx
    lea -SAVE_AREA_SIZE(%rdx), %rsp
    test %cl, %cl
    jz 1f
    /* xrstor faults unless the rest of the header, which xsave leaves alone, is zero. */
    .irp word, 0, 1, 2, 3, 4, 5, 6, 7
    movq $0, XSAVE_HEADER + 8 * \word(%rsp)
    .endr
    mov $SAVED_COMPONENTS, %eax
    xor %edx, %edx
    xsave64 (%rsp)
    jmp 2f
1:  fxsave64 (%rsp)
    /* The program may have results on the x87 stack, and traps unmasked. */
2:  fninit
    movl $DEFAULT_MXCSR, -4(%rsp)
    ldmxcsr -4(%rsp)
    mov %rdi, %rax
    mov %rsi, %rdi
    call *%rax
    cmpb $0, -8(%rbp)
    jz 3f
    mov $SAVED_COMPONENTS, %eax
    xor %edx, %edx
    xrstor64 (%rsp)
    jmp 4f
3:  fxrstor64 (%rsp)
4:  leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size machine_switch_stack, . - machine_switch_stack

    .section .note.GNU-stack, "", @progbits
