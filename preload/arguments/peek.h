/* Reads the program's memory at an address that may be bad. Hook code. */
#ifndef LIBPROF_PEEK_H
#define LIBPROF_PEEK_H

#include "preload/arguments/steady_memory.h"
#include "report/format/capture_layout.h"

enum { PEEK_LINES = 4, PEEK_LINE_WORDS = 64 };

/* What the kernel has copied for one call. */
struct peek {
    const struct capture_thread *thread;
    const uintptr_t *return_slot;
    struct steady_memory *steady;
    unsigned reads;
    uintptr_t starts[PEEK_LINES];
    uint64_t lines[PEEK_LINES][PEEK_LINE_WORDS];
};

/* Reads an aligned word if that takes no system call. */
ALWAYS_INLINE bool peek_word_quickly(const struct steady_memory *steady, const uintptr_t *return_slot,
                                     uintptr_t address, uint64_t *word)
{
    if ((address ^ (uintptr_t)return_slot) >= MACHINE_SMALLEST_PAGE_SIZE)
        return steady && steady_memory_read(steady, return_slot, address, word);
    *word = *(const uint64_t *)address;
    return true;
}

/* Forgets what was copied. `thread` is the calling one. `return_slot` is that of a call which is entering the gate; or
 * if `steady` is NULL, any place in the thread's current frame. */
static inline void peek_begin(struct peek *peek, const struct capture_thread *thread, const uintptr_t *return_slot,
                              struct steady_memory *steady)
{
    peek->thread = thread;
    peek->return_slot = return_slot;
    peek->steady = steady;
    peek->reads = 0;
}

/* Each returns false if the memory cannot be read. An integer is signed, and 1 to 8 bytes wide. */
bool peek_integer(struct peek *peek, uintptr_t address, unsigned width, int64_t *number);
/* Copies up to a zero byte or `limit` bytes, and adds a zero. */
bool peek_string(struct peek *peek, uintptr_t address, size_t limit, char *copy);

#endif
