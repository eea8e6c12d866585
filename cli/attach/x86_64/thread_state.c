#include "cli/attach/thread_state.h"

#include <cpuid.h>
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>

enum { USER_CODE_SEGMENT = 0x33, USER_STACK_SEGMENT = 0x2B, SYSCALL_SIZE = 2, DIRECTION_FLAG = 0x400 };
enum { XSAVE_SOFTWARE_BYTES = 464, XSAVE_HEADER = 512, XSAVE_LEAST_SIZE = 576, XSAVE_LEAF = 0xD };
enum { FRAME_HAS_XSTATE_AND_SEGMENT = 7 };

const bool thread_state_forgets_interruption = false;

/* As the kernel reads it. */
struct signal_frame {
    uint64_t return_address, flags, link;
    stack_t alternate_stack;
    mcontext_t machine;
    uint64_t signal_mask;
};

bool thread_state_before_stop(struct thread_state *state, int tid)
{
    (void)state, (void)tid;
    return true;
}

bool thread_state_get(struct thread_state *state, int tid)
{
    return ptrace(PTRACE_GETREGS, tid, NULL, &state->raw) == 0;
}

bool thread_state_set(const struct thread_state *state, int tid)
{
    return ptrace(PTRACE_SETREGS, tid, NULL, &state->raw) == 0;
}

uint64_t thread_state_pc(const struct thread_state *state)
{
    return state->raw.rip;
}

uint64_t thread_state_sp(const struct thread_state *state)
{
    return state->raw.rsp;
}

uint64_t thread_state_pointer(const struct thread_state *state)
{
    return state->raw.fs_base;
}

void thread_state_set_pc(struct thread_state *state, uint64_t pc)
{
    state->raw.rip = pc;
}

unsigned thread_state_for_dwarf(const struct thread_state *state, uint64_t registers[THREAD_STATE_DWARF_REGISTERS])
{
    const struct user_regs_struct *r = &state->raw;
    const uint64_t ordered[] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8,
                                r->r9,  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15, r->rip};
    memcpy(registers, ordered, sizeof ordered);
    return COUNT_OF(ordered);
}

struct system_call thread_state_system_call(const struct thread_state *state)
{
    const struct user_regs_struct *r = &state->raw;
    /* The number stays when the kernel has already gone back to repeat the call, or on to a handler. */
    return (struct system_call){
        r->rip == r->rcx ? (long)r->orig_rax : -1, {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9}, r->rsp};
}

long thread_state_result(const struct thread_state *state)
{
    return (long)state->raw.rax;
}

void thread_state_set_result(struct thread_state *state, long result)
{
    state->raw.rax = (uint64_t)result;
}

void thread_state_set_argument(struct thread_state *state, unsigned index, uint64_t value)
{
    struct user_regs_struct *r = &state->raw;
    unsigned long long *const arguments[] = {&r->rdi, &r->rsi, &r->rdx, &r->r10, &r->r8, &r->r9};
    *arguments[index] = value;
}

bool thread_state_was_blocked(const struct thread_state *state)
{
    long result = thread_state_result(state);
    return (long)state->raw.orig_rax >= 0 && result <= RESTART_UNLESS_REFUSED && result >= RESTART_WITH_REST;
}

/* The flags follow it, and then the segments. */
uint64_t thread_state_interrupted_pc(const uint64_t words[THREAD_STATE_FRAME_WORDS])
{
    return words[2] == ((uint64_t)USER_STACK_SEGMENT << 48 | USER_CODE_SEGMENT) ? words[0] : 0;
}

static uint64_t find_code(const unsigned char *code, size_t size, uint64_t address, const char *bytes, size_t length)
{
    const unsigned char *found = memmem(code, size, bytes, length);
    return found ? address + (uint64_t)(found - code) : 0;
}

void thread_state_find_helpers(struct helpers *helpers, const unsigned char *code, size_t size, uint64_t address,
                               uint64_t errno_location)
{
    /* mov $15, %rax; syscall. mov %rax, (%rbx); pop %rbx; ret. mov OFFSET(%rip), %rax. */
    static const char restorer[] = "\x48\xC7\xC0\x0F\0\0\0\x0F\x05", keep[] = "\x48\x89\x03\x5B\xC3",
                      load[] = "\x48\x8B\x05";
    enum { SEARCHED = 8, LOAD_SIZE = 7 };
    helpers->restorer = find_code(code, size, address, restorer, sizeof restorer - 1);
    helpers->keep_result = find_code(code, size, address, keep, sizeof keep - 1);
    uint64_t offset = errno_location - address;
    if (offset >= size || size - offset < SEARCHED + LOAD_SIZE)
        return;
    uint64_t found = find_code(code + offset, SEARCHED, errno_location, load, sizeof load - 1);
    int32_t distance;
    if (!found)
        return;
    memcpy(&distance, code + (found - address) + sizeof load - 1, sizeof distance);
    helpers->errno_slot = found + LOAD_SIZE + (uint64_t)(int64_t)distance;
}

/* The kernel refuses a frame with more than the thread has ever used, such as AMX's tiles. */
static uint32_t size_for(uint64_t features)
{
    uint32_t size = XSAVE_LEAST_SIZE;
    for (unsigned feature = 2; feature < 64; feature++) {
        unsigned length = 0, offset = 0, unused;
        if (features >> feature & 1)
            __cpuid_count(XSAVE_LEAF, feature, length, offset, unused, unused);
        size = offset + length > size ? offset + length : size;
    }
    return size;
}

/* Returns the address, or zero. */
static uint64_t write_vectors(const struct way_back *way, const struct subject *subject, uint64_t top)
{
    unsigned char copy[sizeof way->vectors];
    const uint32_t end_mark = FP_XSTATE_MAGIC2;
    uint64_t features;
    memcpy(&features, way->vectors + XSAVE_HEADER, sizeof features);
    uint32_t size = size_for(features);
    if (size > way->vectors_size || size + sizeof end_mark > sizeof copy)
        return 0;
    const struct _fpx_sw_bytes description = {FP_XSTATE_MAGIC1, size + sizeof end_mark, features | 3, size, {0}};
    memcpy(mempcpy(copy, way->vectors, size), &end_mark, sizeof end_mark);
    memcpy(copy + XSAVE_SOFTWARE_BYTES, &description, sizeof description);
    uint64_t address = (top - description.extended_size) & -64ULL;
    return subject_write(subject, address, copy, description.extended_size) ? address : 0;
}

static void fill_registers(greg_t *to, const struct thread_state *state)
{
    const struct user_regs_struct *r = &state->raw;
    /* After a signal's return the kernel no longer knows that it was in a system call. */
    bool repeats = thread_state_was_blocked(state);
    const uint64_t ordered[] = {r->r8,
                                r->r9,
                                r->r10,
                                r->r11,
                                r->r12,
                                r->r13,
                                r->r14,
                                r->r15,
                                r->rdi,
                                r->rsi,
                                r->rbp,
                                r->rbx,
                                r->rdx,
                                repeats ? r->orig_rax : r->rax,
                                r->rcx,
                                r->rsp,
                                r->rip - (repeats ? SYSCALL_SIZE : 0),
                                r->eflags,
                                r->ss << 48 | r->cs};
    memcpy(to, ordered, sizeof ordered);
}

bool way_back_lay(struct way_back *way, const struct subject *subject, int tid, const char *text)
{
    struct iovec vectors = {way->vectors, sizeof way->vectors};
    if (way->state.raw.cs != USER_CODE_SEGMENT || ptrace(PTRACE_GETREGSET, tid, NT_X86_XSTATE, &vectors) != 0)
        return false;
    way->vectors_size = vectors.iov_len;
    way->text = way->state.raw.rsp - THREAD_STATE_RED_ZONE - (strlen(text) + 1);
    way->result = (way->text - sizeof(uint64_t)) & -8ULL;
    uint64_t vectors_address = write_vectors(way, subject, way->result);
    /* The kernel passes over flags that make no sense, and so leaves the thread's alternate stack as it is. */
    struct signal_frame frame = {.return_address = way->helpers.restorer,
                                 .flags = FRAME_HAS_XSTATE_AND_SEGMENT,
                                 .alternate_stack.ss_flags = SS_ONSTACK | SS_DISABLE,
                                 .machine.fpregs = (fpregset_t)vectors_address,
                                 .signal_mask = way->signal_mask};
    fill_registers(frame.machine.gregs, &way->state);
    way->frame = ((vectors_address - sizeof frame - sizeof(siginfo_t)) & -16ULL) - sizeof(uint64_t);
    return vectors_address && subject_write(subject, way->text, text, strlen(text) + 1) &&
           subject_write(subject, way->frame, &frame, sizeof frame);
}

bool way_back_set_pc(struct way_back *way, const struct subject *subject, uint64_t pc)
{
    way->state.raw.rip = pc;
    return subject_write(subject, way->frame + offsetof(struct signal_frame, machine.gregs[REG_RIP]), &pc, sizeof pc);
}

bool way_back_prepare_call(const struct way_back *way, const struct subject *subject, struct thread_state *call,
                           uint64_t function, uint64_t first, uint64_t second)
{
    const uint64_t detour[] = {way->helpers.keep_result, 0}, no_result = 0;
    *call = way->state;
    call->raw.rip = function;
    call->raw.rsp = way->frame - (way->helpers.keep_result ? sizeof detour : 0);
    call->raw.rdi = first;
    call->raw.rsi = second;
    call->raw.rbx = way->result;
    call->raw.rax = 0;
    call->raw.orig_rax = UINT64_MAX;
    call->raw.eflags &= ~(uint64_t)DIRECTION_FLAG;
    return subject_write(subject, way->frame - sizeof detour, detour, sizeof detour) &&
           subject_write(subject, way->result, &no_result, sizeof no_result);
}

bool way_back_intercept(const struct way_back *way, struct thread_state *state)
{
    if (state->raw.orig_rax != SYS_rt_sigreturn || state->raw.rsp != way->frame + sizeof(uint64_t))
        return false;
    state->raw.orig_rax = UINT64_MAX;
    state->raw.rip = way->helpers.restorer;
    return true;
}

bool way_back_result(const struct way_back *way, const struct subject *subject, const struct thread_state *state,
                     uint64_t *result)
{
    (void)state;
    return subject_read(subject, way->result, result, sizeof *result);
}

bool way_back_restore_vectors(const struct way_back *way, int tid)
{
    struct iovec vectors = {(void *)way->vectors, way->vectors_size};
    return ptrace(PTRACE_SETREGSET, tid, NT_X86_XSTATE, &vectors) == 0;
}
