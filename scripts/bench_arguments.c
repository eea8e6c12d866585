/* For each round, prints the nanoseconds of two clock reads and of a call of sized(). */
#include <stdio.h>
#include <time.h>
#include <x86intrin.h>

enum { ROUNDS = 20, CALLS = 20000 };

static volatile unsigned long long sink;
static int far_away = 3;

void sized(int m, int n, int k, const int *pointer);

__attribute__((noinline, weak)) void sized(int m, int n, int k, const int *pointer)
{
    sink = (unsigned)(m + n + k + *pointer);
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        double start = now_ns();
        for (int call = 0; call < 2 * CALLS; call++)
            sink = __rdtsc();
        double middle = now_ns();
        for (int call = 0; call < CALLS; call++)
            sized(90, 170, 310, &far_away);
        printf("%f %f\n", (middle - start) / CALLS, (now_ns() - middle) / CALLS);
    }
    return 0;
}
