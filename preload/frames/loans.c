#include "preload/frames/loans.h"

#include "preload/process/process.h"

/* A job has at least JOB_SIZE bytes, and borrowers know an address among those. */
enum { MAX_LOANS = 256, JOB_SIZE = 640 };
enum { JOB_NONE, JOB_RESERVED };

struct loan {
    uintptr_t job;
    uint64_t epoch;
    struct call_node *node;
    uint64_t borrowed_ticks;
};

static struct loan loans[MAX_LOANS];
static uint32_t offered;

struct loan *loans_offer(struct call_node *node, uintptr_t job)
{
    for (struct loan *loan = loans; loan < loans + MAX_LOANS; loan++) {
        uintptr_t none = JOB_NONE;
        if (!__atomic_compare_exchange_n(&loan->job, &none, JOB_RESERVED, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            continue;
        loan->epoch = process_page.epoch;
        loan->node = node;
        __atomic_store_n(&loan->borrowed_ticks, 0, __ATOMIC_RELAXED);
        __atomic_store_n(&loan->job, job, __ATOMIC_RELEASE);
        __atomic_fetch_add(&offered, 1, __ATOMIC_RELAXED);
        return loan;
    }
    return NULL;
}

/* Several borrowers may together have taken longer than the call. A negative self time is read as zero. */
void loans_withdraw(struct loan *loan)
{
    loan->node->stored.self_ticks -= (int64_t)__atomic_load_n(&loan->borrowed_ticks, __ATOMIC_RELAXED);
    __atomic_fetch_sub(&offered, 1, __ATOMIC_RELAXED);
    __atomic_store_n(&loan->job, JOB_NONE, __ATOMIC_RELEASE);
}

void loans_forget_jobs_at(uintptr_t job)
{
    for (struct loan *loan = loans; loans_are_offered() && loan < loans + MAX_LOANS; loan++) {
        uintptr_t earlier = __atomic_load_n(&loan->job, __ATOMIC_RELAXED);
        if (earlier > job - JOB_SIZE && earlier < job + JOB_SIZE)
            __atomic_compare_exchange_n(&loan->job, &earlier, JOB_RESERVED, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    }
}

bool loans_are_offered(void)
{
    return __atomic_load_n(&offered, __ATOMIC_RELAXED) > 0;
}

struct loan *loans_borrow(struct thread *thread, uintptr_t inside_job)
{
    for (struct loan *loan = loans; loan < loans + MAX_LOANS; loan++) {
        uintptr_t job = __atomic_load_n(&loan->job, __ATOMIC_ACQUIRE);
        if (job > JOB_RESERVED && inside_job - job < JOB_SIZE && loan->epoch == process_page.epoch) {
            thread->frames->stored.node = loan->node->stored.id;
            thread->frames->stored.child_ticks = 0;
            return loan;
        }
    }
    return NULL;
}

void loans_give_back(struct thread *thread, struct loan *loan)
{
    /* A call that ends by an error need not wait for its borrowers. */
    if (__atomic_load_n(&loan->job, __ATOMIC_ACQUIRE) > JOB_RESERVED &&
        loan->node->stored.id == thread->frames->stored.node)
        __atomic_fetch_add(&loan->borrowed_ticks, thread->frames->stored.child_ticks, __ATOMIC_RELAXED);
    thread->frames->stored.node = CAPTURE_NO_PARENT;
}

static struct thread *thread_without_frames(void)
{
    struct thread *thread = this_thread.epoch == process_page.epoch ? this_thread.thread : NULL;
    return thread && thread->top == thread->frames ? thread : NULL;
}

void loans_join_team(uint32_t node)
{
    struct thread *thread = thread_without_frames();
    if (thread)
        thread->team_node = node;
}

void loans_leave_team(void)
{
    loans_join_team(CAPTURE_NO_PARENT);
}

bool loans_begin_work_for_team(void)
{
    struct thread *thread = thread_without_frames();
    if (!thread || thread->team_node == CAPTURE_NO_PARENT || thread->frames->stored.node != CAPTURE_NO_PARENT)
        return false;
    thread->frames->stored.node = thread->team_node;
    return true;
}

void loans_end_work_for_team(void)
{
    if (this_thread.epoch == process_page.epoch && this_thread.thread)
        this_thread.thread->frames->stored.node = CAPTURE_NO_PARENT;
}
