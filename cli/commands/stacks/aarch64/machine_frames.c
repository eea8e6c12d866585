#include "cli/commands/stacks/machine_frames.h"

#include "call_code.h"
#include "cli/live/aarch64/stopped_call.h"

#include <errno.h>
#include <string.h>

const struct machine_facts machine_facts = {.stack_pointer = 31,
                                            .frame_pointer = 29,
                                            .return_address = 30,
                                            .register_count = 32,
                                            .has_link_register = true,
                                            .tid_of_pthread = 208};

int machine_frames_take_stopped(int tid, bool (*is_repeatable)(long number), struct thread_registers *registers)
{
    struct user_regs_struct r;
    struct stopped_call call;
    if (!stopped_call_get(tid, &r, &call))
        return -errno;
    if (call.phase == CALL_BEHIND && (long)r.regs[0] == -EINTR && is_repeatable(call.number)) {
        stopped_call_rewind(&r, &call);
        stopped_call_set_registers(tid, &r);
    }
    *registers = (struct thread_registers){.known = UINT32_MAX, .address = r.pc};
    memcpy(registers->values, r.regs, sizeof r.regs);
    registers->values[machine_facts.return_address] = call_code_plain_address(r.regs[machine_facts.return_address]);
    registers->values[machine_facts.stack_pointer] = r.sp;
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
