// what: Children of _Fork, a raw clone, posix_spawn, system and a daemon's double fork each count their own calls.
// build: gcc -O2 $SRC/fork_kinds.c -o fork_kinds
// functions: t_*,*@libc.so*
// expect: t_work=16 t_fork=4
// exit: 0
#include "check.h"
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

TARGET long t_work(long n) { return mix(n); }
TARGET pid_t t_fork(int kind)
{
    return kind == 0 ? _Fork() : kind == 1 ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork();
}

int main(int argc, char **argv)
{
    int status, ends[2];
    pid_t child;
    CHECK(t_work(1) == mix(1) && t_work(2) == mix(2));
    if (argc > 1)
        return 0;
    CHECK(!pipe(ends));
    for (int kind = 0; kind < 4; kind++) {
        if ((child = t_fork(kind)) == 0) {
            CHECK(kind < 3 || !daemon(0, 0));
            CHECK(t_work(1) == mix(1) && t_work(2) == mix(2));
            exit(0);
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    CHECK(!posix_spawn(&child, argv[0], NULL, NULL, (char *[]){argv[0], "child", NULL}, environ));
    CHECK(waitpid(child, &status, 0) == child && status == 0 && system("./fork_kinds child") == 0);
    CHECK(!close(ends[1]) && read(ends[0], &status, 1) == 0);
    CHECK(t_work(1) == mix(1) && t_work(2) == mix(2));
    return ok();
}
