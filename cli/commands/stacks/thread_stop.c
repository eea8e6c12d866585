#include "cli/commands/stacks/thread_stop.h"

#include "cli/commands/stacks/system_calls.h"
#include "cli/live/urgency.h"
#include "report/base/sys.h"

#include <pthread.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum { PATIENCE_NS = 2000000000, POLL_US = 50 };

struct stop {
    int tid;
    thread_reader *read;
    void *context;
    int error;
};

static bool is_repeatable(long number)
{
    return system_calls_find(number).traits & SYSTEM_CALL_FAILS;
}

/* Returns the signal that the thread was about to take, if that is what stopped it; zero; or a negative errno. */
static int await_stop(int tid)
{
    for (uint64_t end_ns = sys_clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS; sys_clock_ns(CLOCK_MONOTONIC) < end_ns;) {
        int status;
        pid_t changed = waitpid(tid, &status, __WALL | WNOHANG);
        if (changed < 0 || (changed > 0 && !WIFSTOPPED(status)))
            return -ESRCH;
        if (changed > 0)
            return status >> 16 ? 0 : WSTOPSIG(status);
        usleep(POLL_US);
    }
    return -ETIMEDOUT;
}

static int trace(const struct stop *stop)
{
    struct thread_registers registers;
    if (ptrace(PTRACE_SEIZE, stop->tid, NULL, NULL) != 0)
        return -errno;
    urgency_set(true);
    machine_frames_before_stop(stop->tid, &registers);
    int error = ptrace(PTRACE_INTERRUPT, stop->tid, NULL, NULL) == 0 ? 0 : -errno;
    urgency_set(false);
    if (error)
        return error;
    int signal = await_stop(stop->tid);
    if (signal < 0)
        return signal;
    error = machine_frames_take_stopped(stop->tid, is_repeatable, &registers);
    if (!error)
        stop->read(stop->context, &registers);
    ptrace(PTRACE_DETACH, stop->tid, NULL, (long)signal);
    return error;
}

static void *run_tracer(void *context)
{
    struct stop *stop = context;
    stop->error = trace(stop);
    return NULL;
}

/* A thread that has not stopped can be let go only by the end of its tracer, so each has a tracer of its own. Ctrl-Z
 * and Ctrl-C wait until then. */
int thread_stop_and_read(int tid, thread_reader *read, void *context)
{
    struct stop stop = {tid, read, context, 0};
    sigset_t all, before;
    pthread_t tracer;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int error = pthread_create(&tracer, NULL, run_tracer, &stop);
    if (!error)
        pthread_join(tracer, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error ? -error : stop.error;
}
