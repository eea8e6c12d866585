/* usage: calls WORKLOAD CALLS [thread|process]
 * Each workload has two twins, of which libprof is told to wrap the one whose functions are named wrapped_*. A round
 * prints the nanoseconds of two clock reads, of a bare call and of a wrapped one. With a companion, it goes on to print
 * the same while that companion makes wrapped calls too. The last line is the number of wrapped calls. */
#include "cpu.h"
#include "libprof.h"
#include "scripts/bench/programs/timing.h"

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS = 21, WARM_UP_ROUNDS = 30 };
enum { DEPTH = 16, LEAVES = 32, LEAVES_A_LEVEL = 8, LEAVES_A_DESCENT = DEPTH * LEAVES_A_LEVEL };
/* Longer than a branch predictor can learn. */
enum { ORDER_LENGTH = 1 << 18 };

static unsigned char leaf_order[ORDER_LENGTH];
static long next_descent;
static const int far_away = 3;

/* clang-format off */
#define EACH_OF_8(X, twin, high) X(twin, high##0) X(twin, high##1) X(twin, high##2) X(twin, high##3) \
                                 X(twin, high##4) X(twin, high##5) X(twin, high##6) X(twin, high##7)
#define EACH_LEVEL(X, twin) EACH_OF_8(X, twin, 00) EACH_OF_8(X, twin, 01)
#define EACH_LEAF(X, twin) EACH_LEVEL(X, twin) EACH_OF_8(X, twin, 02) EACH_OF_8(X, twin, 03)
/* clang-format on */

#define LEAF_NAME(twin, index) twin##_leaf_##index,
#define LEAF(twin, index) \
    long twin##_leaf_##index(long value); \
    OPAQUE long twin##_leaf_##index(long value) \
    { \
        return value * 100003 + 7001; \
    }

/* The indexes are octal. The barrier keeps the call of the next level from becoming a jump. */
#define LEVEL_NAME(twin, index) twin##_level_##index,
#define DECLARE_LEVEL(twin, index) void twin##_level_##index(const unsigned char *order);
#define LEVEL(twin, index) \
    OPAQUE void twin##_level_##index(const unsigned char *order) \
    { \
        for (int leaf = 0; leaf < LEAVES_A_LEVEL; leaf++) \
            twin##_leaves[order[leaf]](leaf); \
        if ((index) + 1 < DEPTH) \
            twin##_levels[((index) + 1) % DEPTH](order + LEAVES_A_LEVEL); \
        __asm__ volatile("" ::: "memory"); \
    }

#define LOOP(name, statement) \
    static long name(long calls) \
    { \
        for (long call = 0; call < calls; call++) { \
            statement; \
            __asm__ volatile("" ::: "memory"); \
        } \
        return calls; \
    }

#define TWIN(twin) \
    EACH_LEAF(LEAF, twin) \
    EACH_LEVEL(DECLARE_LEVEL, twin) \
    static long (*const twin##_leaves[])(long) = {EACH_LEAF(LEAF_NAME, twin)}; \
    static void (*const twin##_levels[])(const unsigned char *) = {EACH_LEVEL(LEVEL_NAME, twin)}; \
    EACH_LEVEL(LEVEL, twin) \
    long twin##_sized(int m, int n, int k, const int *pointer); \
    OPAQUE long twin##_sized(int m, int n, int k, const int *pointer) \
    { \
        return m + n + k + *pointer; \
    } \
    LOOP(loop_##twin##_leaf, twin##_leaf_000(call)) \
    LOOP(loop_##twin##_sized, twin##_sized(90, 170, 310, &far_away)) \
    static long loop_##twin##_tree(long calls) \
    { \
        long made = 0; \
        for (; made < calls; made += DEPTH + LEAVES_A_DESCENT) \
            twin##_levels[0](&leaf_order[next_descent++ * LEAVES_A_DESCENT % ORDER_LENGTH]); \
        return made; \
    }

TWIN(bare)
TWIN(wrapped)
LOOP(loop_clock, __asm__ volatile("" ::"r"(cpu_counter()), "r"(cpu_counter())))
LOOP(loop_nvtx, (nvtxRangePushA("step"), bare_leaf_000(call), nvtxRangePop()))
LOOP(loop_header, (libprof_begin("step"), bare_leaf_000(call), libprof_end()))

static const struct workload {
    const char *name;
    long (*bare)(long calls), (*wrapped)(long calls);
    bool is_random;
} workloads[] = {
    {"leaf", loop_bare_leaf, loop_wrapped_leaf, false},  {"tree", loop_bare_tree, loop_wrapped_tree, false},
    {"random", loop_bare_tree, loop_wrapped_tree, true}, {"sized", loop_bare_sized, loop_wrapped_sized, false},
    {"nvtx", loop_bare_leaf, loop_nvtx, false},          {"header", loop_bare_leaf, loop_header, false},
};

static const struct workload *workload;
static long wrapped_calls;

/* The companion sleeps between its turns: spinning would slow a core that it shares. */
static struct {
    sem_t turn, turn_over;
    atomic_bool is_wanted, is_running;
} * companion;

static void *keep_company(void *calls)
{
    for (int round = 0; round < ROUNDS; round++) {
        sem_wait(&companion->turn);
        companion->is_running = true;
        while (companion->is_wanted)
            *(long *)calls += workload->wrapped(1000);
        companion->is_running = false;
        sem_post(&companion->turn_over);
    }
    return NULL;
}

static long print_cost(long (*loop)(long calls), long calls)
{
    double start = now_ns();
    long made = loop(calls);
    printf("%.3f ", (now_ns() - start) / (double)made);
    return made;
}

static void print_costs(long calls)
{
    print_cost(loop_clock, calls);
    print_cost(workload->bare, calls);
    wrapped_calls += print_cost(workload->wrapped, calls);
}

static void print_costs_in_company(long calls)
{
    companion->is_wanted = true;
    sem_post(&companion->turn);
    while (!companion->is_running)
        sched_yield();
    print_costs(calls);
    companion->is_wanted = false;
    sem_wait(&companion->turn_over);
}

/* Threads that woke each other would often be put on one core. */
static void keep_to_core(const cpu_set_t *allowed, int rank)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, allowed) && rank-- == 0)
            CPU_SET(core, &one);
    sched_setaffinity(0, sizeof one, &one);
}

static void run_in_company(long calls, bool is_thread)
{
    cpu_set_t allowed;
    pthread_t thread;
    long companion_calls = 0;
    companion = mmap(NULL, sizeof *companion, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (companion == MAP_FAILED || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        abort();
    sem_init(&companion->turn, true, 0);
    sem_init(&companion->turn_over, true, 0);
    keep_to_core(&allowed, 1);
    pid_t child = is_thread ? -pthread_create(&thread, NULL, keep_company, &companion_calls) : fork();
    if (child < 0)
        abort();
    if (!is_thread && child == 0) {
        keep_company(&companion_calls);
        _exit(0);
    }
    keep_to_core(&allowed, 0);
    for (int round = 0; round < ROUNDS; round++) {
        print_costs(calls);
        print_costs_in_company(calls);
        putchar('\n');
    }
    if (is_thread)
        pthread_join(thread, NULL);
    else
        waitpid(child, NULL, 0);
    wrapped_calls += companion_calls;
}

int main(int argc, char **argv)
{
    for (size_t index = 0; argc > 2 && index < sizeof workloads / sizeof *workloads; index++)
        if (strcmp(argv[1], workloads[index].name) == 0)
            workload = &workloads[index];
    if (!workload)
        return 2;
    for (long index = 0; index < ORDER_LENGTH; index++) {
        long in_turn = index % LEAVES_A_LEVEL + index / LEAVES_A_DESCENT * LEAVES_A_LEVEL;
        leaf_order[index] = (unsigned char)((workload->is_random ? random() : in_turn) % LEAVES);
    }
    long calls = strtol(argv[2], NULL, 10);
    /* Past the first call of each path, and once round a timeline's ring. */
    wrapped_calls = workload->wrapped(WARM_UP_ROUNDS * calls);
    if (argc > 3)
        run_in_company(calls, strcmp(argv[3], "thread") == 0);
    for (int round = 0; argc == 3 && round < ROUNDS; round++) {
        print_costs(calls);
        putchar('\n');
    }
    printf("%ld\n", wrapped_calls);
    return 0;
}
