#include "cli/child.h"

#include "report/journal.h"
#include "report/sys.h"

#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>

enum { TICK_NS = 50000000 };

/* Job control stops and continues the whole group, this process included. */
static sigset_t handled_signals(void)
{
    sigset_t signals;
    sigfillset(&signals);
    sigdelset(&signals, SIGTSTP);
    sigdelset(&signals, SIGTTIN);
    sigdelset(&signals, SIGTTOU);
    return signals;
}

static void name_run(void)
{
    struct utsname names;
    char id[sizeof names.nodename + 40];
    snprintf(id, sizeof id, RUN_ID_FORMAT, uname(&names) == 0 ? names.nodename : "unknown", getpid(),
             (unsigned long long)sys_clock_ns(CLOCK_REALTIME));
    setenv(RUN_ID_VARIABLE, id, 1);
    unsetenv(RUN_FOLDER_VARIABLE);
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

pid_t child_start(const char *path, char **argv)
{
    sigset_t handled = handled_signals(), inherited;
    int error = 0, failure_pipe[2];
    if (pipe2(failure_pipe, O_CLOEXEC) != 0)
        return -errno;
    sigprocmask(SIG_BLOCK, &handled, &inherited);
    /* If SIGCHLD stayed ignored here, the kernel would discard the exit status. */
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0) {
        name_run();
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

int child_wait(pid_t child, void (*tick)(void *context), void *context)
{
    sigset_t handled = handled_signals();
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;
        tick(context);
        if (sigtimedwait(&handled, &info, &(struct timespec){.tv_nsec = TICK_NS}) < 0 || !is_for_child(&info, child))
            continue;
        if (info.si_code == SI_QUEUE)
            sigqueue(child, info.si_signo, info.si_value);
        else
            kill(child, info.si_signo);
    }
    return status;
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
