/* What a run leaves behind: follows its journal, and turns the captures that are left into reports. */
#ifndef LIBPROF_OUTCOME_H
#define LIBPROF_OUTCOME_H

#include "preload/settings.h"
#include "report/journal.h"

#include <linux/limits.h>
#include <stdint.h>
#include <stdio.h>

struct watched_capture {
    char *path;
    uint64_t alive_ns; /* when its process was last seen running */
    size_t starts_before;
    bool has_ended;
    bool is_foreign; /* named by a process of another user, who must not choose what this one writes or removes */
};

struct outcome {
    char journal_path[PATH_MAX];
    FILE *journal, *journal_of_others;
    size_t starts; /* how often the first process has loaded libprof */
    ARRAY_OF(struct watched_capture) captures;
    string_list reports;
    string_list kept; /* captures that are still live, or could not be converted */
    string_list excuses, errors;
};

/* Creates the journal, and names it in the environment. Returns 0 or a negative errno. */
int outcome_open(struct outcome *outcome);

/* Reads what is new in the journal, and notes which processes still run. */
void outcome_poll(void *outcome);

/* The first process, `pid`, has ended with the wait status `status`. */
void outcome_conclude(struct outcome *outcome, int pid, int status);

void outcome_close(struct outcome *outcome);

#endif
