/* usage: stages PERCENT
 * The program that diff.py compares with itself. stage_parse does PERCENT of its usual work. */
#include <stdint.h>
#include <stdlib.h>

enum { ROUNDS = 300, STEPS = 1000 };

static volatile uint64_t state = 1;

static inline __attribute__((always_inline)) void work(long steps)
{
    uint64_t value = state;
    for (long step = 0; step < steps; step++)
        value = (value ^ value >> 29) * 6364136223846793005U + 1;
    state = value;
}

static __attribute__((noinline)) void stage_parse(long percent)
{
    work(percent * STEPS);
}

static __attribute__((noinline)) void stage_solve(void)
{
    work(70L * STEPS);
}

static __attribute__((noinline)) void stage_print(void)
{
    work(5L * STEPS);
}

static __attribute__((noinline)) void stage_count(void)
{
    work(10);
}

int main(int argc, char **argv)
{
    long percent = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
    for (int round = 0; round < ROUNDS; round++) {
        stage_parse(percent);
        stage_solve();
        stage_print();
        stage_count();
    }
    return 0;
}
