#include "preload/marks/notes.h"

#include "preload/frames/frames.h"
#include "preload/store/capture.h"

static bool is_word(const char *text, const char *word)
{
    while (*word && *text == *word)
        text++, word++;
    return *text == *word;
}

static void allocate_labels(void *context)
{
    struct frame_notes *notes = context;
    notes->labels = memory_alloc(sizeof *notes->labels);
}

/* A label that is NULL stands for the number. Returns false without memory. */
static bool write_note(struct frame_notes *notes, const char *key, const char *label, int64_t number)
{
    struct amount *amount = is_word(key, "flops") ? &notes->flops : is_word(key, "bytes") ? &notes->bytes : NULL;
    if (amount && !label) {
        amount->number += number > 0 ? (uint64_t)number : 0;
        return true;
    }
    if (!notes->labels)
        isolate(allocate_labels, notes);
    if (!notes->labels)
        return false;
    if (notes->labels->length == 0)
        group_text_begin(notes->labels);
    group_text_replace_key(notes->labels, key);
    if (label)
        group_text_add_string(notes->labels, label);
    else
        group_text_add_number(notes->labels, number);
    return true;
}

static void attach(const char *key, const char *label, int64_t number)
{
    uintptr_t position = (uintptr_t)__builtin_frame_address(0);
    struct thread *thread = key ? frames_enter(position, NULL) : NULL;
    if (!thread)
        return;
    frames_settle(thread, FRAME_RANGE, position, 0);
    if (budget_is_on)
        budget_exempt_open_calls(thread);
    struct frame *frame = thread->top;
    if (frame != thread->frames && !frame_notes_innermost_is_left_out(thread, position)) {
        if (!frame->notes)
            frame->notes = frame_notes_new(thread);
        if (!frame->notes || !write_note(frame->notes, key, label, number))
            capture_count_loss(LOSS_NOTES);
    }
    frames_leave();
}

void libprof_frame_number(const char *key, int64_t number)
{
    attach(key, NULL, number);
}

void libprof_frame_label(const char *key, const char *label)
{
    attach(key, label ? label : "", 0);
}
