#ifndef SUPPORT_H
#define SUPPORT_H

#include "tests/cases/check.h"

#include <pthread.h>
#include <stdbool.h>
#include <time.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Returns how long it really took. */
static inline long spin_ns(long length)
{
    long start = now_ns(), now;
    while ((now = now_ns()) - start < length)
        continue;
    return now - start;
}

static inline void on_new_thread(void *(*work)(void *), void *context)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, work, context) && !pthread_join(thread, NULL));
}

/* A program with several jobs takes the job's name, and then a number. */
struct job {
    const char *name;
    void (*run)(long number);
};

#define MAIN(...) \
    int main(int argc, char **argv) \
    { \
        const struct job jobs[] = {__VA_ARGS__}; \
        for (size_t i = 0; argc > 1 && i < COUNT_OF(jobs); i++) { \
            if (strcmp(argv[1], jobs[i].name) == 0) { \
                jobs[i].run(argc > 2 ? strtol(argv[2], NULL, 10) : 0); \
                return ok(); \
            } \
        } \
        return 2; \
    }
#define JOB(name) \
    { \
#name, name \
    }

#endif
