/* Ends in the way that its argument names, with calls open on two threads for 300 ms. */
#include "support.h"

#include <semaphore.h>
#include <signal.h>

static sem_t is_waiting;

TARGET long t_step(long n)
{
    return mix(n);
}

TARGET void *t_wait(void *unused)
{
    sem_post(&is_waiting);
    pause();
    return unused;
}

TARGET long t_end(const char *way)
{
    usleep(300000);
    if (strcmp(way, "silently") != 0)
        t_step(0);
    ok();
    if (strcmp(way, "exit") == 0)
        exit(3);
    if (strcmp(way, "_exit") == 0)
        _exit(3);
    if (strcmp(way, "exec") == 0)
        execl("/bin/sh", "sh", "-c", "exit 3", NULL);
    if (strcmp(way, "abort") == 0)
        abort();
    if (strcmp(way, "segv") == 0)
        *(volatile char *)way = *(const volatile char *)strtol(way, NULL, 10);
    if (strcmp(way, "wait") == 0)
        pause();
    return raise(strcmp(way, "term") == 0 ? SIGTERM : SIGKILL);
}

TARGET long t_main(const char *way)
{
    return t_end(way) + 1;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    CHECK(argc == 2 && !sem_init(&is_waiting, 0, 0) && !pthread_create(&thread, NULL, t_wait, NULL) &&
          !sem_wait(&is_waiting));
    for (long n = 1; n < 1000; n++)
        CHECK(t_step(n) == mix(n));
    return (int)t_main(argv[1]);
}
