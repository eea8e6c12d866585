#include "cli/attach/thread_state.h"

#include "call_code.h"
#include "cli/live/aarch64/stopped_call.h"

#include <elf.h>
#include <linux/futex.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <ucontext.h>

enum { NUMBER_REGISTER = 8, LINK_REGISTER = 30, BRANCH_TYPE = 3 << 10 };
/* Older headers lack these. */
enum { SET_OF_SVE = 0x405, SET_OF_STREAMING_SVE = 0x40B, HAS_SVE_REGISTERS = 1, MAGIC_OF_SVE = 0x53564501 };

const bool thread_state_forgets_interruption = true;

/* As the kernel reads it. */
struct signal_frame {
    siginfo_t details;
    ucontext_t context;
};

/* What comes before SVE's registers, from ptrace and in a signal's frame. */
struct traced_vectors {
    uint32_t size, most_size;
    uint16_t length, most_length, flags, reserved;
};

struct framed_vectors {
    struct _aarch64_ctx head;
    uint16_t length, flags, reserved[2];
};

/* Returns how many bytes it has read, or zero. */
static size_t get_set(int tid, long set, void *data, size_t size)
{
    struct iovec room = {data, size};
    return ptrace(PTRACE_GETREGSET, tid, set, &room) == 0 ? room.iov_len : 0;
}

/* Such a sleep would start from the beginning if it were made again. */
static bool is_relative_sleep(const struct user_regs_struct *r, long number)
{
    return number == SYS_nanosleep || (number == SYS_clock_nanosleep && !(r->regs[1] & TIMER_ABSTIME)) ||
           (number == SYS_futex && ((int)r->regs[1] & FUTEX_CMD_MASK) == FUTEX_WAIT && r->regs[3]);
}

static struct stopped_call call_of(const struct thread_state *state)
{
    return (struct stopped_call){state->derived.phase, state->derived.number, state->derived.first_argument, false};
}

static void keep_call(struct thread_state *state, struct stopped_call call)
{
    state->derived.phase = call.phase;
    state->derived.number = call.number;
    state->derived.first_argument = call.first_argument;
    state->derived.has_rest = call.was_interrupted && is_relative_sleep(&state->raw, call.number);
}

bool thread_state_before_stop(struct thread_state *state, int tid)
{
    struct stopped_call call;
    struct call_watch watch = {state->derived.watch_start_ns, state->derived.enough_run_ns};
    bool is_ready = stopped_call_look_once(tid, &state->raw, &call, &watch);
    state->derived.watch_start_ns = watch.start_ns;
    state->derived.enough_run_ns = watch.enough_run_ns;
    keep_call(state, call);
    return is_ready;
}

bool thread_state_get(struct thread_state *state, int tid)
{
    struct stopped_call call = call_of(state);
    if (!stopped_call_get(tid, &state->raw, &call))
        return false;
    keep_call(state, call);
    return get_set(tid, NT_ARM_TLS, &state->derived.pointer, sizeof state->derived.pointer);
}

/* As the thread is to go on. */
static struct user_regs_struct final_registers(const struct thread_state *state)
{
    struct user_regs_struct registers = state->raw;
    if (state->derived.has_rest)
        registers.regs[NUMBER_REGISTER] = SYS_restart_syscall;
    return registers;
}

bool thread_state_set(const struct thread_state *state, int tid)
{
    const struct user_regs_struct registers = final_registers(state);
    return stopped_call_set_registers(tid, &registers) &&
           (state->derived.phase != CALL_NONE || stopped_call_set_number(tid, -1));
}

uint64_t thread_state_pc(const struct thread_state *state)
{
    return state->raw.pc;
}

uint64_t thread_state_sp(const struct thread_state *state)
{
    return state->raw.sp;
}

uint64_t thread_state_pointer(const struct thread_state *state)
{
    return state->derived.pointer;
}

void thread_state_set_pc(struct thread_state *state, uint64_t pc)
{
    state->raw.pc = pc;
}

unsigned thread_state_for_dwarf(const struct thread_state *state, uint64_t registers[THREAD_STATE_DWARF_REGISTERS])
{
    memcpy(registers, state->raw.regs, sizeof state->raw.regs);
    registers[LINK_REGISTER] = call_code_plain_address(registers[LINK_REGISTER]);
    registers[LINK_REGISTER + 1] = state->raw.sp;
    return LINK_REGISTER + 2;
}

struct system_call thread_state_system_call(const struct thread_state *state)
{
    const unsigned long long *r = state->raw.regs;
    return (struct system_call){
        state->derived.number, {state->derived.first_argument, r[1], r[2], r[3], r[4], r[5]}, state->raw.sp};
}

long thread_state_result(const struct thread_state *state)
{
    if (state->derived.phase != CALL_AHEAD)
        return (long)state->raw.regs[0];
    return state->derived.has_rest ? RESTART_WITH_REST : RESTART_UNLESS_HANDLED;
}

void thread_state_set_result(struct thread_state *state, long result)
{
    struct stopped_call call = call_of(state);
    if (result == RESTART_UNLESS_HANDLED)
        stopped_call_rewind(&state->raw, &call);
    else
        state->raw.regs[0] = (uint64_t)result;
    keep_call(state, call);
}

void thread_state_set_argument(struct thread_state *state, unsigned index, uint64_t value)
{
    state->raw.regs[index] = value;
}

bool thread_state_was_blocked(const struct thread_state *state)
{
    return state->derived.phase == CALL_AHEAD;
}

/* The flags and padding follow it, and then the vectors. */
uint64_t thread_state_interrupted_pc(const uint64_t words[THREAD_STATE_FRAME_WORDS])
{
    return words[3] == ((uint64_t)sizeof(struct fpsimd_context) << 32 | FPSIMD_MAGIC) ? words[0] : 0;
}

/* The slot that __errno_location loads first. Other instructions may lie between the two that do so. */
static uint64_t find_errno_slot(const unsigned char *code, size_t size, uint64_t address)
{
    enum { SEARCHED = 6 * INSTRUCTION_SIZE };
    for (size_t page = 0; size >= SEARCHED && page < SEARCHED; page += INSTRUCTION_SIZE) {
        for (size_t load = page + INSTRUCTION_SIZE; load < SEARCHED; load += INSTRUCTION_SIZE) {
            const uint32_t pair[] = {instruction_at(code + page), instruction_at(code + load)};
            uint64_t slot = instruction_slot_loaded_by((const uint8_t *)pair, address + page);
            if (slot)
                return slot;
        }
    }
    return 0;
}

void thread_state_find_helpers(struct helpers *helpers, const unsigned char *code, size_t size, uint64_t address,
                               uint64_t errno_location)
{
    const uint64_t restorer = INSTRUCTIONS_OF_SIGNAL_RETURN, offset = errno_location - address;
    const unsigned char *found = memmem(code, size, &restorer, sizeof restorer);
    if (found && (found - code) % INSTRUCTION_SIZE == 0)
        helpers->restorer = address + (uint64_t)(found - code);
    if (offset < size)
        helpers->errno_slot = find_errno_slot(code + offset, size - offset, errno_location);
}

static const struct traced_vectors *scalable_vectors(const struct way_back *way)
{
    const struct traced_vectors *traced = (const struct traced_vectors *)way->vectors;
    return way->vectors_size != sizeof(struct user_fpsimd_struct) ? traced : NULL;
}

/* SVE's registers, if the thread has them in use, and else NEON's. libc cannot run in SME's streaming mode. */
static bool read_vectors(struct way_back *way, int tid, const struct user_fpsimd_struct *neon)
{
    struct traced_vectors *traced = (struct traced_vectors *)way->vectors;
    bool has_sve = get_set(tid, SET_OF_SVE, traced, sizeof way->vectors);
    if (has_sve && traced->flags & HAS_SVE_REGISTERS) {
        way->vectors_size = traced->size;
        return traced->size <= sizeof way->vectors;
    }
    if (get_set(tid, SET_OF_STREAMING_SVE, traced, sizeof *traced) && traced->flags & HAS_SVE_REGISTERS)
        return false;
    way->vectors_size = sizeof *neon;
    memcpy(way->vectors, neon, sizeof *neon);
    return true;
}

/* A list of records, which zeros end. Vectors of over 512 bits would need a further one, outside the frame. */
static bool fill_vectors(mcontext_t *machine, const struct way_back *way, const struct user_fpsimd_struct *neon)
{
    enum { VECTORS = 32, PREDICATES = 17 };
    struct fpsimd_context plain = {{FPSIMD_MAGIC, sizeof plain}, neon->fpsr, neon->fpcr, {0}};
    memcpy(plain.vregs, neon->vregs, sizeof plain.vregs);
    unsigned char *next = mempcpy(machine->__reserved, &plain, sizeof plain);
    const struct traced_vectors *traced = scalable_vectors(way);
    if (!traced)
        return true;
    size_t size = VECTORS * (size_t)traced->length + PREDICATES * (size_t)traced->length / 8;
    const struct framed_vectors head = {
        {MAGIC_OF_SVE, (uint32_t)(sizeof head + size + 15) & -16U}, traced->length, 0, {0}};
    if (sizeof plain + head.head.size + sizeof head > sizeof machine->__reserved)
        return false;
    memcpy(mempcpy(next, &head, sizeof head), traced + 1, size);
    return true;
}

bool way_back_lay(struct way_back *way, const struct subject *subject, int tid, const char *text)
{
    struct user_fpsimd_struct neon;
    const struct user_regs_struct registers = final_registers(&way->state);
    /* The kernel passes over flags that make no sense, and so leaves the thread's alternate stack as it is. */
    struct signal_frame frame = {.context.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE};
    mcontext_t *machine = &frame.context.uc_mcontext;
    if (!get_set(tid, NT_PRFPREG, &neon, sizeof neon) || !read_vectors(way, tid, &neon) ||
        !fill_vectors(machine, way, &neon))
        return false;
    memcpy(&frame.context.uc_sigmask, &way->signal_mask, sizeof way->signal_mask);
    memcpy(machine->regs, registers.regs, sizeof machine->regs);
    machine->sp = registers.sp;
    machine->pc = registers.pc;
    machine->pstate = registers.pstate;
    way->text = registers.sp - THREAD_STATE_RED_ZONE - (strlen(text) + 1);
    way->frame = (way->text - sizeof frame) & -16ULL;
    return subject_write(subject, way->text, text, strlen(text) + 1) &&
           subject_write(subject, way->frame, &frame, sizeof frame);
}

bool way_back_set_pc(struct way_back *way, const struct subject *subject, uint64_t pc)
{
    way->state.raw.pc = pc;
    return subject_write(subject, way->frame + offsetof(struct signal_frame, context.uc_mcontext.pc), &pc, sizeof pc);
}

bool way_back_prepare_call(const struct way_back *way, const struct subject *subject, struct thread_state *call,
                           uint64_t function, uint64_t first, uint64_t second)
{
    (void)subject;
    *call = (struct thread_state){.raw = way->state.raw, .derived.phase = CALL_NONE};
    call->raw.pc = function;
    call->raw.sp = way->frame;
    call->raw.regs[0] = first;
    call->raw.regs[1] = second;
    call->raw.regs[LINK_REGISTER] = way->helpers.restorer;
    call->raw.pstate &= ~(uint64_t)BRANCH_TYPE;
    return true;
}

bool way_back_intercept(const struct way_back *way, struct thread_state *state)
{
    if (state->derived.number != SYS_rt_sigreturn || state->raw.sp != way->frame)
        return false;
    state->derived.phase = CALL_NONE;
    state->raw.pc = way->helpers.restorer;
    return true;
}

bool way_back_result(const struct way_back *way, const struct subject *subject, const struct thread_state *state,
                     uint64_t *result)
{
    (void)way, (void)subject;
    *result = state->raw.regs[0];
    return true;
}

bool way_back_restore_vectors(const struct way_back *way, int tid)
{
    struct iovec vectors = {(void *)way->vectors, way->vectors_size};
    return ptrace(PTRACE_SETREGSET, tid, scalable_vectors(way) ? SET_OF_SVE : NT_PRFPREG, &vectors) == 0;
}
