#include "cli/run/child.h"

#include "report/base/sys.h"
#include "report/format/journal.h"
#include "report/settings/device_apis.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>

enum { TICK_NS = 50000000, STALL_MS = 200 };

static const int ending_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
static volatile sig_atomic_t interruption;
static unsigned run_count;

/* As they were before the first run. */
static sigset_t inherited;
static sighandler_t on_child;

static sigset_t handled_signals(void)
{
    sigset_t signals;
    sigfillset(&signals);
    return signals;
}

static void name_run(unsigned number)
{
    struct utsname names;
    char id[sizeof names.nodename + 56];
    snprintf(id, sizeof id, RUN_ID_FORMAT, uname(&names) == 0 ? names.nodename : "unknown", getpid(),
             (unsigned long long)sys_clock_ns(CLOCK_REALTIME));
    if (number > 1)
        snprintf(strchr(id, 0), sizeof id - strlen(id), "%c%u", RUN_REPETITION_MARK, number);
    setenv(RUN_ID_VARIABLE, id, 1);
    char folder[PATH_MAX];
    if (getcwd(folder, sizeof folder))
        setenv(RUN_FOLDER_VARIABLE, folder, 1);
    else
        unsetenv(RUN_FOLDER_VARIABLE);
}

bool child_inject(const char *library)
{
    for (const char *const *variable = device_apis_injection_variables; *variable; variable++) {
        if (setenv(*variable, library, 0) != 0)
            return false;
    }
    return true;
}

void child_reserve_streams(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

/* A reader of the program's output must see its end when the program closes it. */
static void let_go_of_streams(void)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    if (nothing > STDERR_FILENO)
        close(nothing);
}

void child_take_over_signals(void)
{
    static bool has_taken_over;
    if (has_taken_over)
        return;
    has_taken_over = true;
    sigset_t handled = handled_signals();
    sigprocmask(SIG_BLOCK, &handled, &inherited);
    /* If SIGCHLD stayed ignored here, the kernel would discard the exit status. */
    on_child = signal(SIGCHLD, SIG_DFL);
}

/* One that is ignored, as SIGHUP is under nohup, asks for nothing. */
void child_note_signal(int number)
{
    struct sigaction action;
    for (size_t i = 0; i < sizeof ending_signals / sizeof ending_signals[0]; i++) {
        if (number == ending_signals[i] && sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            interruption = number;
    }
}

int child_interruption(void)
{
    sigset_t pending;
    sigpending(&pending);
    for (size_t i = 0; i < sizeof ending_signals / sizeof ending_signals[0]; i++) {
        if (sigismember(&pending, ending_signals[i]))
            child_note_signal(ending_signals[i]);
    }
    return interruption;
}

void child_count_run(void)
{
    run_count++;
}

pid_t child_start(const char *path, char **argv, unsigned flags)
{
    int error = 0, failure_pipe[2];
    child_count_run();
    if (pipe2(failure_pipe, O_CLOEXEC) != 0)
        return -errno;
    child_take_over_signals();
    pid_t child = fork();
    if (child == 0) {
        name_run(run_count);
        if (flags & CHILD_LEADS_GROUP)
            setpgid(0, 0);
        /* SIGKILL is the one signal that cannot be passed on. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &inherited, NULL);
        execvp(path, argv);
        error = errno;
        sys_write_all(failure_pipe[1], &error, sizeof error);
        _exit(STATUS_CANNOT_EXECUTE);
    }
    error = child < 0 ? errno : 0;
    close(failure_pipe[1]);
    sys_read_all(failure_pipe[0], &error, sizeof error);
    close(failure_pipe[0]);
    if (flags & CHILD_IS_LAST)
        let_go_of_streams();
    return error ? -error : child;
}

/* What a terminal sends reaches the program by itself, except for the hang-up that goes to a session's leader. */
static bool is_for_child(const siginfo_t *info, pid_t child)
{
    if (info->si_code > 0)
        return info->si_signo == SIGALRM || (info->si_signo == SIGHUP && getsid(0) == getpid());
    return info->si_pid != child && info->si_pid != getpid();
}

static bool is_stopped(pid_t process)
{
    char path[64], text[256];
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    const char *name_end = sys_read_text(path, text, sizeof text) > 0 ? strrchr(text, ')') : NULL;
    return name_end && strncmp(name_end, ") T", 3) == 0;
}

/* The program may be continued or killed by its own pid, which a stopped parent would never learn. */
static pid_t start_waker(pid_t child)
{
    pid_t sleeper = getpid(), waker = fork();
    if (waker != 0)
        return waker;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (getppid() == sleeper) {
        nanosleep(&(struct timespec){.tv_nsec = TICK_NS}, NULL);
        if (!is_stopped(child))
            kill(sleeper, SIGCONT);
    }
    _exit(0);
}

/* Stops as the child did, so that a shell sees it. Returns the pid of the waker, whose signals are not the child's. */
static pid_t stop_with(pid_t child, int number)
{
    sigset_t pending, stop;
    pid_t waker = start_waker(child);
    if (waker < 0)
        return 0;
    sigemptyset(&stop);
    sigaddset(&stop, number);
    signal(number, SIG_DFL);
    /* Stopping would discard a SIGCONT that has yet to be passed on. */
    if (sigpending(&pending) == 0 && !sigismember(&pending, SIGCONT)) {
        raise(number);
        sigprocmask(SIG_UNBLOCK, &stop, NULL);
        sigprocmask(SIG_BLOCK, &stop, NULL);
    }
    kill(waker, SIGKILL);
    waitpid(waker, NULL, 0);
    return waker;
}

int child_wait(pid_t child, void (*tick)(void *context), void *context)
{
    sigset_t handled = handled_signals();
    int status = 0;
    for (pid_t changed, waker = 0; (changed = waitpid(child, &status, WNOHANG | WUNTRACED)) >= 0;) {
        siginfo_t info;
        if (changed && !WIFSTOPPED(status))
            break;
        if (changed)
            waker = stop_with(child, WSTOPSIG(status));
        tick(context);
        if (sigtimedwait(&handled, &info, &(struct timespec){.tv_nsec = TICK_NS}) < 0)
            continue;
        child_note_signal(info.si_signo);
        if (!is_for_child(&info, child) || (waker && info.si_pid == waker))
            continue;
        if (info.si_code == SI_QUEUE)
            sigqueue(child, info.si_signo, info.si_value);
        else
            kill(child, info.si_signo);
    }
    return status;
}

static void end_if_stalled(int number)
{
    int saved_errno = errno;
    interruption = number;
    if (poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, STALL_MS) == 0) {
        signal(number, SIG_DFL);
        raise(number);
    }
    errno = saved_errno;
}

/* Otherwise it is no reason to lose the table: the signal that ended the program may have come here twice. */
void child_end_if_output_stalls(void)
{
    for (size_t i = 0; i < sizeof ending_signals / sizeof ending_signals[0]; i++) {
        struct sigaction action;
        if (sigaction(ending_signals[i], NULL, &action) != 0 || action.sa_handler == SIG_IGN)
            continue;
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, ending_signals[i]);
        sigaction(ending_signals[i], &(struct sigaction){.sa_handler = end_if_stalled, .sa_flags = SA_RESTART}, NULL);
        sigprocmask(SIG_UNBLOCK, &one, NULL);
    }
}

int child_repeat_ending(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(status));
    /* A core file of this process would replace the program's. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    return 128 + WTERMSIG(status);
}
