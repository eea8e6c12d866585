#include "preload/process/isolation.h"

#include "machine.h"
#include "preload/process/process.h"
#include "preload/process/shared_storage.h"
#include "preload/process/ticks.h"
#include "report/base/sys.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

/* libprof's own code probes each page of a large frame, but libc's and a plugin's may not. glibc takes up to 64 KiB at
 * once. */
enum { GUARD_SIZE = 128 << 10 };
/* The demangler needs 64 bytes of stack for each character of a name, and more as it recurses. */
enum { STACK_SIZE = GUARD_SIZE + (2 << 20), SPARE_STACKS = 32 };

static char *spare_stacks[SPARE_STACKS];
static uint64_t *(*overhead_account)(void);

struct job {
    void (*work)(void *context);
    void *context;
};

static char *take_stack(void)
{
    for (unsigned i = 0; i < SPARE_STACKS; i++) {
        char *stack = __atomic_exchange_n(&spare_stacks[i], NULL, __ATOMIC_ACQUIRE);
        if (stack)
            return stack;
    }
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
    long address = SYS(mmap, 0, STACK_SIZE, PROT_NONE, flags, -1, 0);
    if (address < 0)
        return NULL;
    /* Not mprotect, which some sandboxes refuse. */
    if (SYS(mmap, address + GUARD_SIZE, STACK_SIZE - GUARD_SIZE, PROT_READ | PROT_WRITE, flags | MAP_FIXED, -1, 0) >= 0)
        return (char *)address;
    SYS(munmap, address, STACK_SIZE);
    return NULL;
}

static void give_back_stack(char *stack)
{
    for (unsigned i = 0; i < SPARE_STACKS; i++) {
        char *none = NULL;
        if (__atomic_compare_exchange_n(&spare_stacks[i], &none, stack, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
            return;
    }
    SYS(munmap, stack, STACK_SIZE);
}

static void run_job(void *context)
{
    const struct job *job = context;
    int saved_errno = errno;
    job->work(job->context);
    errno = saved_errno;
}

static void run_uncancellable(void *context)
{
    const struct job *job = context;
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    job->work(job->context);
    pthread_setcancelstate(state, NULL);
}

#define SIGNAL_BIT(number) (1ULL << ((number)-1))

bool isolation_leaves_child_signal;
static bool spares_child_signal;

/* The kernel drops a SIGCHLD that has no handler, unless the parent thread blocks it. It would then wake another
 * thread, whose epoll_wait would fail. */
static bool leaves_child_signal(void)
{
    uintptr_t action[4] = {(uintptr_t)SIG_ERR};
    if (!spares_child_signal || process.has_own_filter)
        return false;
    SYS(rt_sigaction, SIGCHLD, NULL, action, sizeof(uint64_t));
    bool is_left = action[0] == (uintptr_t)SIG_DFL;
    if (isolation_leaves_child_signal != is_left)
        isolation_leaves_child_signal = is_left;
    return is_left;
}

void isolation_spare_child_signal(void)
{
    spares_child_signal = true;
    leaves_child_signal();
}

static int run_isolated(struct job *job)
{
    /* A handler that jumped out of an overflow further on would leave the thread isolated for good. */
    machine_probe_stack();
    /* Blocking a signal that an instruction raises would kill a program that handles it, as collectors of garbage and
     * sandboxes do. */
    uint64_t blocked = ~(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGTRAP)), before;
    if (leaves_child_signal())
        blocked &= ~SIGNAL_BIT(SIGCHLD);
    bool masked = SYS(rt_sigprocmask, SIG_BLOCK, &blocked, &before, sizeof before) == 0;
    uintptr_t was_busy = this_thread.busy;
    uint64_t **countdowns = this_thread.countdowns;
    this_thread.busy = ISOLATED;
    this_thread.countdowns = NULL;
    char *stack = take_stack();
    if (stack) {
        machine_call_on_stack(run_job, job, stack + STACK_SIZE);
        give_back_stack(stack);
    }
    this_thread.countdowns = this_thread.shared_epoch ? NULL : countdowns;
    this_thread.busy = was_busy;
    if (masked)
        SYS(rt_sigprocmask, SIG_SETMASK, &before, 0, sizeof before);
    return stack ? 0 : -ENOMEM;
}

int isolate_with(unsigned flags, void (*work)(void *context), void *context)
{
    if (shared_storage_is_guest())
        return -EPERM;
    struct job plain = {work, context}, guarded = {run_uncancellable, &plain};
    struct job *job = flags & ISOLATE_UNCANCELLABLE ? &guarded : &plain;
    if (this_thread.busy == ISOLATED) {
        job->work(job->context);
        return 0;
    }
    uint64_t *charged = overhead_account && !(flags & ISOLATE_EACH_CALL) ? overhead_account() : NULL;
    uint64_t start = charged ? ticks_now() : 0;
    int error = run_isolated(job);
    if (charged && charged == overhead_account())
        *charged += ticks_now() - start;
    return error;
}

int isolate(void (*work)(void *context), void *context)
{
    return isolate_with(0, work, context);
}

void isolation_set_account(uint64_t *(*account)(void))
{
    overhead_account = account;
}
