#include "preload/frames/budget.h"

#include "preload/frames/budget_records.h"
#include "preload/frames/counters.h"
#include "preload/frames/frame_notes.h"
#include "preload/frames/window.h"
#include "preload/process/process.h"
#include "preload/process/run.h"
#include "preload/process/ticks.h"
#include "preload/store/messages.h"
#include "report/settings/setting_values.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    FIRST_TIMED_CALLS = 32768, /* of a thread. They cost a few milliseconds, and keep short runs exact */
    CALLS_BETWEEN_THREAD_REVIEWS = 512,
    CALLS_BETWEEN_REVIEWS = 64, /* of a function whose every call is timed */
    SPOT_CHECKS_BETWEEN_REVIEWS = 4,
    MOST_GAP_FACTOR = 1 << 14,
    MOST_COLD_FACTOR = 4,  /* of the cost of a call, over that in a tight loop */
    LONG_CALL_FACTOR = 16, /* a call that lasts this many least gaps spends too little of the budget to be estimated */
    LEAST_CALLS_A_PERIOD = 32, /* so that the calls after a function's last spot check are a small part of them all */
    COLD_HOOKS_FACTOR = 256,   /* hooks that were idle for the cost of this many calls may have left the caches */
    LEAST_REHEARSED_PERIOD = 16,
    EXEMPT_DEPTH = 16,
    FIRST_CLOCK_READINGS = 32,
};

bool budget_is_on;
static uint64_t share; /* of SETTING_WHOLE_SHARE */
static uint16_t test_period;

void budget_init(void)
{
    share = settings_size(&settings, SETTING_BUDGET);
    unsigned long period = strtoul(list_find_variable(environ, TEST_BUDGET_PERIOD_VARIABLE) ?: "0", NULL, 10);
    test_period = period < LIMIT_SPOT_CHECK_PERIOD ? (uint16_t)period : LIMIT_SPOT_CHECK_PERIOD;
    budget_is_on = share > 0 && !counters_measure_calls();
    if (share && !budget_is_on)
        messages_warn(WARNING_SETTING,
                      "LIBPROF_BUDGET is ignored and every call is timed, because counters must be read at every call");
}

bool budget_covers(const struct libprof_site *site)
{
    return budget_is_on && site->id < LIMIT_ESTIMATED_SITES && site->window_role == WINDOW_FOLLOWS &&
           !site->begins_step;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t within(uint64_t value, uint64_t least, uint64_t most)
{
    return value < least ? least : smaller(value, most);
}

/* The time from one timed call to the next at which timing takes just the budget. */
static uint64_t least_gap_ticks(const struct thread_budget *budget)
{
    uint64_t warm = capture_header->call_cost_ticks + 1ULL;
    return within(budget->call_cost_ticks, warm, warm * MOST_COLD_FACTOR) * SETTING_WHOLE_SHARE / share;
}

/* The thread's functions all get the same gap, which grows until together they keep to the budget. */
static void review_thread(struct thread_budget *budget)
{
    uint64_t elapsed = budget->left_ticks - budget->reviewed_ticks;
    uint64_t in_hooks = elapsed - smaller(elapsed, budget->program.ticks - budget->reviewed_program_ticks);
    /* A call has two stretches, which hold about two clock readings each of libprof's. */
    budget->call_cost_ticks = in_hooks / CALLS_BETWEEN_THREAD_REVIEWS + 4 * clock_cost_ticks(&budget->clock_cost);
    uint64_t least = least_gap_ticks(budget), actual = smaller(elapsed / CALLS_BETWEEN_THREAD_REVIEWS, 2 * least);
    /* Functions take up a new gap only at their own reviews, so a full correction would overshoot. */
    budget->gap_ticks = within(budget->gap_ticks * 1024 / (768 + 256 * actual / least), least, least * MOST_GAP_FACTOR);
    budget->reviewed_ticks = budget->left_ticks;
    budget->reviewed_program_ticks = budget->program.ticks;
}

static void review_function(const struct thread_budget *budget, struct function_totals *totals)
{
    struct pace *pace = &totals->pace;
    uint64_t now = ticks_now(), least = least_gap_ticks(budget);
    uint64_t calls = pace->timed_calls + (pace->countdown ? capture_untimed_calls(pace->countdown->word) : 0);
    uint64_t gap = budget->gap_ticks > least ? budget->gap_ticks : least;
    uint64_t period = (calls - pace->reviewed_calls) * gap / (now - pace->reviewed_ticks + 1) + 1;
    period = smaller(smaller(period, LIMIT_SPOT_CHECK_PERIOD), calls / LEAST_CALLS_A_PERIOD);
    if (pace->is_exempt || budget->timed_calls < FIRST_TIMED_CALLS ||
        totals->stored.outermost_ticks / pace->timed_calls > least * LONG_CALL_FACTOR)
        period = 1;
    pace->untimed_per_spot_check = (uint16_t)(period - (period > 0));
    pace->reviewed_calls = calls;
    pace->reviewed_ticks = now;
    pace->calls_since_review = 0;
}

/* From 0 to `most`. A fixed period could fall in step with a pattern in the program. */
static uint32_t draw(struct thread_budget *budget, uint32_t most)
{
    budget->random += HASH_MULTIPLIER;
    uint64_t bits = hash_number(hash_mix(hash_mix(budget->random, 0), 0), 32);
    return (uint32_t)(bits * (most + 1) >> 32);
}

/* One store, so that the count is right whenever the process is read or killed. */
static void set_countdown(struct capture_countdown *countdown, uint32_t calls)
{
    uint64_t word = (capture_untimed_calls(countdown->word) + calls) << CAPTURE_COUNTDOWN_BITS | calls;
    __atomic_store_n(&countdown->word, word, __ATOMIC_RELAXED);
}

/* The ways into and out of a cold hook lie in the spot check, and can take longer than the call. So the chosen call
 * only warms them, and the next is the spot check. Decided by the last chosen call, or the spot check would depend on
 * its own past.
 */
static bool rehearses(const struct thread_budget *budget, struct pace *pace)
{
    if (pace->is_rehearsed)
        return pace->is_rehearsed = false;
    pace->is_rehearsed = pace->found_hooks_cold && pace->untimed_per_spot_check >= LEAST_REHEARSED_PERIOD;
    pace->found_hooks_cold = budget->idle_ticks > COLD_HOOKS_FACTOR * (uint64_t)capture_header->call_cost_ticks;
    return pace->is_rehearsed;
}

uint32_t budget_weigh_call(struct thread *thread, struct call_node *node, bool has_countdown)
{
    struct function_totals *totals = node->totals;
    struct pace *pace = &totals->pace;
    if (++thread->budget.timed_calls % CALLS_BETWEEN_THREAD_REVIEWS == 0)
        review_thread(&thread->budget);
    if (!has_countdown)
        return 0;
    pace->timed_calls++;
    pace->is_recursive |= totals->open > 0;
    /* Otherwise chance did not choose this call, and it stands only for itself. */
    if (pace->countdown && (!this_thread.countdowns || (int16_t)pace->countdown->word > 0))
        return 0;
    if (rehearses(&thread->budget, pace))
        return 0;
    uint32_t weight = pace->untimed_per_spot_check;
    if (++pace->calls_since_review >= (weight ? SPOT_CHECKS_BETWEEN_REVIEWS : CALLS_BETWEEN_REVIEWS))
        review_function(&thread->budget, totals);
    if (UNLIKELY(test_period) && !pace->is_exempt)
        pace->untimed_per_spot_check = test_period;
    if (pace->untimed_per_spot_check && !pace->countdown && !budget_records_add_countdown(thread, node))
        pace->is_exempt = true, pace->untimed_per_spot_check = 0;
    if (pace->countdown) {
        pace->countdown->is_recursive = pace->is_recursive;
        set_countdown(pace->countdown, draw(&thread->budget, 2 * pace->untimed_per_spot_check));
    }
    return weight && (node->spot_checks || budget_records_add_spot_checks(node)) ? weight : 0;
}

/* It can double while the core's other thread is busy, so it is measured beside the spot checks. */
static uint64_t measure_clock(struct thread_budget *budget)
{
    do {
        uint64_t first = ticks_now();
        clock_cost_add(&budget->clock_cost, ticks_now() - first);
    } while (budget->clock_cost.readings < FIRST_CLOCK_READINGS);
    return clock_cost_ticks(&budget->clock_cost);
}

void budget_add_spot_check(struct thread *thread, const struct frame *frame)
{
    if (!frame->notes || !frame->notes->spot_check.weight)
        return;
    const struct spot_check *spot_check = &frame->notes->spot_check;
    struct stretches now = thread->budget.program, before = spot_check->program_before;
    budget_records_add_spot_check(frame->node->spot_checks, spot_check->weight, measure_clock(&thread->budget),
                                  (struct stretches){now.ticks - before.ticks, now.count - before.count},
                                  spot_check->own);
}

void budget_exempt_open_calls(struct thread *thread)
{
    /* Or a signal handler could count between the reading of a countdown and its writing. */
    this_thread.countdowns = NULL;
    SIGNAL_FENCE();
    for (struct frame *frame = thread->top; frame > thread->frames && thread->top - frame < EXEMPT_DEPTH; frame--) {
        struct pace *pace = &frame->node->totals->pace;
        pace->is_exempt = true;
        pace->untimed_per_spot_check = 0;
        if (pace->countdown)
            set_countdown(pace->countdown, 0);
    }
}

void budget_on_enter(struct thread *thread)
{
    int64_t ticks = (int64_t)(ticks_now() - thread->budget.left_ticks);
    ticks = ticks > 0 ? ticks : 0;
    thread->budget.program.ticks += (uint64_t)ticks;
    thread->budget.program.count++;
    thread->budget.idle_ticks = (uint64_t)ticks;
    struct frame_notes *notes = thread->top->notes;
    if (notes) {
        notes->spot_check.own.ticks += (uint64_t)ticks;
        notes->spot_check.own.count++;
    }
}

/* The callees of a spot check are all timed, or its self time would not be known. */
void budget_on_leave(void)
{
    struct thread *thread = this_thread.epoch == process_page.epoch ? this_thread.thread : NULL;
    bool may_count = thread && !this_thread.shared_epoch &&
                     !(thread->top->notes && thread->top->notes->spot_check.weight) &&
                     (!window_judges_calls() || window_is_open());
    this_thread.countdowns = may_count ? thread->budget.countdowns : NULL;
    if (thread)
        thread->budget.left_ticks = ticks_now();
}
