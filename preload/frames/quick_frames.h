/* frames_open() and frames_close() for the common cases that the quick gate's assembly does not take: ranges, and calls
 * with a rule. These call nothing, and so have few registers to save. Whatever else they meet, they return with nothing
 * changed, for the general functions to deal with. Hook code. */
#ifndef LIBPROF_QUICK_FRAMES_H
#define LIBPROF_QUICK_FRAMES_H

#include "preload/arguments/evaluate.h"
#include "preload/frames/frames.h"
#include "preload/frames/window.h"

/* As frames_enter(), for a thread that needs nothing for a call but two readings of the processor's counter. */
ALWAYS_INLINE bool quick_frames_enter(uintptr_t position)
{
    return LIKELY(this_thread.quick_epoch == process_page.epoch && machine_replace(&this_thread.busy, IDLE, position));
}

ALWAYS_INLINE void quick_frames_leave(void)
{
    SIGNAL_FENCE();
    this_thread.busy = IDLE;
}

/* Whether a frame at `position` simply goes on top. */
ALWAYS_INLINE bool quick_frames_has_place(const struct thread *thread, uintptr_t position)
{
    return LIKELY(!window_judges_calls() && thread->top->position > position && thread->top != thread->last);
}

/* Opens the next range of `domain`, and returns its node; or NULL. */
ALWAYS_INLINE const struct call_node *quick_frames_open_range(const struct libprof_site *site, uintptr_t position,
                                                              uint32_t domain)
{
    if (!quick_frames_enter(position))
        return NULL;
    struct thread *thread = this_thread.thread;
    struct frame *top = thread->top;
    struct call_node *node =
        quick_frames_has_place(thread, position) ? call_tree_find(thread, top->stored.node, site) : NULL;
    if (LIKELY(node)) {
        node->stored.calls++;
        frames_fill(top + 1, node, top->position, frames_range_tag(domain, thread->range_depths[domain]++));
        frames_start(thread, top + 1, cpu_counter());
    }
    quick_frames_leave();
    return node;
}

ALWAYS_INLINE bool quick_frames_push_by_rule(struct thread *thread, const struct libprof_site *site,
                                             const struct bound_rule *bound, const uintptr_t *return_slot)
{
    uintptr_t position = (uintptr_t)return_slot;
    if (!quick_frames_has_place(thread, position) || UNLIKELY(!thread->evaluation))
        return false;
    struct frame *top = thread->top;
    uint64_t first_ticks = top != thread->frames ? cpu_counter() : 0;
    struct call_outcome *outcome = evaluate_recall(thread->evaluation, bound, site, return_slot);
    if (UNLIKELY(!outcome))
        return false;
    struct function_totals *row = outcome->group.row_totals;
    /* Calls that have rules tend to do enough work to empty the cache, and this saves two misses. */
    struct call_node *node = outcome->latest_node;
    if (UNLIKELY(!node || node->stored.parent != top->stored.node))
        node = outcome->latest_node = call_tree_find(thread, top->stored.node, outcome->group.site);
    if (UNLIKELY(!node || (row->outermost_group && row->outermost_group->open)))
        return false;
    struct frame_notes *notes = NULL;
    if (outcome->flops | outcome->bytes) {
        if (UNLIKELY(!(notes = thread->spare_notes)))
            return false;
        thread->spare_notes = notes->next_spare;
        notes->flops = (struct amount){outcome->flops, bound->flops.type};
        notes->bytes = (struct amount){outcome->bytes, bound->bytes.type};
    }
    node->stored.calls++;
    row->outermost_group = node->totals;
    frames_fill(top + 1, node, position, frames_call_tag(position, *return_slot));
    uint64_t now = cpu_counter();
    frames_start(thread, top + 1, now);
    top[1].notes = notes;
    if (first_ticks)
        top->node->totals->stored.setup_ticks += now - first_ticks;
    return true;
}

/* As chosen_frames_open(), for a call that is no tail call, and a rule that has few inputs. */
ALWAYS_INLINE bool quick_frames_open_by_rule(const struct libprof_site *site, const struct bound_rule *bound,
                                             const uintptr_t *return_slot)
{
    if (!quick_frames_enter((uintptr_t)return_slot))
        return false;
    bool is_open = quick_frames_push_by_rule(this_thread.thread, site, bound, return_slot);
    quick_frames_leave();
    return is_open;
}

ALWAYS_INLINE bool quick_frames_pop(struct thread *thread, uint64_t tag, const uintptr_t *result)
{
    struct frame *frame = thread->top;
    if (UNLIKELY(thread->events || frame->tag != tag))
        return false;
    uint64_t now = cpu_counter();
    struct function_totals *totals = frame->node->totals;
    struct frame_notes *notes = frame->notes;
    /* A call with its parent's position is the last of a chain of tail calls. */
    if (UNLIKELY(now < frame->stored.start_ticks || (result && frame[-1].position == frame->position) ||
                 (notes && (!result || !frame_notes_have_only_amounts(notes)))))
        return false;
    uint64_t *bucket = call_tree_pending_bucket(totals);
    if (UNLIKELY(!bucket))
        return false;
    ++*bucket;
    totals->stored.pending_ticks = frames_charge(thread, frame, now, now - frame->stored.start_ticks);
    if (notes) {
        frame->notes = NULL;
        frame_notes_add_amounts(totals, notes, (int64_t)*result);
        frame_notes_keep_spare(thread, notes);
    }
    return true;
}

/* As frames_close(). `result` is NULL for a range, and only then. */
ALWAYS_INLINE bool quick_frames_close(uintptr_t position, uint64_t tag, const uintptr_t *result)
{
    if (!quick_frames_enter(position))
        return false;
    bool is_closed = quick_frames_pop(this_thread.thread, tag, result);
    quick_frames_leave();
    return is_closed;
}

#endif
