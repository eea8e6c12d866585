/* The hot path: frames_open() and frames_close() for a plain call on a known path, in half the compiler's instructions.
 * Whatever else it meets, it passes to gate.S with nothing changed. */

.set STUB, -8
.set FLAGS, -72
.set START, -80

/* In the red zone, which signals do not touch. gate.S says why the flags are kept. */
.macro save
    .set place, -16
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9
    mov %\register, place(%rsp)
    .set place, place - 8
    .endr
    lahf
    seto %al
    mov %eax, FLAGS(%rsp)
.endm

.macro restore
    mov FLAGS(%rsp), %eax
    add $0x7F, %al
    sahf
    .set place, -16
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9
    mov place(%rsp), %\register
    .set place, place - 8
    .endr
.endm

/* frames_enter(). Leaves this_thread's offset in r8, and the thread in rdi. */
.macro claim position, otherwise
    mov this_thread@gottpoff(%rip), %r8
    mov process_page + PAGE_EPOCH(%rip), %rax
    sub %fs:THIS_QUICK_EPOCH(%r8), %rax
    jne \otherwise
    cmpxchg \position, %fs:THIS_BUSY(%r8)
    jne \otherwise
    mov %fs:THIS_THREAD(%r8), %rdi
.endm

.macro release
    movq $0, %fs:THIS_BUSY(%r8)
.endm

/* Into rax; overwrites rdx. */
.macro read_clock
    rdtsc
    shl $32, %rdx
    or %rdx, %rax
.endm

/* frames_call_tag(), into `caller`. */
.macro make_tag position, caller
    shl $16, \caller
    xor \position, \caller
    btr $63, \caller
.endm

    .text
    .p2align 6
function gate_enter_quickly
    .cfi_def_cfa_offset 16
    save
    lea 8(%rsp), %r9
    claim %r9, 2f
    /* First, so that the loads below, which may miss the cache, overlap it. */
    read_clock
    mov %rax, START(%rsp)
    mov capture_header(%rip), %rax
    cmpl $0, HEADER_PAUSE(%rax)
    jne 1f

    /* The caller's stub. A tail call, whose caller is a stub, finds none. */
    mov (%r9), %rcx
    imul multiplier(%rip), %rcx
    shr $64 - STUB_INDEX_BITS, %rcx
    lea stub_index(%rip), %rax
    movzwl (%rax, %rcx, 2), %ecx
    test %ecx, %ecx
    je 1f
    lea stub_callers(%rip), %rax
    mov (%rax, %rcx, 8), %rax
    cmp %rax, (%r9)
    jne 1f
    imul $STUB_SIZE, %ecx
    lea stub_pool(%rip), %rax
    add %rax, %rcx
    mov %rcx, STUB(%rsp)

    mov THREAD_TOP(%rdi), %rsi
    cmp %r9, FRAME_POSITION(%rsi)
    jbe 1f
    cmp %rsi, THREAD_LAST(%rdi)
    je 1f

    /* call_tree_find(), into rcx. */
    mov (%rsp), %rax
    mov HOOK_SITE(%rax), %rax
    mov SITE_ID(%rax), %eax
    mov FRAME_NODE_ID(%rsi), %edx
    shl $32, %rdx
    or %rdx, %rax
    mov multiplier(%rip), %rdx
    imul %rax, %rdx
    shr $32, %rdx
3:  and THREAD_CHILD_MASK(%rdi), %edx
    mov %edx, %ecx
    shl $SLOT_SIZE_BITS, %rcx
    add THREAD_CHILDREN(%rdi), %rcx
    cmp %rax, SLOT_KEY(%rcx)
    jne 4f
    mov SLOT_NODE(%rcx), %rcx

    add $FRAME_SIZE, %rsi
    incq NODE_CALLS(%rcx)
    mov NODE_TOTALS(%rcx), %rax
    incq TOTALS_OPEN(%rax)
    mov %rcx, FRAME_NODE(%rsi)
    mov %r9, FRAME_POSITION(%rsi)
    mov (%r9), %rax
    make_tag %r9, %rax
    mov %rax, FRAME_TAG(%rsi)
    movq $0, FRAME_CHILD(%rsi)
    movq $0, FRAME_CARRIED(%rsi)
    mov NODE_ID(%rcx), %ecx
    mov (%rsp), %rax
    mov HOOK_RESUME(%rax), %rax
    mov %rax, (%rsp)
    mov START(%rsp), %rax
    mov %rax, FRAME_START(%rsi)
    mov %ecx, FRAME_NODE_ID(%rsi)
    mov %rsi, THREAD_TOP(%rdi)
    release
    restore
    lea 16(%rsp), %rsp
    .cfi_def_cfa_offset 0
    jmp *STUB - 16(%rsp)

    .cfi_def_cfa_offset 16
4:  inc %edx
    cmpq $0, SLOT_KEY(%rcx)
    jne 3b
1:  release
2:  restore
    jmp gate_enter
end gate_enter_quickly

    .p2align 6
function gate_exit_quickly
    save
    claim %rsp, 2f
    mov THREAD_TOP(%rdi), %rsi
    cmpq $0, FRAME_NOTES(%rsi)
    jne 1f
    read_clock
    mov (%rsp), %rcx
    make_tag %rsp, %rcx
    cmp FRAME_TAG(%rsi), %rcx
    jne 1f
    cmp %rsp, FRAME_POSITION - FRAME_SIZE(%rsi) /* the end of a chain of tail calls */
    je 1f
    cmp FRAME_START(%rsi), %rax
    jb 1f

    /* call_tree_add_duration()'s bucket for the previous call, into rdx. */
    mov FRAME_NODE(%rsi), %r9
    mov NODE_TOTALS(%r9), %r9
    mov TOTALS_PENDING(%r9), %rdx
    cmp TOTALS_MIN(%r9), %rdx
    jb 1f
    cmp TOTALS_MAX(%r9), %rdx
    ja 1f
    mov %rdx, %rcx
    or $1 << STEP_BITS, %rcx
    bsr %rcx, %rcx
    sub $STEP_BITS, %ecx
    shr %cl, %rdx
    btr $STEP_BITS, %edx
    adc $0, %ecx
    cmp $HISTOGRAM_BLOCKS, %ecx
    jae 1f
    mov TOTALS_HISTOGRAM(%r9, %rcx, 8), %rcx
    test %rcx, %rcx
    je 1f
    lea BLOCK_COUNTS(%rcx, %rdx, 8), %rdx
    mov THREAD_EVENTS(%rdi), %rcx
    test %rcx, %rcx
    jne 4f
    incq (%rdx)

    /* frames_pop() */
3:  mov FRAME_START(%rsi), %rcx
    movl $0, FRAME_NODE_ID(%rsi)
    mov %rax, FRAME_START(%rsi)
    sub %rcx, %rax
    lea -FRAME_SIZE(%rsi), %rcx
    mov %rcx, THREAD_TOP(%rdi)
    add %rax, FRAME_CHILD(%rcx)
    mov FRAME_CARRIED(%rsi), %rcx
    add %rax, %rcx
    mov %rcx, TOTALS_PENDING(%r9)
    decq TOTALS_OPEN(%r9)
    jne 5f
    add %rax, TOTALS_OUTERMOST(%r9)
5:  mov FRAME_NODE(%rsi), %rcx
    add %rax, NODE_TOTAL(%rcx)
    sub FRAME_CHILD(%rsi), %rax
    add %rax, NODE_SELF(%rcx)
    release
    restore
    ret

    /* timeline_add_call() */
4:  cmpl $EVENTS_PER_RECORD, EVENTS_COUNT(%rcx)
    jae 1f
    incq (%rdx)
    mov %rax, EVENTS_LAST(%rcx)
    mov EVENTS_COUNT(%rcx), %edx
    shl $EVENT_SIZE_BITS, %edx
    lea EVENTS_FIRST(%rcx, %rdx), %rdx
    mov FRAME_START(%rsi), %rcx
    mov %rcx, EVENT_START(%rdx)
    neg %rcx
    add %rax, %rcx
    mov %rcx, EVENT_TICKS(%rdx)
    mov FRAME_NODE_ID(%rsi), %ecx
    mov %ecx, EVENT_NODE(%rdx)
    mov THREAD_CORRELATION(%rdi), %ecx
    mov %ecx, EVENT_CORRELATION(%rdx)
    movl $0, EVENT_STREAM(%rdx)
    mov THREAD_EVENTS(%rdi), %rcx
    incl EVENTS_COUNT(%rcx)
    jmp 3b

1:  release
2:  restore
    jmp gate_exit
end gate_exit_quickly

    .section .rodata
    .p2align 3
multiplier:
    .quad MULTIPLIER
