/* Plays a CUDA program over the stand-in. Its argument is how it finds the driver's functions: "linked", "dlsym", or as
 * the runtime does, "lookup" or "lookup-v1". It reads lines from standard input, and prints each error and then "ok".
 *
 *   launch FUNCTION NAME NS [BLOCKS]   a name that starts with "library" is a CUkernel's
 *   device N, stream N                 choose for this thread; stream 0 is the default, and others are made on use
 *   stall, resume, capture, captured   of the chosen stream
 *   destroy, reset, release, unseen    end the chosen device's context, or may
 *   block FUNCTION LAUNCHES, blocked   see standin_block; wait until it is
 *   repeat COUNT, thread, background, fork, function, atexit    each runs the lines up to its `end`
 *   push NAME, pop, join, sleep MILLISECONDS, events, kill, _exit */
#include "tests/collectors/cuda_events/standin.h"

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_WORDS = 5, MAX_LINES = 512, MAX_STREAMS = 8, MAX_THREADS = 16 };

static struct line {
    const char *words[MAX_WORDS];
    uint64_t numbers[MAX_WORDS];
    void *function;
} lines[MAX_LINES];

static const char *route;
static const struct line *at_exit;
static CUstream streams[MAX_STREAMS];
static pthread_t threads[MAX_THREADS];
static size_t thread_count;
static __thread CUstream stream;
static __thread CUcontext context;

static void *find(const char *name)
{
    if (strcmp(route, "linked") == 0)
        return dlsym(RTLD_DEFAULT, name);
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *found = NULL;
    if (strcmp(route, "dlsym") == 0)
        return dlsym(driver, name);
    CUdriverProcAddressQueryResult status;
    __typeof__(cuGetProcAddress_v2) *first = dlsym(driver, "cuGetProcAddress_v2"), *second = NULL;
    int version = strcmp(route, "lookup") == 0 ? 12000 : 11030;
    first("cuGetProcAddress", (void **)&second, version, 0, &status);
    char base[64];
    snprintf(base, sizeof base, "%.*s", (int)strcspn(name, "_"), name);
    second(base, &found, 13000, strstr(name, "_ptsz") ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : 0, &status);
    return found;
}

static bool is(const struct line *line, const char *word)
{
    return strcmp(line->words[0], word) == 0;
}

static CUresult launch(const struct line *line)
{
    const char *name = line->words[1];
    struct CUfunc_st kernel = {line->words[2], line->numbers[3], strncmp(line->words[2], "library", 7) == 0};
    unsigned blocks = *line->words[4] ? (unsigned)line->numbers[4] : 2;
    CUlaunchConfig config = {blocks, 3, 4, 5, 6, 7, 8, stream, NULL, 0};
    void *values[2];
#define CALL(type, ...) ((__typeof__(type) *)line->function)(__VA_ARGS__)
    if (strstr(name, "MultiDevice"))
        return CALL(cuLaunchCooperativeKernelMultiDevice,
                    (CUDA_LAUNCH_PARAMS[]){{&kernel, blocks, 3, 4, 5, 6, 7, 8, streams[1], values},
                                           {&kernel, blocks, 3, 4, 5, 6, 7, 8, streams[2], values}},
                    2, 0);
    if (strstr(name, "KernelEx"))
        return CALL(cuLaunchKernelEx, blocks ? &config : NULL, &kernel, values, values + 1);
    if (strstr(name, "Cooperative"))
        return CALL(cuLaunchCooperativeKernel, &kernel, blocks, 3, 4, 5, 6, 7, 8, stream, values);
    if (strstr(name, "Kernel"))
        return CALL(cuLaunchKernel, &kernel, blocks, 3, 4, 5, 6, 7, 8, stream, values, values + 1);
    if (strstr(name, "Graph"))
        return CALL(cuGraphLaunch, (CUgraphExec)&kernel, stream);
    if (strstr(name, "Async"))
        return CALL(cuLaunchGridAsync, &kernel, (int)blocks, 3, stream);
    return strstr(name, "Grid") ? CALL(cuLaunchGrid, &kernel, (int)blocks, 3) : CALL(cuLaunch, &kernel);
}

static CUresult act(const struct line *line)
{
    uint64_t number = line->numbers[1];
    if (is(line, "launch"))
        return launch(line);
    if (is(line, "destroy"))
        return ((__typeof__(cuCtxDestroy_v2) *)find("cuCtxDestroy_v2"))(context);
    if (is(line, "reset") || is(line, "release"))
        return ((CUresult(*)(CUdevice))find(is(line, "reset") ? "cuDevicePrimaryCtxReset_v2"
                                                              : "cuDevicePrimaryCtxRelease_v2"))(context->device);
    if (is(line, "device"))
        context = standin_use_device((CUdevice)number);
    else if (is(line, "stream"))
        stream = streams[number] = streams[number] || !number ? streams[number] : standin_new_stream();
    else if (is(line, "stall") || is(line, "resume"))
        standin_stall(stream, is(line, "stall"));
    else if (is(line, "capture") || is(line, "captured"))
        standin_capture(stream, is(line, "capture"));
    else if (is(line, "unseen"))
        standin_reset_unseen(context->device);
    else if (is(line, "block"))
        standin_block(line->words[1], (unsigned)line->numbers[2]);
    else if (is(line, "push"))
        nvtxRangePushA(line->words[1]);
    else if (is(line, "pop"))
        nvtxRangePop();
    else if (is(line, "sleep"))
        usleep((useconds_t)number * 1000);
    else if (is(line, "events"))
        printf("%zu events\n", standin_live_events());
    else if (is(line, "kill"))
        raise(SIGKILL);
    else if (is(line, "_exit"))
        _exit(3);
    else
        standin_require(is(line, "join") || is(line, "blocked"), "the script has an unknown line");
    while (is(line, "blocked") && !standin_is_blocked())
        usleep(100);
    while (is(line, "join") && thread_count)
        pthread_join(threads[--thread_count], NULL);
    return CUDA_SUCCESS;
}

void *t_function(void *line);
static void *play(void *first);

__attribute__((noinline, weak)) void *t_function(void *line)
{
    return play(line);
}

static void play_at_exit(void)
{
    play((void *)at_exit);
}

static bool opens_block(const struct line *line)
{
    return is(line, "repeat") || is(line, "thread") || is(line, "background") || is(line, "fork") ||
           is(line, "function") || is(line, "atexit");
}

static void play_block(struct line *line)
{
    int status = 0;
    for (uint64_t i = 0; is(line, "repeat") && i < line->numbers[1]; i++)
        play(line + 1);
    if (is(line, "thread") || is(line, "background"))
        pthread_create(&threads[thread_count++], NULL, play, line + 1);
    if (is(line, "thread"))
        pthread_join(threads[--thread_count], NULL);
    if (is(line, "function"))
        t_function(line + 1);
    if (is(line, "atexit") && atexit(play_at_exit) == 0)
        at_exit = line + 1;
    if (is(line, "fork") && fflush(stdout) == 0 && fork() == 0)
        exit(play(line + 1) == NULL);
    if (is(line, "fork"))
        standin_require(wait(&status) > 0 && status == 0, "the forked child failed");
}

static void *play(void *first)
{
    struct line *line = first;
    for (; !is(line, "end"); line++) {
        CUresult result = opens_block(line) ? (play_block(line), CUDA_SUCCESS) : act(line);
        if (result != CUDA_SUCCESS && result != CUDA_ERROR_DEINITIALIZED)
            printf("error %d\n", result);
        for (int depth = opens_block(line); depth > 0; depth += opens_block(line) - is(line, "end"))
            line++;
    }
    return line;
}

int main(int argc, char **argv)
{
    static char text[1 << 16];
    char *rest;
    struct line *line = lines;
    standin_require(argc == 2 && fread(text, 1, sizeof text - 1, stdin) > 0, "there is no route or no script");
    route = argv[1];
    for (char *row = strtok_r(text, ";\n", &rest); row; row = strtok_r(NULL, ";\n", &rest), line++) {
        for (size_t i = 0; i < MAX_WORDS; i++) {
            line->words[i] = strtok(i ? NULL : row, " ") ?: "";
            line->numbers[i] = strtoull(line->words[i], NULL, 10);
        }
        line->function = is(line, "launch") ? find(line->words[1]) : NULL;
    }
    line->words[0] = "end";
    play(lines);
    return puts("ok") < 0;
}
