/* Reads without a system call from memory that stays readable: the thread's own stack above the call, the executable,
 * the library that made the call, and the heap below the break. The kernel is asked once about each page, and libc's
 * functions that could take it away again say so first. Hook code. */
#ifndef LIBPROF_STEADY_MEMORY_H
#define LIBPROF_STEADY_MEMORY_H

#include "machine.h"
#include "preload/loader/object_table.h"
#include "preload/process/this_thread.h"

enum { STEADY_PAGES = 256, STEADY_READERS = 256, STEADY_TAKEN_BITS = 1 << 20 };

/* It is good for calls from the code between `lowest_caller` and `caller_span` bytes above it. */
struct steady_page {
    uintptr_t number;
    uintptr_t lowest_caller, caller_span;
    bool is_of_heap;
};

/* What one thread has found to be readable. Zeroed, it has nothing. */
struct steady_memory {
    uint64_t stamp;
    uintptr_t *reader;
    uintptr_t stack_low, stack_high;
    bool has_whole_stack;
    struct steady_page pages[STEADY_PAGES];
};

struct steady_reader {
    uintptr_t thread; /* which is between a test and its load; or zero */
} __attribute__((aligned(64)));

/* For the functions below. */
extern uint64_t steady_memory_changes HIDDEN;
extern uintptr_t steady_memory_asked_break HIDDEN;
extern uint64_t steady_memory_taken[STEADY_TAKEN_BITS / 64] HIDDEN;
extern void *__curbrk; /* NOLINT(bugprone-reserved-identifier): glibc's name */

/* It changes whenever what threads have found may no longer hold. */
ALWAYS_INLINE uint64_t steady_memory_stamp(void)
{
    return __atomic_load_n(&steady_memory_changes, __ATOMIC_ACQUIRE) +
           __atomic_load_n(&object_table_version, __ATOMIC_ACQUIRE);
}

/* Pages share bits, and none is ever cleared: the worst that comes of it is a system call. */
ALWAYS_INLINE bool steady_memory_was_taken(uintptr_t page)
{
    return __atomic_load_n(&steady_memory_taken[page % STEADY_TAKEN_BITS / 64], __ATOMIC_SEQ_CST) >> page % 64 & 1;
}

/* A break that is still to be granted does not count, and nor does one that is about to be given up. */
ALWAYS_INLINE bool steady_memory_is_below_break(uintptr_t address)
{
    return address < __atomic_load_n(&steady_memory_asked_break, __ATOMIC_SEQ_CST) &&
           address < (uintptr_t)__atomic_load_n(&__curbrk, __ATOMIC_RELAXED);
}

/* Reads the aligned word at `address`, for the call that is entering the gate. Returns false unless
 * steady_memory_learn() has found it to be steady, and it still is. */
ALWAYS_INLINE bool steady_memory_read(const struct steady_memory *memory, const uintptr_t *return_slot,
                                      uintptr_t address, uint64_t *word)
{
    uintptr_t number = address / MACHINE_SMALLEST_PAGE_SIZE, none = 0;
    const struct steady_page *page = &memory->pages[number % STEADY_PAGES];
    if (UNLIKELY(memory->stamp != steady_memory_stamp()))
        return false;
    bool is_on_stack = address >= (uintptr_t)return_slot && address < memory->stack_high &&
                       (uintptr_t)return_slot >= memory->stack_low;
    if (!is_on_stack && UNLIKELY(page->number != number || *return_slot - page->lowest_caller >= page->caller_span))
        return false;
    if (UNLIKELY(!__atomic_compare_exchange_n(memory->reader, &none, (uintptr_t)&this_thread, false, __ATOMIC_SEQ_CST,
                                              __ATOMIC_RELAXED)))
        return false;
    bool is_steady =
        !steady_memory_was_taken(number) && (is_on_stack || !page->is_of_heap || steady_memory_is_below_break(address));
    if (LIKELY(is_steady))
        *word = *(const volatile uint64_t *)address;
    __atomic_store_n(memory->reader, 0, __ATOMIC_RELEASE);
    return is_steady;
}

/* Finds out whether `address` is steady. `block` numbers the calling thread's block. */
void steady_memory_learn(struct steady_memory *memory, uint32_t block, const uintptr_t *return_slot, uintptr_t address);

/* For a thread that takes over another's block. */
static inline void steady_memory_forget(struct steady_memory *memory)
{
    memory->stamp = 0;
}

/* Before a system call that may take memory away, with its first five arguments. `position` is on the caller's stack.
 * It returns once no thread can be about to read that memory. */
void steady_memory_before_system_call(long number, const uintptr_t *arguments, uintptr_t position);

/* Isolated. Nothing is steady except while every such call of libc's is announced. */
void steady_memory_set_watched(bool is_watched);

#endif
