/* Calls on both sides of the recording window. The argument names the case. */
#include <libprof.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALLED __attribute__((noipa)) static

static volatile int sink;

CALLED void t_work(void)
{
    sink++;
}

static void work_before_and_after_a_second(void)
{
    t_work();
    usleep(1050000);
    t_work();
    t_work();
    sink++;
}

CALLED void t_outer(void)
{
    work_before_and_after_a_second();
}

CALLED void t_inner_holder(void)
{
    libprof_resume();
    libprof_number("flops", 1);
    usleep(20000);
    t_work();
    sink++;
}

CALLED void t_deepest(void)
{
    libprof_resume();
    libprof_number("flops", 4000);
}

CALLED void t_recorded(void)
{
    libprof_pause();
    t_deepest();
    libprof_number("flops", 30);
}

CALLED void t_left_out(void)
{
    volatile char far_from_the_return_address[10000];
    far_from_the_return_address[0] = 0;
    t_deepest();
    t_recorded();
    libprof_label("who", "callee");
    libprof_number("flops", 500 + far_from_the_return_address[0]);
}

CALLED void t_noting(void)
{
    libprof_label("who", "caller");
    libprof_pause();
    t_left_out();
    libprof_number("flops", 7);
}

static void *allocate(void *unused)
{
    void *volatile block = malloc(100);
    free(block);
    return unused;
}

static void fork_while_paused(void)
{
    t_work();
    libprof_pause();
    if (fork() == 0) {
        t_work();
        libprof_resume();
        t_work();
        exit(0);
    }
    wait(NULL);
    t_work();
    t_work();
}

int main(int argc, char **argv)
{
    const char *name = argv[argc - 1];
    pthread_t thread;
    if (strcmp(name, "t_outer") == 0) {
        t_outer();
        t_work();
    } else if (strcmp(name, "outer") == 0) {
        libprof_begin("outer");
        work_before_and_after_a_second();
        libprof_end();
        t_work();
    } else if (strcmp(name, "started") == 0) {
        nvtxRangeId_t range = nvtxRangeStartA("started");
        work_before_and_after_a_second();
        nvtxRangeEnd(range);
        t_work();
    } else if (strcmp(name, "nested") == 0) {
        LIBPROF_SCOPE("around");
        libprof_pause();
        t_inner_holder();
    } else if (strcmp(name, "notes") == 0) {
        t_noting();
    } else if (strcmp(name, "fork") == 0) {
        fork_while_paused();
    } else if (pthread_create(&thread, NULL, allocate, NULL) == 0) {
        pthread_join(thread, NULL);
    }
    return 0;
}
