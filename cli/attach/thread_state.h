/* A stopped thread's registers, and calls that it is made to make. The processor's folder implements it. */
#ifndef LIBPROF_THREAD_STATE_H
#define LIBPROF_THREAD_STATE_H

#include "cli/attach/subject.h"

#include <sys/user.h>

/* What the kernel leaves as the result of a system call that it will make again. */
enum { RESTART_UNLESS_REFUSED = -512, RESTART_UNLESS_HANDLED = -514, RESTART_WITH_REST = -516 };

enum { THREAD_STATE_DWARF_REGISTERS = 32, THREAD_STATE_RED_ZONE = 128 };

struct thread_state {
    struct user_regs_struct raw;
    /* For a processor whose registers do not say these. */
    struct {
        uint64_t pointer, first_argument, watch_start_ns, enough_run_ns;
        long number;
        int phase;
        bool has_rest;
    } derived;
};

/* Whether a call that is to be made again has become, to the kernel, one that is yet to be made. A signal's handler
 * then does not make it fail. */
extern const bool thread_state_forgets_interruption;

/* Just before a running thread is stopped, with the state that is then passed to thread_state_get(). False if
 * the stop is better put off. */
bool thread_state_before_stop(struct thread_state *state, int tid);
bool thread_state_get(struct thread_state *state, int tid);
bool thread_state_set(const struct thread_state *state, int tid);

uint64_t thread_state_pc(const struct thread_state *state);
uint64_t thread_state_sp(const struct thread_state *state);
uint64_t thread_state_pointer(const struct thread_state *state);
void thread_state_set_pc(struct thread_state *state, uint64_t pc);
/* Returns how many there are. */
unsigned thread_state_for_dwarf(const struct thread_state *state, uint64_t registers[THREAD_STATE_DWARF_REGISTERS]);

/* The system call that it is entering or leaving; with a negative number if none. */
struct system_call thread_state_system_call(const struct thread_state *state);
long thread_state_result(const struct thread_state *state);
void thread_state_set_result(struct thread_state *state, long result);
void thread_state_set_argument(struct thread_state *state, unsigned index, uint64_t value);
/* Whether the stop woke it from a system call, to which it will go back. */
bool thread_state_was_blocked(const struct thread_state *state);

/* Where the code was that a signal interrupted, if `words` of a stack are that part of its frame; else zero. */
enum { THREAD_STATE_FRAME_WORDS = 4 };
uint64_t thread_state_interrupted_pc(const uint64_t words[THREAD_STATE_FRAME_WORDS]);

/* Pieces of the program's libc and vDSO. */
struct helpers {
    uint64_t restorer;    /* returns from a signal */
    uint64_t keep_result; /* zero if there is none; a processor that needs it then loses results */
    uint64_t errno_slot;  /* holds errno's offset from the thread pointer; zero if unknown */
};

/* Looks in a stretch of their code, which is at `address` in the program. */
void thread_state_find_helpers(struct helpers *helpers, const unsigned char *code, size_t size, uint64_t address,
                               uint64_t errno_location);

/* A signal's frame below a thread's stack, to which calls return. The thread thus finds its way back by itself, with
 * all its registers and its signal mask, if its tracer dies. */
struct way_back {
    struct helpers helpers;
    struct thread_state state;
    uint64_t signal_mask;
    uint64_t frame, result, text; /* addresses in the program */
    size_t vectors_size;
    _Alignas(64) unsigned char vectors[16384];
};

/* Fill in the first three fields before. `text` is copied to the program. Nothing that the thread uses changes. */
bool way_back_lay(struct way_back *way, const struct subject *subject, int tid, const char *text);
bool way_back_set_pc(struct way_back *way, const struct subject *subject, uint64_t pc);

/* The registers with which the thread calls `function`. */
bool way_back_prepare_call(const struct way_back *way, const struct subject *subject, struct thread_state *call,
                           uint64_t function, uint64_t first, uint64_t second);

/* If the thread, stopped in a system call, is entering the one that ends the way, makes it stay before that instead. */
bool way_back_intercept(const struct way_back *way, struct thread_state *state);

/* What the call returned, once it has been intercepted. */
bool way_back_result(const struct way_back *way, const struct subject *subject, const struct thread_state *state,
                     uint64_t *result);

/* Restores all but the general registers. */
bool way_back_restore_vectors(const struct way_back *way, int tid);

#endif
