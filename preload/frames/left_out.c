#include "preload/frames/left_out.h"

#include "abi.h"
#include "preload/arguments/peek.h"
#include "preload/frames/frame_tags.h"
#include "preload/process/spent.h"
#include "report/base/memory.h"

enum { MAX_CALLS = 16 };

struct left_out {
    uint32_t range_depths[LIMIT_DOMAINS]; /* of the outermost range in each domain, counted from 1; or zero */
    uint32_t domain_count;                /* past which those are all zero */
    /* No return is seen, so some of these have ended. One that has not still has its caller's address on the stack. */
    struct {
        uintptr_t return_slot, caller;
    } calls[MAX_CALLS];
    uint32_t call_count;
    struct peek peek;
};

static void allocate(void *left_out)
{
    *(struct left_out **)left_out = spent_note_memory(memory_alloc(sizeof(struct left_out)));
}

static void note_range(struct left_out *left_out, uint64_t tag)
{
    uint32_t domain = frames_range_domain(tag), depth = (uint32_t)tag + 1;
    if (!left_out->range_depths[domain] || depth < left_out->range_depths[domain])
        left_out->range_depths[domain] = depth;
    if (domain >= left_out->domain_count)
        left_out->domain_count = domain + 1;
}

static void note_call(struct left_out *left_out, uintptr_t return_slot)
{
    uint32_t count = left_out->call_count;
    while (count == MAX_CALLS || (count > 0 && left_out->calls[count - 1].return_slot <= return_slot))
        count--;
    left_out->calls[count].return_slot = return_slot;
    left_out->calls[count].caller = *(const uintptr_t *)return_slot;
    left_out->call_count = count + 1;
}

bool left_out_note(struct left_out **left_out, uintptr_t return_slot, uint64_t tag)
{
    if (!*left_out)
        isolate(allocate, left_out);
    if (!*left_out)
        return false;
    if (tag & FRAME_RANGE_BIT)
        note_range(*left_out, tag);
    else
        note_call(*left_out, return_slot);
    return true;
}

static bool has_open_range(const struct left_out *left_out, const struct thread *thread)
{
    for (uint32_t domain = 0; domain < left_out->domain_count; domain++) {
        if (left_out->range_depths[domain] && thread->range_depths[domain] >= left_out->range_depths[domain])
            return true;
    }
    return false;
}

static bool read_word(void *peek, uintptr_t address, uintptr_t *word)
{
    int64_t number = 0;
    bool is_read = peek_integer(peek, address, sizeof number, &number);
    *word = (uintptr_t)number;
    return is_read;
}

/* A slot may be on the stack of a coroutine that has been freed since. */
static bool has_open_call(struct left_out *left_out, const struct thread *thread, uintptr_t position)
{
    peek_begin(&left_out->peek, thread->stored, (const uintptr_t *)position, NULL);
    for (; left_out->call_count > 0; left_out->call_count--) {
        uintptr_t slot = left_out->calls[left_out->call_count - 1].return_slot;
        if (slot > position &&
            abi_call_is_open(slot, left_out->calls[left_out->call_count - 1].caller, read_word, &left_out->peek))
            return true;
    }
    return false;
}

bool left_out_has_open(struct left_out *left_out, const struct thread *thread, uintptr_t position)
{
    return left_out && (has_open_range(left_out, thread) || has_open_call(left_out, thread, position));
}

void left_out_clear(struct left_out *left_out)
{
    if (!left_out)
        return;
    left_out->call_count = 0;
    while (left_out->domain_count > 0)
        left_out->range_depths[--left_out->domain_count] = 0;
}
