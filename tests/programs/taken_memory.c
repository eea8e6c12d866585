/* usage: taken_memory PLACE WAY [LIBRARY]
 * Passes a pointer to a 7 three times, takes the memory away, and passes it three times more. */
#include "tests/programs/support.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGEST_PAGE = 64 << 10, RACES = 1500, GUARD_INSTALL = 102, NOT_OFFERED = 77 };

static volatile long sink;
static size_t page_size;
static const char *way;
static char of_program[(RACES + 1) * LARGEST_PAGE];

__attribute__((noinline, weak)) void t_pointer(const void *pointer)
{
    sink = pointer != NULL;
}

__attribute__((noinline)) static void pass(const void *pointer)
{
    for (volatile int i = 0; i < 3; i++)
        t_pointer(pointer);
}

static bool is(const char *text, const char *wanted)
{
    return strcmp(text, wanted) == 0;
}

static char *page_in(char *memory)
{
    return memory + (-(uintptr_t)memory & (page_size - 1));
}

static void refuse_copies(void)
{
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_readv, 0, 1),
                                  BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(rules), rules}) == 0);
}

static void *map_anywhere(void)
{
    return mmap(NULL, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static bool take(char *page)
{
    const int moves = MREMAP_MAYMOVE | MREMAP_FIXED;
    if (is(way, "mprotect"))
        return mprotect(page, 1, PROT_NONE) == 0;
    if (is(way, "pkey_mprotect"))
        return syscall(SYS_pkey_mprotect, page, page_size, PROT_NONE, -1) == 0;
    if (is(way, "munmap"))
        return munmap(page, 1) == 0;
    if (is(way, "syscall"))
        return syscall(SYS_munmap, page, page_size) == 0;
    if (is(way, "mmap"))
        return mmap(page, page_size, PROT_READ, MAP_SHARED | MAP_FIXED, memfd_create("empty", 0), 0) == page;
    if (is(way, "mremap"))
        return mremap(page, page_size, page_size, moves, map_anywhere()) != MAP_FAILED;
    if (is(way, "mremap_onto"))
        return mremap(mmap(NULL, page_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), page_size, page_size, moves,
                      page) == page;
    if (is(way, "guard"))
        return madvise(page, page_size, GUARD_INSTALL) == 0;
    if (is(way, "fork"))
        return madvise(page, page_size, MADV_DONTFORK) == 0;
    if (is(way, "brk"))
        return brk(page) == 0;
    if (is(way, "failed_brk"))
        return brk(page) == 0 && brk((void *)(UINTPTR_MAX / 2)) != 0;
    return is(way, "none");
}

static void pass_and_take(char *page)
{
    *(int *)page = 7;
    pass(page);
    if (!take(page))
        exit(NOT_OFFERED);
    int status;
    if (is(way, "fork") && fork() > 0)
        _exit(wait(&status) > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : 99);
    pass(page);
}

/* It never returns, since the frames above may be gone. */
static void *on_stack(void *unused)
{
    char memory[3 * LARGEST_PAGE];
    pass_and_take(page_in(memory + LARGEST_PAGE));
    exit(ok());
    return unused;
}

static void in_library(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library);
    const int *(*pass_own)(void (*)(const void *)) = dlsym(library, "pass_own");
    const int *number = pass_own(t_pointer);
    CHECK(dlclose(library) == 0);
    pass(number);
}

static char *_Atomic raced;
static atomic_bool is_held;

static void hold(int unused)
{
    (void)unused;
    is_held = true;
    select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 200});
}

static void *keep_passing(void *unused)
{
    for (const char *page; (page = raced);)
        t_pointer(page);
    return unused;
}

/* Each page goes while the other thread is held, at whatever point of its hook. */
static void race(void)
{
    pthread_t thread;
    raced = page_in(of_program);
    CHECK(signal(SIGUSR1, hold) != SIG_ERR && !pthread_create(&thread, NULL, keep_passing, NULL));
    for (int i = 0; i < RACES; i++) {
        char *page = page_in(of_program) + (size_t)i * page_size;
        *(int *)page = 7;
        raced = page;
        usleep(400);
        is_held = false;
        CHECK(!pthread_kill(thread, SIGUSR1));
        while (!is_held)
            sched_yield();
        CHECK(take(page));
    }
    raced = NULL;
    CHECK(!pthread_join(thread, NULL));
}

int main(int argc, char **argv)
{
    CHECK(argc > 2);
    const char *place = argv[1];
    way = argv[2];
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    CHECK(setvbuf(stdout, NULL, _IONBF, 0) == 0);
    if (getenv("REFUSE_COPIES"))
        refuse_copies();
    if (is(place, "program"))
        pass_and_take(page_in(of_program));
    else if (is(place, "heap"))
        pass_and_take(page_in(sbrk(3 * LARGEST_PAGE)));
    else if (is(place, "mapping"))
        pass_and_take(map_anywhere());
    else if (is(place, "stack"))
        on_stack(NULL);
    else if (is(place, "thread_stack"))
        on_new_thread(on_stack, NULL);
    else if (is(place, "library"))
        in_library(argv[3]);
    else
        race();
    return ok();
}
