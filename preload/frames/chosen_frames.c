#include "preload/frames/chosen_frames.h"

#include "preload/arguments/evaluate.h"
#include "preload/frames/loans.h"
#include "preload/frames/window.h"
#include "preload/process/spent.h"
#include "preload/store/capture.h"

static void allocate_evaluation(void *context)
{
    struct thread *thread = context;
    thread->evaluation = spent_note_memory(memory_alloc(sizeof *thread->evaluation));
}

/* Returns false without memory. */
static bool find_group(struct thread *thread, const struct libprof_site *site, const char *text,
                       struct call_group *group)
{
    group->site = sites_find_or_add_sub_row(site, SUB_ROW_ARGUMENTS, text);
    const struct call_node *anchor = group->site ? call_tree_child(thread, CAPTURE_DETACHED, site) : NULL;
    group->row_totals = anchor ? anchor->totals : NULL;
    return anchor != NULL;
}

/* Returns the site to record a call in `group` as, or NULL without memory.
 *
 * A group's totals know only its own recursion, but a row's total must count the outermost call across its groups. So a
 * call inside one of another group is recorded under a sub-row that the reader leaves out of that total. */
ALWAYS_INLINE const struct libprof_site *site_in_group(struct call_group group, struct function_totals **to_lead)
{
    const struct function_totals *outermost = group.row_totals->outermost_group;
    if (LIKELY(!outermost || !outermost->open))
        *to_lead = group.row_totals;
    else if (outermost->site != group.site)
        return sites_find_or_add_sub_row(group.site->base, SUB_ROW_INNER_ARGUMENTS, group.site->name);
    return group.site;
}

static const struct libprof_site *site_by_text(struct thread *thread, const struct libprof_site *site, const char *text,
                                               struct function_totals **to_lead)
{
    struct call_group group;
    return find_group(thread, site, text, &group) ? site_in_group(group, to_lead) : NULL;
}

ALWAYS_INLINE const struct libprof_site *site_by_rule(struct thread *thread, const struct libprof_site *site,
                                                      const struct bound_rule *bound, uintptr_t return_slot,
                                                      struct function_totals **to_lead)
{
    if (UNLIKELY(!thread->evaluation))
        isolate(allocate_evaluation, thread);
    struct evaluation *evaluation = thread->evaluation;
    if (UNLIKELY(!evaluation))
        return NULL;
    evaluate_call(evaluation, bound, (const uintptr_t *)return_slot, thread->stored);
    const struct libprof_site *row =
        evaluation->precision == PRECISION_NONE ? site : sites_variant(site, (enum site_variant)evaluation->precision);
    struct call_group group;
    if (!row)
        return NULL;
    if (!evaluate_find_group(evaluation, bound, row, &group)) {
        if (!find_group(thread, row, evaluate_group_text(evaluation, bound), &group))
            return NULL;
        evaluate_remember_group(evaluation, bound, row, group);
    }
    evaluate_remember_outcome(evaluation, bound, site, group);
    if (UNLIKELY(!evaluation->is_whole))
        capture_count_loss(LOSS_ARGUMENTS);
    return site_in_group(group, to_lead);
}

ALWAYS_INLINE struct frame_notes *notes_for(struct thread *thread, const struct evaluation *evaluation,
                                            bool holds_window)
{
    if (!holds_window && !(evaluation && (evaluation->flops.number || evaluation->bytes.number)))
        return NULL;
    struct frame_notes *notes = frame_notes_new(thread);
    if (!notes) {
        capture_count_loss(LOSS_NOTES);
        return NULL;
    }
    if (evaluation) {
        notes->flops = evaluation->flops;
        notes->bytes = evaluation->bytes;
    }
    if ((notes->holds_window = holds_window))
        window_hold();
    return notes;
}

static void apply_budget(struct thread *thread, struct call_node *node, enum frame_kind kind, bool has_countdown,
                         struct frame_notes **notes)
{
    if (kind == FRAME_RANGE)
        budget_exempt_open_calls(thread);
    uint32_t weight = budget_weigh_call(thread, node, has_countdown);
    if (weight && (*notes || (*notes = frame_notes_new(thread))))
        (*notes)->spot_check = (struct spot_check){.weight = weight, .program_before = thread->budget.program};
}

ALWAYS_INLINE uint32_t open_chosen(const struct libprof_site *site, enum frame_kind kind, uintptr_t position,
                                   uint64_t tag, const struct bound_rule *bound, const char *group_text,
                                   bool has_countdown)
{
    const struct libprof_site *called = site;
    struct thread *thread = frames_enter(position, site);
    if (!thread)
        return 0;
    uintptr_t return_slot = position;
    position = frames_settle(thread, kind, position, tag);
    bool is_of_collector = kind == FRAME_RANGE && frames_range_domain(tag) == DOMAIN_OF_COLLECTORS;
    if (window_judges_calls() && !(site = window_choose(thread, site, is_of_collector))) {
        frame_notes_leave_out(thread, return_slot, tag);
        frames_leave();
        return LIBPROF_LEFT_OUT;
    }
    if (site->sub_row == SUB_ROW_LEFT_OUT)
        bound = NULL;
    /* The measured cost of a call is that of one with no rule, so a rule's time is added to the caller's overhead. */
    struct function_totals *to_lead = NULL,
                           *caller = bound && thread->top != thread->frames ? thread->top->node->totals : NULL;
    uint64_t overhead_at_zero = caller ? caller->stored.setup_ticks - ticks_now() : 0;
    const struct libprof_site *group = bound ? site_by_rule(thread, site, bound, return_slot, &to_lead) : site;
    /* Unless counters come first, the frame's own reading of the clock will do. */
    if (UNLIKELY(thread->counters) && caller) {
        caller->stored.setup_ticks = overhead_at_zero + ticks_now();
        caller = NULL;
    }
    if (group_text && site->sub_row != SUB_ROW_LEFT_OUT)
        group = site_by_text(thread, site, group_text, &to_lead);
    if (!group)
        untimed_count_call(site, LOSS_MEMORY);
    struct call_node *node = group ? frames_find_node(thread, group) : NULL;
    if (node) {
        struct frame_notes *notes = notes_for(thread, bound && bound->has_amounts ? thread->evaluation : NULL,
                                              site->window_role == WINDOW_HOLDS);
        if (budget_is_on)
            apply_budget(thread, node, kind, has_countdown && group == called, &notes);
        frames_begin_call(thread, node, kind, position, tag);
        thread->top->notes = notes;
        if (to_lead)
            to_lead->outermost_group = node->totals;
        if (caller)
            caller->stored.setup_ticks = overhead_at_zero + thread->top->stored.start_ticks;
    }
    frames_leave();
    return node ? node->stored.id : 0;
}

uint32_t chosen_frames_open(const struct libprof_site *site, enum frame_kind kind, uintptr_t position, uint64_t tag,
                            const struct bound_rule *bound, bool has_countdown)
{
    return open_chosen(site, kind, position, tag, bound, NULL, has_countdown);
}

uint32_t chosen_frames_open_range(const struct libprof_site *site, uintptr_t position, uint64_t tag, const char *group)
{
    return open_chosen(site, FRAME_RANGE, position, tag, NULL, group, false);
}

void chosen_frames_lend(uintptr_t job)
{
    loans_forget_jobs_at(job);
    struct thread *thread = frames_enter((uintptr_t)__builtin_frame_address(0), NULL);
    if (!thread)
        return;
    struct frame *frame = thread->top;
    if (frame != thread->frames) {
        frame->notes = frame->notes ?: frame_notes_new(thread);
        if (frame->notes && frame->notes->loan)
            loans_withdraw(frame->notes->loan);
        if (!frame->notes || !(frame->notes->loan = loans_offer(frame->node, job)))
            capture_count_loss(LOSS_NOTES);
    }
    frames_leave();
}
