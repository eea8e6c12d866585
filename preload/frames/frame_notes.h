/* What only some frames have: amounts of work, labels, callees that were left out, and a hold on the recording window.
 * Hook code, between frames_enter() and frames_leave(). */
#ifndef LIBPROF_FRAME_NOTES_H
#define LIBPROF_FRAME_NOTES_H

#include "preload/arguments/bound_rule.h"
#include "preload/arguments/group_text.h"
#include "preload/frames/thread_block.h"

/* A call that the overhead budget chose to time. */
struct spot_check {
    uint32_t weight; /* how many untimed calls it stands for; zero in any other frame */
    struct stretches own, program_before;
};

struct frame_notes {
    struct spot_check spot_check;
    struct amount flops, bytes;
    struct group_text *labels; /* NULL, or of length 0, if there are none */
    struct left_out *left_out; /* may be NULL */
    struct loan *loan;         /* may be NULL */
    bool holds_window;
    struct frame_notes *next_spare;
};

/* A negative result is an error, and no work. */
ALWAYS_INLINE uint64_t frame_notes_amount_for(const struct amount *amount, int64_t result)
{
    if (LIKELY(amount->type != TYPE_PER_LONG_RESULT && amount->type != TYPE_PER_INT_RESULT))
        return amount->number;
    result = amount->type == TYPE_PER_INT_RESULT ? (int32_t)result : result;
    return result > 0 ? amount->number * (uint64_t)result : 0;
}

ALWAYS_INLINE void frame_notes_add_amounts(struct function_totals *totals, const struct frame_notes *notes,
                                           int64_t result)
{
    totals->stored.flops += frame_notes_amount_for(&notes->flops, result);
    totals->stored.bytes += frame_notes_amount_for(&notes->bytes, result);
}

/* False too if they have had anything else in an earlier frame. */
ALWAYS_INLINE bool frame_notes_have_only_amounts(const struct frame_notes *notes)
{
    return !((uintptr_t)notes->labels | (uintptr_t)notes->left_out | (uintptr_t)notes->loan | notes->holds_window |
             notes->spot_check.weight);
}

/* The end of frame_notes_discard(), and all of it for notes that have only amounts. */
ALWAYS_INLINE void frame_notes_keep_spare(struct thread *thread, struct frame_notes *notes)
{
    notes->flops = notes->bytes = (struct amount){0, TYPE_NUMBER};
    notes->next_spare = thread->spare_notes;
    thread->spare_notes = notes;
}

/* Returns empty notes for a frame to own; NULL without memory. */
struct frame_notes *frame_notes_new(struct thread *thread);

/* Each ends `*notes` unless that is NULL, and makes it so. Only a call that completes, in `ticks`, has its amounts and
 * labels recorded; `thread->result` is what it returned. */
void frame_notes_complete(struct thread *thread, struct frame_notes **notes, struct function_totals *totals,
                          uint64_t ticks);
void frame_notes_discard(struct thread *thread, struct frame_notes **notes);

/* For a call that may yet complete, but that the thread is no longer in. `notes` may be NULL. */
void frame_notes_release_window(struct frame_notes *notes);

/* left_out_note(), in the notes of the thread's top frame. */
void frame_notes_leave_out(struct thread *thread, uintptr_t return_slot, uint64_t tag);

/* Whether the innermost call or range around the stack position `position` was left out. A frame must be open. */
bool frame_notes_innermost_is_left_out(struct thread *thread, uintptr_t position);

#endif
