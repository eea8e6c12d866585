/* Things that a program may do to its process, and that a preloaded library has to live with. */
#include "support.h"

#include <elf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { NOBODY = 65534, STACK_SIZE = 1 << 20, NAP_NS = 100000000 };

static sigjmp_buf landing;
static volatile long sink;

OPAQUE long t_work(long n)
{
    return mix(n);
}

OPAQUE long t_descend(long depth)
{
    volatile long kept = depth;
    return (depth ? t_descend(depth - 1) : t_work(depth)) + kept;
}

static void work(long calls)
{
    for (long n = 0; n < calls; n++)
        t_work(n);
}

static void wait_for(pid_t child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static int descend_often(void *rounds)
{
    for (long n = 0; n < (long)rounds; n++)
        t_descend(n % 200);
    return 0;
}

static void share_storage(long rounds)
{
    static _Alignas(16) char stack[STACK_SIZE];
    pid_t child = clone(descend_often, stack + STACK_SIZE, CLONE_VM | SIGCHLD, (void *)rounds);
    descend_often((void *)rounds);
    wait_for(child);
    if ((child = fork()) == 0) {
        work(7);
        exit(0);
    }
    wait_for(child);
}

static void *work_on_thread(void *calls)
{
    work((long)calls);
    return NULL;
}

static void threads(long calls)
{
    pthread_t both[2];
    for (size_t i = 0; i < COUNT_OF(both); i++)
        CHECK(!pthread_create(&both[i], NULL, work_on_thread, (void *)calls));
    for (size_t i = 0; i < COUNT_OF(both); i++)
        CHECK(!pthread_join(both[i], NULL));
    t_descend(100);
}

static void drop(long calls)
{
    work(10);
    CHECK(!setgid(NOBODY) && !setuid(NOBODY));
    work(calls);
}

static void drop_in_worker(long calls)
{
    work(10);
    pid_t worker = fork();
    if (worker == 0) {
        CHECK(!setgid(NOBODY) && !setuid(NOBODY));
        work(calls);
        exit(0);
    }
    wait_for(worker);
}

OPAQUE void t_jump(long by_signal)
{
    if (by_signal)
        raise(SIGUSR1);
    siglongjmp(landing, 1);
}

static void jump_from_handler(int number)
{
    t_jump(number - SIGUSR1);
}

OPAQUE void t_nap(void)
{
    sink = spin_ns(NAP_NS);
}

OPAQUE void nap_deeper(void)
{
    volatile unsigned char padding[512] = {0};
    t_nap();
    sink = padding[0];
}

OPAQUE void t_outer(long by_signal)
{
    if (!sigsetjmp(landing, 1))
        t_jump(by_signal);
    nap_deeper();
    sink++;
}

static void jump(long by_signal)
{
    static char stack[STACK_SIZE];
    CHECK(!sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL));
    CHECK(!sigaction(SIGUSR1, &(struct sigaction){.sa_handler = jump_from_handler, .sa_flags = SA_ONSTACK}, NULL));
    t_outer(by_signal);
}

static void walk_past_environment(long unused)
{
    (void)unused;
    char **end = environ;
    while (*end)
        end++;
    const Elf64_auxv_t *entry = (const Elf64_auxv_t *)(end + 1);
    while (entry->a_type != AT_NULL && entry->a_type != AT_PAGESZ)
        entry++;
    CHECK(entry->a_un.a_val == (unsigned long)getpagesize());
}

#define ALLOW(name) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static void allow_little(long unused)
{
    (void)unused;
    struct sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), ALLOW(write), ALLOW(exit_group),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    printf("buffered\n");
    CHECK(!prctl(PR_SET_DUMPABLE, 0) && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(filter), filter}));
    exit(0);
}

MAIN(JOB(work), JOB(share_storage), JOB(threads), JOB(drop), JOB(drop_in_worker), JOB(jump), JOB(walk_past_environment),
     JOB(allow_little))
