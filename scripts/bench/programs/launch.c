/* usage: launch [VARIABLE=VALUE]... PATH [ARGUMENT]...
 * Runs a program, and writes to descriptor 3 when it started and ended, its processor time and its peak memory. Started
 * from Python itself, a program would inherit Python's peak, and its time would include Python's. */
#include "scripts/bench/programs/timing.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RESULTS = 3 };

static double nanoseconds(struct timeval time)
{
    return (double)time.tv_sec * 1e9 + (double)time.tv_usec * 1e3;
}

int main(int argc, char **argv)
{
    char **command = argv + 1;
    while (command + 1 < argv + argc && **command != '/')
        putenv(*command++);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addclose(&actions, RESULTS);
    pid_t child;
    int status;
    struct rusage usage;
    double start = now_ns();
    int error = posix_spawn(&child, *command, &actions, NULL, command, environ);
    if (error || wait4(child, &status, 0, &usage) != child) {
        fprintf(stderr, "%s\n", strerror(error));
        return 1;
    }
    double end = now_ns();
    dprintf(RESULTS, "%.0f %.0f %.0f %ld\n", start, end, nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime),
            usage.ru_maxrss * 1024);
    return status != 0;
}
