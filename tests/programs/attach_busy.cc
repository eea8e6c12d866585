// Threads that do everything that an attach could disturb, and check their own results. Each line of standard input
// prints a checksum of the code and how many rounds each has made. At its end the program exits, with 1 if any failed.
#include "libprof.h"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <link.h>
#include <poll.h>
#include <stdexcept>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define CHECK(condition) \
    do { \
        if (!(condition)) { \
            dprintf(2, "failed at line %d, errno %d: %s\n", __LINE__, errno, #condition); \
            _exit(1); \
        } \
    } while (0)
#define WRAPPED extern "C" __attribute__((noipa))

static const char *library;
static int data[2], idle[2];
static volatile sig_atomic_t signals_taken;
enum { BLOCK = 300000 };

// A thread is nearly always inside the bytes that a patch replaces, and the loop goes back into them.
extern "C" long work_tiny(long count);
#ifdef __aarch64__
#define TINY_LOOP "1: add x0, x0, #1, lsl #12\nsub x0, x0, #1\ntst x0, #0xFFF\nb.ne 1b\nlsr x0, x0, #12\n"
#else
#define TINY_LOOP "xor %eax, %eax\n1: pause\ninc %eax\ndec %edi\njnz 1b\nnop\nnop\nnop\nnop\n"
#endif
asm(".text\n.p2align 2\n.globl work_tiny\n.type work_tiny, %function\nwork_tiny:\n"
    ".cfi_startproc\n" TINY_LOOP "ret\n.cfi_endproc\n"
    ".size work_tiny, . - work_tiny\n");

WRAPPED void *work_allocate(size_t size)
{
    return memset(malloc(size), 7, size);
}

WRAPPED void work_throw(long number)
{
    throw std::runtime_error(std::to_string(number));
}

WRAPPED double work_sum(int count)
{
    double sum = 0, other = 0;
    for (int i = 0; i < count; i++) {
        sum += i * 0.5;
        other -= i;
    }
    return sum * 2 + other;
}

static void spin(long)
{
    errno = EDOM;
    for (int i = 0; i < 100; i++)
        CHECK(work_tiny(20) == 20);
    CHECK(*(volatile int *)&errno == EDOM);
}

static void allocate(long round)
{
    for (size_t i = 1; i < 200; i++) {
        size_t size = 1 + i * (size_t)round % 5000;
        char *block = (char *)work_allocate(size);
        CHECK(block[size - 1] == 7);
        free(block);
    }
}

static void throw_and_catch(long round)
{
    try {
        work_throw(round);
    } catch (const std::runtime_error &error) {
        CHECK(std::to_string(round) == error.what());
    }
}

static void compute(long)
{
    LIBPROF_SCOPE("compute");
    CHECK(work_sum(100000) == 0);
}

static void load(long round)
{
    void *handle = dlopen(library, RTLD_NOW);
    CHECK(handle);
    CHECK(((long (*)(long))dlsym(handle, "work_late"))(round) == round + 1);
    CHECK(dlclose(handle) == 0);
    usleep(1000);
}

static long now_ms()
{
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void sleep_whole(long round)
{
    long start = now_ms();
    timespec length = {0, 30000000};
    CHECK((round % 2 ? nanosleep(&length, nullptr) : poll(nullptr, 0, 30)) == 0);
    CHECK(now_ms() - start >= 29);
}

static void wait_for_events(long round)
{
    static const int events = epoll_create1(0);
    epoll_event event;
    sigset_t set;
    timespec length = {0, 5000000};
    char byte;
    sigemptyset(&set);
    if (round % 3 == 0)
        CHECK(epoll_wait(events, &event, 1, 5) == 0);
    else if (round % 3 == 1)
        CHECK(sigtimedwait(&set, nullptr, &length) == -1 && errno == EAGAIN);
    else
        CHECK(recv(idle[0], &byte, 1, 0) == -1 && errno == EAGAIN);
}

static void send_block(long round)
{
    static char block[BLOCK];
    for (size_t i = 0; i < BLOCK; i += 1000)
        block[i] = (char)(round + (long)i / 1000);
    iovec parts[] = {{block, 1000}, {block + 1000, BLOCK - 1000}};
    msghdr message = {};
    message.msg_iov = parts;
    message.msg_iovlen = 2;
    if (round % 3 == 0)
        CHECK(write(data[1], block, BLOCK) == BLOCK);
    else
        CHECK((round % 3 == 1 ? writev(data[1], parts, 2) : sendmsg(data[1], &message, 0)) == BLOCK);
    usleep(3000);
}

static void receive_block(long round)
{
    static char block[BLOCK];
    pollfd readable = {data[0], POLLIN, 0};
    CHECK(poll(&readable, 1, -1) == 1);
    CHECK(recv(data[0], block, BLOCK, MSG_WAITALL) == BLOCK);
    for (size_t i = 0; i < BLOCK; i += 1000)
        CHECK(block[i] == (char)(round + (long)i / 1000));
}

static void start_others(long round)
{
    std::thread(spin, round).join();
    pid_t child = round % 8 ? -1 : fork();
    if (child == 0)
        _exit((int)work_tiny(3));
    int status;
    CHECK(child < 0 || (waitpid(child, &status, 0) == child && status == 3 << 8));
    usleep(2000);
}

static void take_signal(long)
{
    int before = signals_taken;
    CHECK(raise(SIGUSR1) == 0);
    CHECK(signals_taken == before + 1);
    usleep(200);
}

static const struct {
    const char *name;
    void (*round)(long number);
} kinds[] = {{"spin", spin},
             {"allocate", allocate},
             {"throw", throw_and_catch},
             {"compute", compute},
             {"load", load},
             {"sleep", sleep_whole},
             {"events", wait_for_events},
             {"send", send_block},
             {"receive", receive_block},
             {"start", start_others},
             {"signal", take_signal}};
static std::atomic<long> rounds[std::size(kinds)];

static void repeat(size_t kind)
{
    for (long round = 0;; round++) {
        kinds[kind].round(round);
        rounds[kind]++;
    }
}

static int add_code(dl_phdr_info *object, size_t, void *sum)
{
    bool is_checked = !*object->dlpi_name || strstr(object->dlpi_name, "libc.so");
    for (int i = 0; is_checked && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) &segment = object->dlpi_phdr[i];
        const unsigned char *code = (const unsigned char *)(object->dlpi_addr + segment.p_vaddr);
        for (size_t j = 0; segment.p_type == PT_LOAD && segment.p_flags & PF_X && j < segment.p_filesz; j++)
            *(unsigned long *)sum = *(unsigned long *)sum * 31 + code[j];
    }
    return 0;
}

// The arguments are the library to load, and the kinds of thread; all kinds if none is named. With "alone" before one
// kind, the first thread does the work, and is the only one.
int main(int argc, char **argv)
{
    library = argv[1];
    const timeval timeout = {0, 5000};
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, data) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, idle) == 0);
    CHECK(setsockopt(idle[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0);
    signal(SIGUSR1, [](int) { signals_taken = signals_taken + 1; });
    setlinebuf(stdout);
    bool is_alone = argc > 2 && strcmp(argv[2], "alone") == 0;
    for (size_t kind = 0; kind < std::size(kinds); kind++) {
        for (int i = 2; i < argc || i == 2; i++) {
            if (argc > 2 && strcmp(argv[i], kinds[kind].name) != 0)
                continue;
            if (is_alone) {
                puts("ready");
                repeat(kind);
            }
            std::thread(repeat, kind).detach();
        }
    }
    puts("ready");
    for (char line[16]; fgets(line, sizeof line, stdin);) {
        unsigned long sum = 0;
        dl_iterate_phdr(add_code, &sum);
        printf("%lu", sum);
        for (auto &count : rounds)
            printf(" %ld", count.load());
        puts("");
    }
    CHECK(feof(stdin));
    _exit(0);
}
