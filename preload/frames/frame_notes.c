#include "preload/frames/frame_notes.h"

#include "preload/frames/call_tree.h"
#include "preload/frames/frame_tags.h"
#include "preload/frames/left_out.h"
#include "preload/frames/loans.h"
#include "preload/frames/window.h"
#include "preload/process/spent.h"
#include "preload/store/capture.h"

static void allocate(void *notes)
{
    *(struct frame_notes **)notes = spent_note_memory(memory_alloc(sizeof(struct frame_notes)));
}

struct frame_notes *frame_notes_new(struct thread *thread)
{
    if (!thread->spare_notes)
        isolate(allocate, &thread->spare_notes);
    struct frame_notes *notes = thread->spare_notes;
    if (notes)
        thread->spare_notes = notes->next_spare;
    return notes;
}

void frame_notes_release_window(struct frame_notes *notes)
{
    if (notes && notes->holds_window) {
        notes->holds_window = false;
        window_release();
    }
}

void frame_notes_discard(struct thread *thread, struct frame_notes **notes)
{
    struct frame_notes *ended = *notes;
    if (!ended)
        return;
    *notes = NULL;
    frame_notes_release_window(ended);
    if (ended->loan)
        loans_withdraw(ended->loan);
    ended->loan = NULL;
    ended->spot_check.weight = 0;
    if (ended->labels)
        ended->labels->length = 0;
    left_out_clear(ended->left_out);
    frame_notes_keep_spare(thread, ended);
}

/* A label comes when the frame has its place in the tree already, so its group is recorded beside that. */
static void add_to_labelled_group(struct thread *thread, const struct frame_notes *notes,
                                  const struct libprof_site *site, uint64_t ticks)
{
    const struct libprof_site *group =
        sites_find_or_add_sub_row(site->base ? site->base : site, SUB_ROW_GROUP, group_text_end(notes->labels));
    struct call_node *node = group ? call_tree_child(thread, CAPTURE_DETACHED, group) : NULL;
    if (!node) {
        capture_count_loss(LOSS_NOTES);
        return;
    }
    node->stored.calls++;
    call_tree_add_whole(node, ticks);
    frame_notes_add_amounts(node->totals, notes, thread->result);
}

void frame_notes_complete(struct thread *thread, struct frame_notes **notes, struct function_totals *totals,
                          uint64_t ticks)
{
    if (!*notes)
        return;
    frame_notes_add_amounts(totals, *notes, thread->result);
    if ((*notes)->labels && (*notes)->labels->length)
        add_to_labelled_group(thread, *notes, totals->site, ticks);
    frame_notes_discard(thread, notes);
}

void frame_notes_leave_out(struct thread *thread, uintptr_t return_slot, uint64_t tag)
{
    struct frame *around = thread->top;
    bool is_of_python = tag & FRAME_RANGE_BIT && tag & FRAME_PYTHON_BIT;
    if (around == thread->frames || is_of_python)
        return;
    if (!around->notes)
        around->notes = frame_notes_new(thread);
    if (!around->notes || !left_out_note(&around->notes->left_out, return_slot, tag))
        capture_count_loss(LOSS_NOTES);
}

bool frame_notes_innermost_is_left_out(struct thread *thread, uintptr_t position)
{
    const struct frame *top = thread->top;
    return top->node->totals->site->sub_row == SUB_ROW_LEFT_OUT ||
           (top->notes && left_out_has_open(top->notes->left_out, thread, position));
}
