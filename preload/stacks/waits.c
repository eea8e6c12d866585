#include "preload/stacks/waits.h"

#include "preload/frames/counters.h"
#include "preload/process/isolation.h"
#include "preload/process/process.h"
#include "preload/process/ticks.h"
#include "preload/stacks/sample_policy.h"

#include <sys/resource.h>

enum { LONG_WAIT_NS = 4000000, LEAST_CHARGE_NS = 50000 };

struct ended_wait {
    struct sampled_thread *thread;
    struct registers registers;
    uintptr_t function;
    uint64_t long_ns; /* zero for a brief call */
};

void waits_begin(struct sampled_thread *thread, const uintptr_t *return_slot, uintptr_t function, bool has_frame)
{
    struct open_wait *open = &thread->waits.open;
    /* The quick way out of the gate would close a wrapped call without telling. */
    if (this_thread.quick_epoch != UINT64_MAX)
        open->quick_epoch = this_thread.quick_epoch;
    this_thread.quick_epoch = UINT64_MAX;
    open->return_slot = 0;
    SIGNAL_FENCE();
    open->function = function;
    open->caller = *return_slot;
    open->has_frame = has_frame;
    open->start_ns = ticks_monotonic_ns();
    __atomic_store_n(&open->return_slot, (uintptr_t)return_slot, __ATOMIC_RELEASE);
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* A thread that never gave up its processor was only kept from it. */
static uint64_t take_time_off(struct thread_waits *waits, struct thread_clocks now)
{
    struct rusage usage = {0};
    SYS(getrusage, RUSAGE_THREAD, &usage);
    uint64_t wall_ns = now.wall_ns - waits->settled.wall_ns, cpu_ns = now.cpu_ns - waits->settled.cpu_ns;
    bool has_blocked = (uint64_t)usage.ru_nvcsw != waits->switches;
    waits->switches = (uint64_t)usage.ru_nvcsw;
    waits->settled = now;
    return has_blocked && wall_ns > cpu_ns ? wall_ns - cpu_ns : 0;
}

/* Divides the time off the processor since it last did. Returns the part of a long call that has just ended. */
static uint64_t settle(struct thread_waits *waits, struct thread_clocks now, uint64_t long_ns)
{
    uint64_t off_ns = take_time_off(waits, now), of_long_ns = smaller(long_ns, off_ns);
    waits->owed_ns += smaller(waits->brief_ns - waits->settled_brief_ns, off_ns - of_long_ns);
    waits->settled_brief_ns = waits->brief_ns;
    return of_long_ns;
}

void waits_settle(struct sampled_thread *thread, struct thread_clocks now)
{
    struct thread_waits *waits = &thread->waits;
    if (waits->open.return_slot)
        return;
    if (waits->brief_ns == waits->settled_brief_ns)
        waits->settled = now;
    else
        settle(waits, now, 0);
}

static void charge_wait(void *context)
{
    const struct ended_wait *ended = context;
    struct sampled_thread *thread = ended->thread;
    /* A vfork child runs on its parent's thread. */
    if (SYS(gettid) != thread->tid)
        return;
    struct thread_clocks now = sampled_thread_read_clocks(thread);
    uint64_t charge_ns = settle(&thread->waits, now, ended->long_ns);
    if (!ended->long_ns && thread->waits.owed_ns >= LEAST_CHARGE_NS) {
        charge_ns = thread->waits.owed_ns;
        thread->waits.owed_ns = 0;
    }
    if (charge_ns < LEAST_CHARGE_NS)
        return;
    struct walked_stack stack;
    struct sample_amounts amounts = {.wait_samples = 1, .wait_ns = charge_ns};
    stack_walk(&stack, (struct unwind_cursor){ended->registers, .was_interrupted = true}, ended->function);
    sampled_thread_add_sample(thread, &stack, now, amounts);
    sample_policy_note(amounts);
}

static void take_sample(void *ended)
{
    counters_leave_out(charge_wait, ended);
}

__attribute__((noinline)) static void sample_from_here(struct sampled_thread *thread, uint64_t long_ns)
{
    struct ended_wait ended;
    ended.thread = thread;
    ended.function = thread->waits.open.function;
    ended.long_ns = long_ns;
    registers_from_here(&ended.registers);
    isolate(take_sample, &ended);
}

void waits_end(struct sampled_thread *thread)
{
    struct thread_waits *waits = &thread->waits;
    uint64_t length_ns = ticks_monotonic_ns() - waits->open.start_ns;
    bool is_long = length_ns >= LONG_WAIT_NS;
    waits->brief_ns += is_long ? 0 : length_ns;
    bool is_due = is_long || waits->brief_ns >= waits->next_sample_ns;
    if (is_due && !is_long)
        waits->next_sample_ns = waits->brief_ns + sampled_thread_draw(thread, 2 * LONG_WAIT_NS);
    if (is_due && thread->timer >= 0 && (is_long || waits->brief_ns >= LEAST_CHARGE_NS))
        sample_from_here(thread, is_long ? length_ns : 0);
    waits->open.return_slot = 0;
    if (waits->open.quick_epoch == process_page.epoch && !this_thread.shared_epoch)
        this_thread.quick_epoch = waits->open.quick_epoch;
    waits->open.quick_epoch = 0;
}

void waits_sample_open(struct sampled_thread *thread)
{
    uintptr_t slot = __atomic_load_n(&thread->waits.open.return_slot, __ATOMIC_ACQUIRE);
    struct open_wait open = thread->waits.open;
    struct thread_clocks now = sampled_thread_read_clocks(thread);
    uint64_t length_ns = now.wall_ns - open.start_ns, cpu_ns = now.cpu_ns - thread->waits.settled.cpu_ns;
    if (!slot || thread == sampled_thread || open.start_ns > now.wall_ns || length_ns < LONG_WAIT_NS + cpu_ns)
        return;
    /* Its other registers are out of reach. */
    struct unwind_cursor cursor = {0};
    struct walked_stack stack;
    registers_return(&cursor.registers, slot, open.caller);
    stack_walk_other_thread(&stack, cursor, open.function);
    if (sampled_thread_count_time(thread, now))
        sample_records_add(&thread->account, &stack, (struct open_call_place){0},
                           (struct sample_amounts){.wait_samples = 1, .wait_ns = length_ns - cpu_ns});
}
