/* What reading another process's threads needs of the instruction set. Registers go by their numbers in DWARF. */
#ifndef LIBPROF_MACHINE_FRAMES_H
#define LIBPROF_MACHINE_FRAMES_H

#include "cli/commands/stacks/address_space.h"

enum { MACHINE_MOST_REGISTERS = 32 };

struct machine_facts {
    unsigned stack_pointer, frame_pointer, return_address;
    unsigned register_count; /* apart from the address of the instruction */
    bool has_link_register;  /* a function that calls no other may leave its return address there */
    uint32_t preserved; /* a bit for each register that a function saves between its frame pointer and its locals */
    unsigned tid_of_pthread; /* where glibc keeps a thread's id, from its pthread_t */
};

extern const struct machine_facts machine_facts;

struct thread_registers {
    uint64_t values[MACHINE_MOST_REGISTERS];
    uint32_t known; /* a bit for each */
    uintptr_t address;
};

/* Just before the thread is stopped, with the registers that are then passed to the next function. */
void machine_frames_before_stop(int tid, struct thread_registers *registers);

/* For a thread that ptrace has stopped. If the stop has made one of the `repeatable` system calls fail with EINTR, that
 * call will start again. Returns 0 or a negative errno. */
int machine_frames_take_stopped(int tid, bool (*is_repeatable)(long number), struct thread_registers *registers);

/* How far a function with a frame pointer moves the stack pointer as it starts, apart from the registers it saves. */
size_t machine_frames_room_for_locals(struct elf_bytes function);

/* If a signal's handler returns to `address`, and the kernel gives no unwind rules there, replaces the registers of
 * that frame with those that the signal interrupted. */
bool machine_frames_behind_signal(struct address_space *space, uintptr_t address, struct thread_registers *registers);

/* If `address` is where a wrapped call returns to one of libprof's stubs, its real return address; else zero. */
uintptr_t machine_frames_behind_stub(struct address_space *space, uintptr_t address);

#endif
