/* Does what each line of standard input says, and then prints its pid. */
#include <libprof.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALLED __attribute__((noipa)) static

static void obey(void);

CALLED void t_sleep(long ms)
{
    if (ms)
        usleep((useconds_t)ms * 1000);
}

CALLED void t_work(void)
{
    t_sleep(0);
}

/* Obeys up to the next "end". */
CALLED void t_inside(void)
{
    obey();
}

/* Adds records to the capture for as long as the program runs. */
static void *churn(void *unused)
{
    for (unsigned round = 0;; round++) {
        char name[32];
        snprintf(name, sizeof name, "range %u", round / 512 % 1000);
        LIBPROF_SCOPE(name);
        t_work();
    }
    return unused;
}

static void act(const char *word, const char *rest)
{
    pthread_t thread;
    long number = strtol(rest, NULL, 10);
    if (strcmp(word, "work") == 0) {
        while (number-- > 0)
            t_work();
    } else if (strcmp(word, "sleep") == 0) {
        t_sleep(number);
    } else if (strcmp(word, "inside") == 0) {
        t_inside();
    } else if (strcmp(word, "begin") == 0) {
        libprof_begin(rest);
    } else if (strcmp(word, "pause") == 0) {
        libprof_pause();
    } else if (strcmp(word, "resume") == 0) {
        libprof_resume();
    } else if (strcmp(word, "churn") == 0) {
        pthread_create(&thread, NULL, churn, NULL);
    } else if (strcmp(word, "fork") == 0 && fork() > 0) {
        wait(NULL);
    }
}

static void obey(void)
{
    char line[256];
    while (printf("%d\n", getpid()) > 0 && fgets(line, sizeof line, stdin) && strcmp(line, "end\n") != 0) {
        const char *word = strtok(line, " \n"), *rest = strtok(NULL, "\n");
        act(word, rest ? rest : "");
    }
}

int main(void)
{
    setvbuf(stdin, NULL, _IONBF, 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    obey();
    return 0;
}
