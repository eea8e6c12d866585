/* Calls with arguments of every kind. */
#include "tests/programs/support.h"

#include <libprof.h>
#include <setjmp.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#define WRAPPED __attribute__((noinline, weak))

static volatile long sink;
static jmp_buf way_out;

WRAPPED long t_many(long a, long b, double skipped, long c, long d, long e, long f, long g, long h)
{
    sink = a + b + c + d + e + f + g + h + (long)skipped;
    return a;
}

WRAPPED void t_pointer(const void *pointer)
{
    sink = pointer != NULL;
}

WRAPPED void t_sleep(long ms)
{
    usleep((useconds_t)ms * 1000);
    sink = 0;
}

WRAPPED void t_touch(long pages)
{
    char *memory = mmap(NULL, (size_t)pages * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED && madvise(memory, (size_t)pages * 4096, MADV_NOHUGEPAGE) <= 0);
    for (long page = 0; page < pages; page++)
        ((volatile char *)memory)[page * 4096] = 1;
}

WRAPPED void t_descend(long depth)
{
    t_sleep(2);
    t_touch(50);
    if (depth > 0)
        t_descend(depth - 1);
    sink = depth;
}

WRAPPED long t_tail(long number)
{
    return t_many(number, 0, 0, 0, 0, 0, 0, 0, 0);
}

WRAPPED void t_leave(long jumps)
{
    t_pointer(NULL);
    if (jumps)
        longjmp(way_out, 1);
}

/* A caller may leave anything in the upper half of a 32-bit argument. */
static void integers(long number)
{
    const long rubbish = 0x1234567800000000;
    for (long i = 0; i < number; i++)
        CHECK(t_many(rubbish | 0xFFFFFFFB, 1L << 40, 0.5, 3, 4, 5, 6, rubbish | 7, -8) == (rubbish | 0xFFFFFFFB));
}

static void counting(long number)
{
    for (long i = 0; i < number; i++)
        t_many(i - 1, 10, 0, 0, 0, 0, 0, 0, 0);
}

/* Few values, so that most calls are like an earlier one; then more than are remembered, twice over. */
static void repeats(long number)
{
    static struct {
        short before, number;
        int across[2];
    } __attribute__((packed, aligned(8))) behind;
    for (long i = 0; i < number; i++) {
        behind.number = (short)(i % 5 - 2);
        behind.across[0] = behind.across[1] = (int)(i % 2);
        t_many(i % 3 - 1, i < number / 2 ? i % 7 : i % (number / 4), 0, (long)&behind, 0, 0, 0, i % 4, 0);
    }
}

static void pointers(long unused)
{
    (void)unused;
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && !mprotect(pages + page, page, PROT_NONE) && !munmap(pages + 2 * page, page));
    char *beyond_file = mmap(NULL, page, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
    memcpy(pages + page - 4, (char[]){'e', 'd', 'g', 'e'}, 4);
    const void *const all[] = {
        "abc",       pages + page - 4, pages + page - 2,           pages + page, pages + 2 * page,
        (void *)-1L, (void *)8,        (void *)0x8000000000000000, beyond_file,  (char[]){"abc"},
        NULL};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        t_pointer(all[i]);
}

static void strings(long unused)
{
    (void)unused;
    static char line[4096];
    while (fgets(line, sizeof line, stdin)) {
        size_t length = 0;
        for (unsigned char byte; sscanf(line + 2 * length, "%2hhx", &byte) == 1;)
            line[length++] = (char)byte;
        line[length] = '\0';
        t_pointer(line);
    }
}

static void recursion(long depth)
{
    t_descend(depth);
    t_descend(0);
}

static void sleeps(long unused)
{
    (void)unused;
    t_sleep(60);
    t_sleep(1);
    t_sleep(1);
}

static void jumps(long unused)
{
    (void)unused;
    if (!setjmp(way_out))
        t_leave(1);
    t_pointer(NULL);
    t_leave(0);
    t_tail(5);
}

static void two_callers(long number)
{
    for (long i = 0; i < number; i++) {
        t_pointer(NULL);
        t_pointer(NULL);
        t_leave(0);
    }
}

static void *call_leaf(void *unused)
{
    t_pointer(unused);
    return NULL;
}

static void steps(long count)
{
    for (long step = 0; step < count; step++) {
        t_pointer(NULL);
        LIBPROF_SCOPE("step");
        libprof_number("parity", 7);
        libprof_label("phase", step ? "later, \"steady\"" : "first");
        on_new_thread(call_leaf, NULL);
        t_pointer(NULL);
        libprof_number("parity", step % 2);
        libprof_number("flops", 100);
        libprof_number("flops", 20);
        libprof_number("bytes", 8);
    }
    libprof_number("outside", 1);
}

static void phases(long ms)
{
    t_pointer(NULL);
    usleep((useconds_t)ms * 1000);
    t_many(0, 0, 0, 0, 0, 0, 0, 0, 0);
    t_sleep(2 * ms);
    t_touch(1);
}

MAIN(JOB(integers), JOB(counting), JOB(repeats), JOB(pointers), JOB(strings), JOB(recursion), JOB(sleeps), JOB(jumps),
     JOB(two_callers), JOB(steps), JOB(phases))
