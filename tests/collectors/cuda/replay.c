/* Plays the program and the CUDA driver, from a recording on standard input. It prints "ok" at the end.
 *
 * The GPU's lines are listed in replay.h. The program's are:
 *   init                                    cuInit, which injects the tool
 *   push NAME, pop                          an NVTX range
 *   function, thread, fork, repeat COUNT    each runs the lines up to its `end`, and waits for them
 *   background                              the same on a thread that is not waited for
 *   _exit STATUS [HOW]                      at once, or from a "handler" of a signal, or in a "vfork" child
 *   peak                                    prints the peak resident memory, in KiB
 *   load PATH, sleep MILLISECONDS, stop, kill */
#include "tests/collectors/cuda/replay.h"

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct line *play(const struct line *line);

static void print_peak_memory(void)
{
    char row[256];
    FILE *status = fopen("/proc/self/status", "r");
    standin_require(status, "the process's status cannot be read");
    while (fgets(row, sizeof row, status)) {
        if (strncmp(row, "VmHWM:", 6) == 0)
            printf("%ld\n", strtol(row + 6, NULL, 10));
    }
    fclose(status);
}

static void inject(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    int (*initialize)(void) = path ? dlsym(dlopen(path, RTLD_NOW), "InitializeInjection") : NULL;
    standin_require(!path || (initialize && initialize() == 1), "the injection failed");
}

static int exit_status;

static void leave(int unused)
{
    (void)unused;
    _exit(exit_status);
}

static void exit_raw(const struct line *line)
{
    exit_status = (int)line->numbers[1];
    signal(SIGUSR1, leave);
    if (strcmp(line->words[2], "handler") == 0)
        raise(SIGUSR1);
    /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): it is what is tested */
    if (strcmp(line->words[2], "vfork") != 0 || vfork() == 0)
        _exit(exit_status);
    wait(NULL);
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
    return is(line, "function") || is(line, "thread") || is(line, "fork") || is(line, "repeat") ||
           is(line, "background");
}

static const struct line *play_block(const struct line *line)
{
    pthread_t thread;
    int status = 0;
    if (is(line, "function"))
        t_function(line + 1);
    if (is(line, "thread") && pthread_create(&thread, NULL, play_on_thread, (void *)(line + 1)) == 0)
        pthread_join(thread, NULL);
    if (is(line, "background"))
        pthread_create(&thread, NULL, play_on_thread, (void *)(line + 1));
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
            replay_launch(line);
        else if (opens_block(line))
            line = play_block(line);
        else if (is(line, "init"))
            inject();
        else if (is(line, "push"))
            nvtxRangePushA(line->words[1]);
        else if (is(line, "pop"))
            nvtxRangePop();
        else if (is(line, "load"))
            standin_require(dlopen(line->words[1], RTLD_NOW), "the library cannot be loaded");
        else if (is(line, "sleep"))
            usleep((useconds_t)line->numbers[1] * 1000);
        else if (is(line, "peak"))
            print_peak_memory();
        else if (is(line, "_exit"))
            exit_raw(line);
        else if (is(line, "stop"))
            raise(SIGSTOP);
        else if (is(line, "kill"))
            raise(SIGKILL);
        else
            replay_gpu_line(line);
    }
    return line;
}

int main(void)
{
    /* Never freed, since a thread in the background may outlive main. */
    static char *text;
    static struct line *lines;
    char *rest;
    size_t capacity = 0, count = 0;
    ssize_t size = getdelim(&text, &capacity, '\0', stdin);
    standin_require(size > 0, "there is no recording");
    lines = calloc((size_t)size / 4 + 2, sizeof *lines);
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

    return puts("ok") < 0;
}
