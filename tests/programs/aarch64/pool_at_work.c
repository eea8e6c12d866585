/* Threads that have blocked often, and now only compute. */
#include "../support.h"

enum { THREADS = 12, NAPS = 2000 };

static pthread_barrier_t all_have_napped;

TARGET long t_work(long n)
{
    return mix(n);
}

static void *work(void *unused)
{
    for (int i = 0; i < NAPS; i++)
        usleep(1000);
    pthread_barrier_wait(&all_have_napped);
    for (long n = t_work(1);; n++)
        KEEP(n);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_barrier_init(&all_have_napped, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        CHECK(!pthread_create(&thread, NULL, work, NULL));
    pthread_barrier_wait(&all_have_napped);
    puts("ready");
    fflush(stdout);
    pause();
}
