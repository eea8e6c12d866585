/* Plays the program and the CUDA driver, from a recording on standard input. It prints "ok" at the end.
 *
 * What tests/cuda/recorder.c writes:
 *   init                                          cuInit, which injects the tool
 *   call FUNCTION CORRELATION RESULT              a driver call
 *   raw HEX NAME                                  an activity record, byte for byte
 * For recordings made by hand:
 *   kernel|copy|peer|memset CORRELATION START END DEVICE STREAM NAME|COPYKIND
 *   launch FUNCTION NAME DURATION                 a call with a fresh id, whose kernel arrives before it returns
 *   push NAME, pop                                an NVTX range
 *   function, thread, fork, repeat COUNT          each runs the lines up to its `end`
 *   drop COUNT, fatal MESSAGE, foreign, sleep MILLISECONDS, kill */
#include "tests/cuda/standin.h"

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_WORDS = 7 };

struct line {
    const char *words[MAX_WORDS];
    uint64_t numbers[MAX_WORDS];
    CUpti_CallbackId id;
};

union record {
    CUpti_Activity any;
    CUpti_ActivityKernel10 kernel;
    CUpti_ActivityMemcpy6 copy;
    CUpti_ActivityMemcpyPtoP4 peer;
    CUpti_ActivityMemset4 fill;
    unsigned char bytes[512];
};

static __thread struct line launched;
static uint32_t next_correlation = 1000000;

static const struct line *play(const struct line *line);

static bool is(const struct line *line, const char *word)
{
    return strcmp(line->words[0], word) == 0;
}

#define FILL(member, record_kind, values) \
    record.member = (__typeof__(record.member)) \
    { \
        .kind = CUPTI_ACTIVITY_KIND_##record_kind, .correlationId = (uint32_t)(values)[1], .start = (values)[2], \
        .end = (values)[3], .deviceId = (uint32_t)(values)[4], .streamId = (uint32_t)(values)[5] \
    }

static void add_record(const struct line *line)
{
    union record record = {.bytes = {0}};
    if (is(line, "kernel")) {
        FILL(kernel, CONCURRENT_KERNEL, line->numbers);
    } else if (is(line, "copy")) {
        FILL(copy, MEMCPY, line->numbers);
        record.copy.copyKind = (uint8_t)line->numbers[6];
    } else if (is(line, "peer")) {
        FILL(peer, MEMCPY2, line->numbers);
    } else if (is(line, "memset")) {
        FILL(fill, MEMSET, line->numbers);
    } else {
        standin_require(is(line, "raw"), "the recording has an unknown line");
        for (size_t i = 0; i < sizeof record && line->words[1][2 * i]; i++)
            record.bytes[i] =
                (unsigned char)strtoul((char[]){line->words[1][2 * i], line->words[1][2 * i + 1], 0}, NULL, 16);
    }
    standin_add_record(&record.any, line->words[is(line, "raw") ? 2 : 6]);
}

static void add_launched_kernel(void)
{
    add_record(&launched);
}

static void launch(const struct line *line)
{
    uint32_t correlation = __atomic_fetch_add(&next_correlation, 1, __ATOMIC_RELAXED);
    launched = (struct line){.words = {"kernel", [6] = line->words[2]},
                             .numbers = {0, correlation, 1000, 1000 + line->numbers[3], 0, 7}};
    standin_call(line->id, correlation, CUDA_SUCCESS, add_launched_kernel);
}

static void inject(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    int (*initialize)(void) = path ? dlsym(dlopen(path, RTLD_NOW), "InitializeInjection") : NULL;
    standin_require(!path || (initialize && initialize() == 1), "the injection failed");
}

const struct line *t_function(const struct line *line);

__attribute__((noinline, weak)) const struct line *t_function(const struct line *line)
{
    return play(line);
}

static void *play_on_thread(void *line)
{
    return (void *)play(line);
}

static bool opens_block(const struct line *line)
{
    return is(line, "function") || is(line, "thread") || is(line, "fork") || is(line, "repeat");
}

static const struct line *play_block(const struct line *line)
{
    pthread_t thread;
    int status = 0;
    if (is(line, "function"))
        t_function(line + 1);
    if (is(line, "thread") && pthread_create(&thread, NULL, play_on_thread, (void *)(line + 1)) == 0)
        pthread_join(thread, NULL);
    if (is(line, "fork") && fork() == 0)
        exit(play(line + 1) == NULL);
    if (is(line, "fork"))
        standin_require(wait(&status) > 0 && status == 0, "the forked child failed");
    for (uint64_t i = 0; is(line, "repeat") && i < line->numbers[1]; i++)
        play(line + 1);
    for (int depth = 1; depth > 0; depth += opens_block(line) - is(line, "end"))
        line++;
    return line;
}

static const struct line *play(const struct line *line)
{
    for (; !is(line, "end"); line++) {
        if (is(line, "launch"))
            launch(line);
        else if (opens_block(line))
            line = play_block(line);
        else if (is(line, "init"))
            inject();
        else if (is(line, "call"))
            standin_call(line->id, (uint32_t)line->numbers[2], (CUresult)line->numbers[3], NULL);
        else if (is(line, "push"))
            nvtxRangePushA(line->words[1]);
        else if (is(line, "pop"))
            nvtxRangePop();
        else if (is(line, "drop"))
            standin_drop_records(line->numbers[1]);
        else if (is(line, "fatal"))
            standin_fail_fatally(line->words[1]);
        else if (is(line, "foreign"))
            standin_complete_foreign_buffer();
        else if (is(line, "sleep"))
            usleep((useconds_t)line->numbers[1] * 1000);
        else if (is(line, "kill"))
            raise(SIGKILL);
        else
            add_record(line);
    }
    return line;
}

int main(void)
{
    char *text = NULL, *rest;
    size_t capacity = 0, count = 0;
    ssize_t size = getdelim(&text, &capacity, '\0', stdin);
    standin_require(size > 0, "there is no recording");
    struct line *lines = calloc((size_t)size / 4 + 2, sizeof *lines);
    for (char *row = strtok_r(text, "\n", &rest); row; row = strtok_r(NULL, "\n", &rest)) {
        struct line *line = &lines[count];
        for (size_t i = 0; i < MAX_WORDS; i++) {
            line->words[i] = strtok(i ? NULL : row, " ") ?: "";
            line->numbers[i] = strtoull(line->words[i], NULL, 10);
        }
        line->id = standin_id_of(line->words[1]);
        count += line->words[0][0] && line->words[0][0] != '#';
    }
    lines[count].words[0] = "end";
    play(lines);
    free(lines);
    free(text);
    return puts("ok") < 0;
}
