/* Opening and closing frames: the hot path, which every source of calls goes through. Hook code.
 *
 * The stack of frames serves timing only. The program's control flow never depends on it, so it may be wrong, after a
 * longjmp or a switch of coroutines, without harm; frames.c puts it right when it notices. */
#ifndef LIBPROF_FRAMES_H
#define LIBPROF_FRAMES_H

#include "machine.h"
#include "preload/frames/budget.h"
#include "preload/frames/call_tree.h"
#include "preload/frames/counters.h"
#include "preload/frames/frame_notes.h"
#include "preload/frames/frame_tags.h"
#include "preload/frames/thread.h"
#include "preload/frames/timeline.h"
#include "preload/frames/untimed.h"
#include "preload/process/process.h"
#include "preload/process/ticks.h"

/* The uncommon halves of the functions below. */
struct thread *frames_enter_slowly(uintptr_t position, const struct libprof_site *site);
struct call_node *frames_find_node_slowly(struct thread *thread, const struct libprof_site *site);
uintptr_t frames_drop_stale(struct thread *thread, uintptr_t position, enum frame_kind kind);
void frames_shorten_tail_chain(struct thread *thread);
void frames_close_slowly(struct thread *thread, uintptr_t position, uint64_t tag, uint64_t now);
void frames_close_noted(struct thread *thread, uint64_t now);

/* Claims the thread's block for a hook at the stack position `position`. Returns NULL if it cannot be had, having
 * counted a call of `site` unless that is NULL. */
ALWAYS_INLINE struct thread *frames_enter(uintptr_t position, const struct libprof_site *site)
{
    if (UNLIKELY(((this_thread.epoch ^ process_page.epoch) | this_thread.shared_epoch) ||
                 !machine_replace(&this_thread.busy, IDLE, position)))
        return frames_enter_slowly(position, site);
    struct thread *thread = this_thread.thread;
    if (!thread)
        __builtin_unreachable();
    if (UNLIKELY(budget_is_on))
        budget_on_enter(thread);
    return thread;
}

ALWAYS_INLINE void frames_leave(void)
{
    if (UNLIKELY(budget_is_on))
        budget_on_leave();
    SIGNAL_FENCE();
    this_thread.busy = IDLE;
}

/* The two halves of frames_push(). */
ALWAYS_INLINE struct frame *frames_fill(struct frame *frame, struct call_node *node, uintptr_t position, uint64_t tag)
{
    node->totals->open++;
    frame->node = node;
    frame->position = position;
    frame->tag = tag;
    frame->stored.child_ticks = 0;
    frame->stored.carried_ticks = 0;
    return frame;
}

ALWAYS_INLINE void frames_start(struct thread *thread, struct frame *frame, uint64_t now)
{
    frame->stored.start_ticks = now;
    SIGNAL_FENCE();
    frame->stored.node = frame->node->stored.id;
    thread->top = frame;
}

ALWAYS_INLINE void frames_push(struct thread *thread, struct call_node *node, uintptr_t position, uint64_t tag)
{
    struct frame *frame = frames_fill(thread->top + 1, node, position, tag);
    if (UNLIKELY(thread->counters))
        counters_start(thread, frame);
    frames_start(thread, frame, ticks_now());
}

/* The last part of frames_pop(). */
ALWAYS_INLINE uint64_t frames_charge(struct thread *thread, struct frame *frame, uint64_t now, uint64_t elapsed)
{
    struct call_node *node = frame->node;
    frame->stored.node = 0;
    frame->stored.start_ticks = now;
    thread->top = frame - 1;
    frame[-1].stored.child_ticks += elapsed;
    node->stored.total_ticks += elapsed;
    node->stored.self_ticks += (int64_t)(elapsed - frame->stored.child_ticks);
    if (LIKELY(--node->totals->open == 0))
        node->totals->stored.outermost_ticks += elapsed;
    return elapsed + frame->stored.carried_ticks;
}

/* Takes the top frame off the stack, charges its time, and returns the call's whole duration so far. */
ALWAYS_INLINE uint64_t frames_pop(struct thread *thread, struct frame *frame, uint64_t now)
{
    if (UNLIKELY(thread->counters))
        counters_stop(thread, frame);
    uint64_t elapsed = now - frame->stored.start_ticks;
    /* Cores' counters may differ by a few ticks. */
    if (UNLIKELY((int64_t)elapsed < 0))
        elapsed = 0;
    if (UNLIKELY(thread->events))
        timeline_add_call(thread, frame->node, now, elapsed);
    return frames_charge(thread, frame, now, elapsed);
}

/* The first step of frames_open(): ends the frames that a new one shows to be stale, and returns its position. */
ALWAYS_INLINE uintptr_t frames_settle(struct thread *thread, enum frame_kind kind, uintptr_t position, uint64_t tag)
{
    if (UNLIKELY(thread->top->position < position + (kind != FRAME_TAIL_CALL)))
        position = frames_drop_stale(thread, position, kind);
    if (kind == FRAME_TAIL_CALL && thread->top - thread->frames > LIMIT_TAIL_CALL_CHAIN &&
        thread->top[1 - LIMIT_TAIL_CALL_CHAIN].tag == tag)
        frames_shorten_tail_chain(thread);
    return position;
}

/* The second. Returns the node for a call of `site`, with room for its frame; or NULL, having counted the call. */
ALWAYS_INLINE struct call_node *frames_find_node(struct thread *thread, const struct libprof_site *site)
{
    struct call_node *node = call_tree_find(thread, thread->top->stored.node, site);
    return LIKELY(node && thread->top != thread->last) ? node : frames_find_node_slowly(thread, site);
}

/* The third. */
ALWAYS_INLINE void frames_begin_call(struct thread *thread, struct call_node *node, enum frame_kind kind,
                                     uintptr_t position, uint64_t tag)
{
    node->stored.calls++;
    frames_push(thread, node, kind == FRAME_RANGE ? thread->top->position : position, tag);
}

/* Counts a call of `site` and starts to time it. `position` is the address of a call's return slot, or the current
 * stack pointer for a range. Returns the id of the call's node, or 0 if it could only be counted. */
ALWAYS_INLINE uint32_t frames_open(const struct libprof_site *site, enum frame_kind kind, uintptr_t position,
                                   uint64_t tag)
{
    struct thread *thread = frames_enter(position, site);
    if (UNLIKELY(!thread))
        return 0;
    position = frames_settle(thread, kind, position, tag);
    struct call_node *node = frames_find_node(thread, site);
    if (LIKELY(node))
        frames_begin_call(thread, node, kind, position, tag);
    frames_leave();
    return node ? node->stored.id : 0;
}

/* Completes the frame that was opened with `tag`, wherever it is by now; does nothing if there is none. `result` points
 * to what the call returned, or is NULL. */
ALWAYS_INLINE void frames_close(uintptr_t position, uint64_t tag, const uintptr_t *result)
{
    struct thread *thread = frames_enter(position, NULL);
    if (UNLIKELY(!thread))
        return;
    uint64_t now = ticks_now();
    struct frame *frame = thread->top;
    /* A frame with its parent's position is a range, or the last of a chain of tail calls. */
    bool is_alone = frame->tag == tag && (tag & FRAME_RANGE_BIT || frame[-1].position != frame->position);
    if (LIKELY(is_alone && !frame->notes)) {
        call_tree_add_duration(frame->node->totals, frames_pop(thread, frame, now));
    } else {
        thread->result = result ? (int64_t)*result : 0;
        if (is_alone)
            frames_close_noted(thread, now);
        else
            frames_close_slowly(thread, position, tag, now);
    }
    frames_leave();
}

/* Ends the innermost call, which an exception or a cancellation is unwinding. */
void frames_unwind(void);

/* Ends the calls that a longjmp leaves, on its way from the stack position `position` to `target`. */
void frames_jump(uintptr_t position, uintptr_t target);

/* Ends the ranges that the thread leaves open as it exits. */
void frames_end_ranges(void);

#endif
