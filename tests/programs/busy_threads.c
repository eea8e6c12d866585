/* A library whose threads run small functions, allocate, start threads and block, and check each result. */
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

static long steps, faults;

#ifdef __aarch64__
long busy_step(long value);
__asm__(".text\n.p2align 2\n.globl busy_step\n.type busy_step, %function\n"
        "busy_step: yield\n add x0, x0, #1\n ret\n.size busy_step, . - busy_step");
#else
/* Three instructions lie inside its patch. */
__attribute__((naked)) long busy_step(long value)
{
    __asm__("push %rbp\n push %rbx\n pause\n pop %rbx\n pop %rbp\n lea 1(%rdi), %rax\n ret");
}
#endif

static void check(int is_right)
{
    __atomic_fetch_add(&faults, !is_right, __ATOMIC_RELAXED);
}

static void *step_once(void *result)
{
    void *volatile memory = malloc(100);
    free(memory);
    return result;
}

static void *step(void *unused)
{
    for (;;) {
        long value = 0;
        for (int i = 0; i < 1000; i++)
            value = busy_step(value);
        check(value == 1000);
        __atomic_fetch_add(&steps, 1, __ATOMIC_RELAXED);
        step_once(unused);
    }
}

static void *start_others(void *unused)
{
    for (pthread_t thread; pthread_create(&thread, NULL, step_once, unused) == 0;) {
        check(pthread_join(thread, NULL) == 0);
        check(poll(NULL, 0, 5) == 0);
    }
    return unused;
}

static void *wait_for_events(void *unused)
{
    struct epoll_event event;
    (void)unused;
    for (int events = epoll_create1(EPOLL_CLOEXEC);;)
        check(epoll_wait(events, &event, 1, 1000) == 0);
}

void start_threads(void)
{
    void *(*const routines[])(void *) = {step, start_others, wait_for_events};
    pthread_t thread;
    for (size_t i = 0; i < sizeof routines / sizeof *routines; i++)
        check(pthread_create(&thread, NULL, routines[i], NULL) == 0);
}

void wait_for_progress(void)
{
    for (long end = __atomic_load_n(&steps, __ATOMIC_RELAXED) + 2; __atomic_load_n(&steps, __ATOMIC_RELAXED) < end;)
        usleep(100);
}

long count_faults(void)
{
    return __atomic_load_n(&faults, __ATOMIC_RELAXED);
}
