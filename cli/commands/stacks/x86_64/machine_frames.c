#include "cli/commands/stacks/machine_frames.h"

#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>

const struct machine_facts machine_facts = {.stack_pointer = 7,
                                            .frame_pointer = 6,
                                            .return_address = 16,
                                            .register_count = 16,
                                            .preserved = 1 << 3 | 0xF << 12,
                                            .tid_of_pthread = 720};

void machine_frames_before_stop(int tid, struct thread_registers *registers)
{
    (void)tid, (void)registers;
}

int machine_frames_take_stopped(int tid, bool (*is_repeatable)(long number), struct thread_registers *registers)
{
    /* The kernel's own code for a call that starts again, unless a signal's handler runs first. */
    enum { ERESTARTNOHAND = 514 };
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &r) != 0)
        return -errno;
    if ((long)r.rax == -EINTR && is_repeatable((long)r.orig_rax))
        ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), (long)-ERESTARTNOHAND);
    *registers = (struct thread_registers){
        {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15},
        0xFFFF,
        r.rip};
    return 0;
}

/* The first "sub $N, %rsp". For 128 bytes compilers write "add $-128", which is shorter. */
size_t machine_frames_room_for_locals(struct elf_bytes function)
{
    enum { LONGEST_PROLOGUE = 64, LONG_FORM_SIZE = 7, CALL = 0xE8 };
    for (size_t i = 0; i < LONGEST_PROLOGUE && i + LONG_FORM_SIZE <= function.size && function.data[i] != CALL; i++) {
        const unsigned char *code = function.data + i;
        uint32_t size;
        memcpy(&size, code + 3, sizeof size);
        if (memcmp(code, "\x48\x81\xEC", 3) == 0)
            return size;
        if (memcmp(code, "\x48\x83\xEC", 3) == 0 || memcmp(code, "\x48\x83\xC4\x80", 4) == 0)
            return code[3];
    }
    return 0;
}

bool machine_frames_behind_signal(struct address_space *space, uintptr_t address, struct thread_registers *registers)
{
    (void)space, (void)address, (void)registers;
    return false;
}

/* As gate.S writes a stub: "call *-16(%rsp)", and then "push CALLER(%rip)" and a jump. */
uintptr_t machine_frames_behind_stub(struct address_space *space, uintptr_t address)
{
    enum { CALL_SIZE = 4, PUSH_SIZE = 6, JUMP = 0xE9 };
    uint8_t code[CALL_SIZE + PUSH_SIZE + 1];
    int32_t distance;
    if (!address_space_read(space, address - CALL_SIZE, code, sizeof code) ||
        memcmp(code, "\xFF\x54\x24\xF0\xFF\x35", CALL_SIZE + 2) != 0 || code[CALL_SIZE + PUSH_SIZE] != JUMP)
        return 0;
    memcpy(&distance, code + CALL_SIZE + 2, sizeof distance);
    return address_space_word(space, address + PUSH_SIZE + (uintptr_t)distance);
}
