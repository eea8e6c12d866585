#include "cli/commands/stacks/machine_frames.h"

#include "call_code.h"
#include "cli/live/aarch64/stopped_call.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>

enum { NUMBER_OF_CALL = 8 };

const struct machine_facts machine_facts = {.stack_pointer = 31,
                                            .frame_pointer = 29,
                                            .return_address = 30,
                                            .register_count = 32,
                                            .has_link_register = true,
                                            .tid_of_pthread = 208};

static void fill(struct thread_registers *registers, const unsigned long long general[31], uint64_t sp, uint64_t pc)
{
    *registers = (struct thread_registers){.known = UINT32_MAX, .address = pc};
    memcpy(registers->values, general, machine_facts.return_address * sizeof *general);
    registers->values[machine_facts.return_address] = call_code_plain_address(general[machine_facts.return_address]);
    registers->values[machine_facts.stack_pointer] = sp;
}

bool machine_frames_behind_signal(struct address_space *space, uintptr_t address, struct thread_registers *registers)
{
    uint64_t code;
    mcontext_t machine;
    uintptr_t place =
        registers->values[machine_facts.stack_pointer] + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext);
    if (!address_space_read(space, address, &code, sizeof code) || code != INSTRUCTIONS_OF_SIGNAL_RETURN ||
        !address_space_read(space, place, &machine, offsetof(mcontext_t, pstate)))
        return false;
    fill(registers, machine.regs, machine.sp, machine.pc);
    return true;
}

void machine_frames_before_stop(int tid, struct thread_registers *registers)
{
    struct user_regs_struct r = {0};
    struct stopped_call call;
    stopped_call_look(tid, &r, &call);
    r.regs[NUMBER_OF_CALL] = (uint64_t)call.number;
    fill(registers, r.regs, r.sp, r.pc);
}

int machine_frames_take_stopped(int tid, bool (*is_repeatable)(long number), struct thread_registers *registers)
{
    struct user_regs_struct r = {.sp = registers->values[machine_facts.stack_pointer], .pc = registers->address};
    memcpy(r.regs, registers->values, sizeof r.regs);
    struct stopped_call call = {CALL_INSIDE, (long)r.regs[NUMBER_OF_CALL], r.regs[0], false};
    if (!stopped_call_get(tid, &r, &call))
        return -errno;
    if (call.phase == CALL_BEHIND && (long)r.regs[0] == -EINTR && is_repeatable(call.number)) {
        stopped_call_rewind(&r, &call);
        stopped_call_set_registers(tid, &r);
    }
    fill(registers, r.regs, r.sp, r.pc);
    return 0;
}

/* GCC puts the frame record below the locals and the saved registers. Where Clang has put it above, a search finds it.
 */
size_t machine_frames_room_for_locals(struct elf_bytes function)
{
    (void)function;
    return 0;
}

/* As gate.S writes a stub: "blr x16", "adr x30, .", a jump, and the distance to the real return address. */
uintptr_t machine_frames_behind_stub(struct address_space *space, uintptr_t address)
{
    const uint32_t call = 0xD63F0200, take_own_address = 0x1000001E;
    uint32_t code[4];
    if (!address_space_read(space, address - INSTRUCTION_SIZE, code, sizeof code) || code[0] != call ||
        code[1] != take_own_address || !instruction_is_direct_jump(code[2]))
        return 0;
    return address_space_word(space, address + 2 * INSTRUCTION_SIZE + code[3]);
}
