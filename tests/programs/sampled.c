/* Small, hot functions for the overhead budget. */
#include "cpu.h"
#include "libprof.h"
#include "tests/programs/support.h"

#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/time.h>
#include <sys/wait.h>

enum { THREADS = 4, MEAN_TICKS = 1000 };

#define HOT __attribute__((noinline, weak))
#define BARRIER() __asm__ volatile("" ::: "memory")

long t_leaf(long value), t_pair(long value), t_fibonacci(long value);
void t_loop(long calls), t_spin(uint64_t ticks), t_spins(long calls), t_ranged(void), t_labelled(void);
void t_jump(long call), t_jumps(long calls);

static volatile long sink, handled;

HOT long t_leaf(long value)
{
    return value * 100003 + 7001;
}

HOT long t_pair(long value)
{
    return t_leaf(value) + t_leaf(value + 1);
}

HOT void t_loop(long calls)
{
    for (long call = 0; call < calls; call++)
        sink = t_pair(call);
}

HOT long t_fibonacci(long value)
{
    long result = value < 2 ? value : t_fibonacci(value - 1) + t_fibonacci(value - 2);
    BARRIER();
    return result;
}

static inline __attribute__((always_inline)) void spin(uint64_t ticks)
{
    for (uint64_t start = cpu_counter(); cpu_counter() - start < ticks;)
        continue;
}

HOT void t_spin(uint64_t ticks)
{
    spin(ticks);
}

HOT void t_spins(long calls)
{
    for (long call = 0; call < calls; call++) {
        t_spin(call % 2 ? MEAN_TICKS / 2 : MEAN_TICKS * 3 / 2);
        spin(MEAN_TICKS);
    }
}

static jmp_buf way_out;

HOT void t_jump(long call)
{
    if (call % 2)
        return;
    spin(2 * MEAN_TICKS);
    _longjmp(way_out, 1);
}

HOT void t_jumps(long calls)
{
    for (volatile long call = 0; call < calls; call++) {
        if (!_setjmp(way_out))
            t_jump(call);
    }
}

HOT void t_ranged(void)
{
    libprof_begin("step");
    libprof_end();
    BARRIER();
}

HOT void t_labelled(void)
{
    libprof_number("bytes", 3);
    BARRIER();
}

static void *loop(void *calls)
{
    t_loop((long)calls);
    return NULL;
}

static void threads(long calls)
{
    pthread_t ids[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&ids[i], NULL, loop, (void *)calls);
    for (int i = 0; i < THREADS; i++)
        pthread_join(ids[i], NULL);
}

/* _Fork runs no handlers. The child's first calls meet countdowns that were running in its parent. */
static void forked(long calls)
{
    t_loop(calls);
    if (_Fork() == 0) {
        for (long call = 0; call < calls; call++)
            sink = t_leaf(call);
        exit(0);
    }
    wait(NULL);
}

static void on_timer(int number)
{
    for (int call = 0; call < 10; call++, handled++)
        sink = t_leaf(number);
}

static void signals(long calls)
{
    signal(SIGALRM, on_timer);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    t_loop(calls);
    signal(SIGALRM, SIG_IGN);
    printf("%ld\n", handled);
}

/* Prints the least nanoseconds that each function which spins has spent by itself. */
static void time_spinning(void (*work)(long calls), long calls)
{
    long start_ns = now_ns();
    uint64_t start = cpu_counter();
    work(calls);
    printf("%f\n", (double)(calls * MEAN_TICKS) * (double)(now_ns() - start_ns) / (double)(cpu_counter() - start));
}

static void known(long calls)
{
    time_spinning(t_spins, calls);
}

static void jumping(long calls)
{
    time_spinning(t_jumps, calls);
}

static void pausing(long calls)
{
    for (long call = 0; call < calls; call++) {
        if (call % 10000 == 9000)
            libprof_pause();
        sink = t_leaf(call);
        if (call % 10000 == 9999)
            libprof_resume();
    }
}

static void marked(long calls)
{
    for (long call = 0; call < calls; call++) {
        t_ranged();
        t_labelled();
    }
}

static void outside_and_inside(long calls)
{
    for (int round = 0; round < 3; round++) {
        t_loop(calls);
        for (long call = 0; call < calls; call++)
            sink = t_leaf(call);
    }
}

static void plain(long calls)
{
    t_loop(calls);
}

static void killed(long calls)
{
    t_loop(calls);
    raise(SIGKILL);
}

static void recursion(long depth)
{
    sink = t_fibonacci(depth);
}

#ifdef __aarch64__
__asm__(".text; .p2align 2; .globl t_idle; .type t_idle, %function; t_idle: nop; ret; .size t_idle, . - t_idle");

static void registers(long calls)
{
    for (long call = 0; call < calls; call++) {
        register long a __asm__("x15") = call, b __asm__("x16") = ~call, c __asm__("x17") = -call;
        long before = (call & 15) << 28, after;
        __asm__ volatile("msr nzcv, %4; bl t_idle; mrs %3, nzcv"
                         : "+r"(a), "+r"(b), "+r"(c), "=&r"(after)
                         : "r"(before)
                         : "x30", "cc", "memory");
        CHECK(a == call && b == ~call && c == -call && before == after);
    }
}
#else
__asm__(".globl t_idle; .type t_idle, @function; t_idle: nopl 0x100(%rax); ret; .size t_idle, . - t_idle");

/* The addition sets the flags in every combination that it can. */
static void registers(long calls)
{
    for (long call = 0; call < calls; call++) {
        long a = call, c = ~call, before, after;
        char sum = (char)call;
        __asm__ volatile("lea -128(%%rsp), %%rsp; add %b5, %4; pushf; pop %2; call t_idle; pushf; pop %3;"
                         "lea 128(%%rsp), %%rsp"
                         : "+a"(a), "+c"(c), "=&r"(before), "=&r"(after), "+&q"(sum)
                         : "q"(call >> 8)
                         : "cc", "memory");
        CHECK(a == call && c == ~call && before == after);
    }
}
#endif

MAIN(JOB(plain), JOB(threads), JOB(forked), JOB(killed), JOB(signals), JOB(known), JOB(marked), JOB(recursion),
     JOB(outside_and_inside), JOB(registers), JOB(jumping), JOB(pausing))
