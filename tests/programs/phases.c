/* Works and waits in known proportions, and prints what it measured of itself. The first argument chooses how. */
#include "tests/programs/support.h"

#include <errno.h>
#include <fcntl.h>
#include <libprof.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define PHASE __attribute__((noinline, weak)) void
#define NO_TAIL_CALL __asm__ volatile("")

enum { MS = 1000000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static long cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline __attribute__((always_inline)) void burn(long length_ms)
{
    for (long end = cpu_ns() + length_ms * MS; cpu_ns() < end;) {
        for (volatile int i = 0; i < 100000; i++)
            continue;
    }
}

PHASE heavy(long length_ms)
{
    burn(length_ms);
}

PHASE light(long length_ms)
{
    burn(length_ms);
}

PHASE t_wrapped(long length_ms)
{
    heavy(length_ms);
    NO_TAIL_CALL;
}

PHASE with_alloca(long length_ms)
{
    volatile char room[length_ms];
    room[0] = 0;
    heavy(length_ms);
    room[0] = 1;
}

PHASE realigned(long length_ms)
{
    _Alignas(128) volatile char aligned[128];
    volatile char room[length_ms];
    aligned[0] = room[0] = 0;
    with_alloca(length_ms);
    aligned[0] = 1;
}

PHASE in_handler(int number)
{
    realigned(number * 0 + 200);
    NO_TAIL_CALL;
}

PHASE raises(void)
{
    signal(SIGUSR1, in_handler);
    raise(SIGUSR1);
    NO_TAIL_CALL;
}

PHASE deep(int levels)
{
    levels ? deep(levels - 1) : heavy(200);
    NO_TAIL_CALL;
}

/* As OpenBLAS's kernels: no unwind rules, and the frame pointer put to other use. */
void bare_kernel(long rounds);
#ifdef __aarch64__
#define BARE_KERNEL \
    "stp x29, x30, [sp, #-16]!\nsub sp, sp, #1024\nmov x29, x0\nmov x30, x0\n1: subs x29, x29, #1\nb.ne 1b\n" \
    "add sp, sp, #1024\nldp x29, x30, [sp], #16\n"
#else
#define BARE_KERNEL "push %rbp\nsub $1024, %rsp\nmov %rdi, %rbp\n1: dec %rbp\njnz 1b\nadd $1024, %rsp\npop %rbp\n"
#endif
__asm__(".text\n.p2align 2\n.globl bare_kernel\n.type bare_kernel, %function\nbare_kernel: " BARE_KERNEL
        "ret\n.size bare_kernel, . - bare_kernel");

PHASE stale(int levels)
{
    if (levels)
        stale(levels - 1);
    NO_TAIL_CALL;
}

PHASE calls_kernel(void)
{
    for (long end = cpu_ns() + 200 * MS; cpu_ns() < end;) {
        stale(5);
        bare_kernel(1000000);
    }
}

PHASE calls_generated(void)
{
#ifdef __aarch64__
    /* stp x29, x30, [sp, #-16]!; mov x29, sp; 1: subs x0, x0, #1; b.ne 1b; ldp x29, x30, [sp], #16; ret */
    static const unsigned code[] = {0xA9BF7BFD, 0x910003FD, 0xF1000400, 0x54FFFFE1, 0xA8C17BFD, 0xD65F03C0};
#else
    /* push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xE5, 0x48, 0xFF, 0xCF, 0x75, 0xFB, 0x5D, 0xC3};
#endif
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, (char *)page + sizeof code);
    for (long end = cpu_ns() + 200 * MS; cpu_ns() < end;)
        ((void (*)(long))page)(1000000);
}

PHASE sleeps_long(void)
{
    usleep(200000);
    NO_TAIL_CALL;
}

PHASE sleeps_often(void)
{
    for (int i = 0; i < 400; i++)
        usleep(500);
    NO_TAIL_CALL;
}

PHASE locks(void)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    NO_TAIL_CALL;
}

PHASE waits_on_futex(void)
{
    int word = 0;
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){0, 200 * MS});
    NO_TAIL_CALL;
}

PHASE waits_unseen(void)
{
    syscall(SYS_nanosleep, &(struct timespec){0, 200 * MS}, NULL);
    NO_TAIL_CALL;
}

PHASE reads_without_waiting(void)
{
    static char buffer[65536];
    int fd = open("/dev/zero", O_RDONLY);
    for (long end = cpu_ns() + 200 * MS; cpu_ns() < end;)
        CHECK(read(fd, buffer, sizeof buffer) == sizeof buffer);
}

/* A quarter of each 4 ms is in one function, wherever the kernel's tick falls. */
PHASE first_quarter(long end_ns)
{
    for (volatile int i = 0; i % 2000 || now_ns() < end_ns; i++)
        continue;
}

PHASE other_quarters(long end_ns)
{
    for (volatile unsigned i = 0; i % 2001 || now_ns() < end_ns; i++)
        continue;
}

static void keep_in_step(void)
{
    long in_first = 0;
    while (cpu_ns() < 1500L * MS) {
        long start = now_ns() / (4L * MS) * 4 * MS, before = cpu_ns();
        first_quarter(start + MS);
        in_first += cpu_ns() - before;
        other_quarters(start + 4L * MS);
    }
    printf("first_quarter %ld\n", in_first);
}

static void *hold_mutex(void *barrier)
{
    pthread_mutex_lock(&mutex);
    pthread_barrier_wait(barrier);
    waits_unseen();
    pthread_mutex_unlock(&mutex);
    return NULL;
}

__attribute__((noinline, weak)) void *idles(void *unused)
{
    pause();
    return unused;
}

static void timed(const char *name, void (*phase)(void))
{
    long start = now_ns(), start_cpu = cpu_ns();
    phase();
    printf("%s %ld\n", name, now_ns() - start - (cpu_ns() - start_cpu));
}

static void wait_in_each_way(void)
{
    pthread_t idler, holder;
    pthread_barrier_t barrier;
    pthread_create(&idler, NULL, idles, NULL);
    timed("sleeps_long", sleeps_long);
    timed("sleeps_often", sleeps_often);
    timed("waits_on_futex", waits_on_futex);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&holder, NULL, hold_mutex, &barrier);
    pthread_barrier_wait(&barrier);
    timed("locks", locks);
    timed("waits_unseen", waits_unseen);
    reads_without_waiting();
}

static void *work_briefly(void *length_ms)
{
    heavy((long)length_ms);
    return NULL;
}

static void on_each_stack(void)
{
    raises();
    t_wrapped(200);
    deep(2000);
    calls_kernel();
    calls_generated();
}

static void in_children(void)
{
    for (long length_ms = 10; length_ms <= 300; length_ms += 290) {
        if (fork() == 0) {
            (length_ms == 10 ? light : heavy)(length_ms);
            exit(0);
        }
        wait(NULL);
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "stacks") == 0) {
        on_each_stack();
    } else if (strcmp(mode, "waits") == 0) {
        wait_in_each_way();
    } else if (strcmp(mode, "threads") == 0) {
        for (int i = 0; i < 600; i++)
            on_new_thread(work_briefly, (void *)1);
    } else if (strcmp(mode, "periodic") == 0) {
        keep_in_step();
    } else if (strcmp(mode, "children") == 0) {
        in_children();
    } else {
        libprof_begin("first");
        heavy(600);
        libprof_end();
        if (strcmp(mode, "pause") == 0)
            libprof_pause();
        light(200);
    }
    if (strcmp(mode, "kill") == 0)
        raise(SIGKILL);
}
