/* A thread's call paths, and the durations of each function on it. Hook code, for the owning thread only. */
#ifndef LIBPROF_CALL_TREE_H
#define LIBPROF_CALL_TREE_H

#include "preload/frames/thread_block.h"

static inline uint64_t call_tree_key(uint32_t parent, const struct libprof_site *site)
{
    return (uint64_t)parent << 32 | site->id;
}

static inline struct child_slot *call_tree_slot(const struct thread *thread, uint64_t key)
{
    for (uint64_t index = hash_number(key, 32);; index++) {
        struct child_slot *slot = &thread->children[index & thread->child_mask];
        if (LIKELY(slot->key == key) || !slot->key)
            return slot;
    }
}

/* Returns the child of the node `parent` for `site`, or NULL if there is none yet. */
static inline struct call_node *call_tree_find(const struct thread *thread, uint32_t parent,
                                               const struct libprof_site *site)
{
    return call_tree_slot(thread, call_tree_key(parent, site))->node;
}

/* The same, adding it on first use. `parent` may also be CAPTURE_FOLDED or CAPTURE_DETACHED. Once the tree is full, it
 * returns the site's folded node. NULL without memory. */
struct call_node *call_tree_child(struct thread *thread, uint32_t parent, const struct libprof_site *site);

/* Whether any thread has a node of that id. */
bool call_tree_has_node(uint32_t id);

/* Returns NULL without memory. */
struct capture_histogram_block *call_tree_add_histogram_block(struct function_totals *totals, unsigned block);

/* Records one completed call. It files the previous duration and keeps this one pending, so that the processor need
 * not wait for the clock to learn which bucket to load. */
static inline void call_tree_add_duration(struct function_totals *totals, uint64_t ticks)
{
    struct capture_totals *stored = &totals->stored;
    uint64_t previous = stored->pending_ticks;
    stored->pending_ticks = ticks;
    if (UNLIKELY(previous == CAPTURE_NO_DURATION))
        return;
    if (UNLIKELY(previous < stored->min_ticks))
        stored->min_ticks = previous;
    if (UNLIKELY(previous > stored->max_ticks))
        stored->max_ticks = previous;
    unsigned step, index = capture_histogram_block_of(previous, &step);
    struct capture_histogram_block *block = totals->histogram[index];
    if (LIKELY(block) || (block = call_tree_add_histogram_block(totals, index)))
        block->counts[step]++;
}

/* The bucket that call_tree_add_duration() would add one to; NULL if it would have more to do. */
static inline uint64_t *call_tree_pending_bucket(const struct function_totals *totals)
{
    uint64_t ticks = totals->stored.pending_ticks;
    if (UNLIKELY(ticks < totals->stored.min_ticks || ticks > totals->stored.max_ticks))
        return NULL;
    unsigned step, index = capture_histogram_block_of(ticks, &step);
    return LIKELY(totals->histogram[index]) ? &totals->histogram[index]->counts[step] : NULL;
}

/* Records a finished stretch of work that had no frame, and so no children. */
static inline void call_tree_add_whole(struct call_node *node, uint64_t ticks)
{
    node->stored.total_ticks += ticks;
    node->totals->stored.outermost_ticks += ticks;
    call_tree_add_duration(node->totals, ticks);
}

/* Under the lock. */
void call_tree_leave_capture(void);

#endif
