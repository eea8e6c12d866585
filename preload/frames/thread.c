#include "preload/frames/thread.h"

#include "preload/arguments/evaluate.h"
#include "preload/frames/budget.h"
#include "preload/frames/counters.h"
#include "preload/frames/frame_stack.h"
#include "preload/frames/timeline.h"
#include "preload/process/debug.h"
#include "preload/process/process.h"
#include "preload/process/spent.h"
#include "preload/process/ticks.h"
#include "preload/store/store.h"
#include "report/base/sys.h"
#include "report/settings/settings.h"

#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>

enum {
    REUSE_PROBES = 16,
    KEYS_WITHOUT_MALLOC = 32, /* glibc allocates on a thread's first use of a higher key */
};

static struct thread *blocks[LIMIT_LIVE_THREADS];
static uint32_t block_count, next_probe, probes_made;
static uint64_t exiting_blocks[LIMIT_LIVE_THREADS / 64]; /* a bit for each whose thread has begun to end */
static struct thread_listeners listeners;
static bool cost_is_measured, has_quick_gate;
static pthread_key_t exit_key = KEYS_WITHOUT_MALLOC;

static void note_exiting(const struct thread *thread, bool is_exiting)
{
    uint32_t index = thread->stored->id - 1;
    if (is_exiting)
        __atomic_fetch_or(&exiting_blocks[index / 64], 1ULL << index % 64, __ATOMIC_RELAXED);
    else
        __atomic_fetch_and(&exiting_blocks[index / 64], ~(1ULL << index % 64), __ATOMIC_RELAXED);
}

static void end_counters(void *thread)
{
    counters_thread_exit(thread, true);
    timeline_release(thread);
    note_exiting(thread, true);
}

static void wait_another_round(void *round)
{
    pthread_setspecific(exit_key, (char *)round + 1);
}

/* The block stays the thread's, because libc goes on calling functions after the last destructor. */
static void on_thread_exit(void *round)
{
    if ((uintptr_t)round < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
        isolate(wait_another_round, round);
    } else if (this_thread.epoch == process_page.epoch) {
        listeners.on_exit();
        isolate_with(ISOLATE_UNCANCELLABLE, end_counters, this_thread.thread);
    }
}

static uint64_t *overhead_of_open_frame(void)
{
    const struct thread *thread = this_thread.epoch == process_page.epoch ? this_thread.thread : NULL;
    return thread && thread->top != thread->frames ? &thread->top->node->totals->stored.setup_ticks : NULL;
}

void thread_init(struct thread_listeners given)
{
    listeners = given;
    isolation_set_account(overhead_of_open_frame);
    has_quick_gate = !list_find_variable(environ, TEST_NO_QUICK_GATE_VARIABLE);
    if (pthread_key_create(&exit_key, on_thread_exit) != 0)
        exit_key = KEYS_WITHOUT_MALLOC;
}

static bool has_ended(const struct thread *thread)
{
    probes_made++;
    return SYS(tgkill, process.pid, thread->stored->tid, 0) == -ESRCH;
}

static struct thread *find_among_exiting(void)
{
    for (uint32_t word = 0; word < COUNT_OF(exiting_blocks); word++) {
        for (uint64_t bits = __atomic_load_n(&exiting_blocks[word], __ATOMIC_RELAXED); bits; bits &= bits - 1) {
            struct thread *thread = blocks[word * 64 + (uint32_t)__builtin_ctzll(bits)];
            if (has_ended(thread))
                return thread;
        }
    }
    return NULL;
}

/* A few probes for each new thread keep the blocks within a small fraction of the live threads. They also find those
 * of threads that ended without their destructors. */
static struct thread *find_ended_block(void)
{
    for (uint32_t probes = REUSE_PROBES; block_count >= LIMIT_ENDED_THREADS && probes > 0; probes--) {
        struct thread *thread = blocks[next_probe++ % block_count];
        if (has_ended(thread))
            return thread;
    }
    return block_count == LIMIT_LIVE_THREADS ? find_among_exiting() : NULL;
}

static void free_block(void *block, size_t size)
{
    (void)size;
    memory_free(((struct thread *)block)->suspended);
    memory_free(block);
}

static struct thread *new_block(void)
{
    static struct child_slot no_children[1];
    struct thread *thread = memory_alloc(sizeof *thread);
    if (!thread)
        return NULL;
    thread->children = no_children;
    thread->stored = store_reserve(sizeof *thread->stored);
    if (thread->stored) {
        /* The stack names the thread, so the thread's record goes first. It counts only once the stack exists. */
        thread->stored->id = block_count + 1;
        capture_publish(thread->stored, RECORD_THREAD);
        if (counters_prepare(thread) && frame_stack_create(thread)) {
            spent_note(free_block, thread, 0);
            return blocks[block_count++] = thread;
        }
        capture_publish(thread->stored, RECORD_UNUSED);
    }
    memory_free(thread);
    return NULL;
}

static void take_block(struct thread *thread)
{
    note_exiting(thread, false);
    counters_thread_exit(thread, false);
    frame_stack_reset(thread);
    thread->step_start_ticks = 0;
    thread->team_node = CAPTURE_NO_PARENT;
    if (thread->evaluation)
        steady_memory_forget(&thread->evaluation->steady);
    /* A forked child pops the ranges that its parent pushed. */
    if (this_thread.thread)
        memcpy(thread->range_depths, this_thread.thread->range_depths, sizeof thread->range_depths);
    else
        memset(thread->range_depths, 0, sizeof thread->range_depths);
    /* A vfork child acts for its parent's thread, whose id it cannot ask for; the main thread's outlives it. */
    thread->stored->tid = SYS(getpid) == process.pid ? (int32_t)SYS(gettid) : process.pid;
    thread->stored->threads++;
    timeline_attach(thread);
    SYS(prctl, PR_GET_NAME, thread->stored->name);
    if (exit_key < KEYS_WITHOUT_MALLOC)
        pthread_setspecific(exit_key, (void *)1);
    this_thread.thread = thread;
    this_thread.epoch = process_page.epoch;
    bool is_quick = has_quick_gate && ticks_are_of_counter && !thread->counters && !budget_is_on &&
                    this_thread.shared_epoch != process_page.epoch;
    this_thread.quick_epoch = is_quick ? process_page.epoch : UINT64_MAX;
    DEBUG_LOG(DEBUG_THREADS, "thread %d (%.16s) records in block %u, %s, through the %s gate", thread->stored->tid,
              thread->stored->name, thread->stored->id,
              thread->stored->threads > 1 ? "which an ended thread left" : "a new one", is_quick ? "quick" : "general");
}

static void attach(void *may_hold_libc_locks)
{
    process_lock();
    struct thread *thread = NULL;
    if (!process.finished && this_thread.epoch != process_page.epoch) {
        probes_made = 0;
        thread = find_ended_block();
        if (!thread && block_count == LIMIT_LIVE_THREADS) {
            DEBUG_LOG(DEBUG_THREADS, "thread %ld is past the limit, after asking whether %u others have ended",
                      SYS(gettid), probes_made);
            this_thread.refused_epoch = process_page.epoch;
        } else if (!thread) {
            thread = new_block();
        }
    }
    if (thread)
        take_block(thread);
    bool measure = thread && !cost_is_measured;
    cost_is_measured |= measure;
    process_unlock();
    if (measure)
        listeners.on_first_block(*(bool *)may_hold_libc_locks);
}

bool thread_attach(bool may_hold_libc_locks, enum capture_loss *loss)
{
    if (!process.finished && (this_thread.refused_epoch != process_page.epoch || process_page.epoch == 0))
        isolate(attach, &may_hold_libc_locks);
    *loss = this_thread.refused_epoch == process_page.epoch ? LOSS_THREADS : LOSS_MEMORY;
    return this_thread.epoch == process_page.epoch;
}

void thread_leave_capture(void)
{
    block_count = 0;
    memset(exiting_blocks, 0, sizeof exiting_blocks);
    cost_is_measured = false;
}
