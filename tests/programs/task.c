/* usage: task [return|wait|ignore|handle]
 * One task of a Slurm job. Calls `work` 100 times for each step of its rank, counted from 1. Unless it is to return, it
 * then makes the file ready.RANK and stays in `stall`, where it dies of SIGTERM, ignores it, or exits with 3 on it. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile sig_atomic_t is_told_to_stop;

static void note_stop(int number)
{
    is_told_to_stop = number;
}

__attribute__((noinline)) void work(void);
__attribute__((noinline)) void stall(const char *path);

void work(void)
{
    usleep(100);
}

void stall(const char *path)
{
    FILE *ready = fopen(path, "w");
    if (ready)
        fclose(ready);
    while (!is_told_to_stop)
        usleep(10000);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "return";
    long rank = strtol(getenv("SLURM_PROCID") ?: "0", NULL, 10);
    for (long i = 0; i < 100 * (rank + 1); i++)
        work();
    printf("task %ld\n", rank);
    if (strcmp(mode, "return") == 0)
        return 0;
    if (strcmp(mode, "wait") != 0)
        signal(SIGTERM, strcmp(mode, "ignore") == 0 ? SIG_IGN : note_stop);
    char path[32];
    snprintf(path, sizeof path, "ready.%ld", rank);
    stall(path);
    return 3;
}
