/* Runs the program so that it, and whoever started the command, can hardly tell that the command is between them. */
#ifndef LIBPROF_CHILD_H
#define LIBPROF_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

enum { STATUS_CANNOT_EXECUTE = 126, STATUS_NOT_FOUND = 127 };
enum { CHILD_IS_LAST = 1, CHILD_LEADS_GROUP = 2 };

/* Names libprof.so to the APIs that load a tool. The library does so too, but a program may use them before it has
 * started. */
bool child_inject(const char *library);

/* Keeps this process's files out of standard descriptors that are closed. The program still finds them closed. */
void child_reserve_streams(void);

/* Starts the first process of a run. Returns its pid, or a negative errno if it could not be executed. From here on
 * this process has signals blocked, and after the last run no standard input or output. */
pid_t child_start(const char *path, char **argv, unsigned flags);

/* Runs are numbered. This counts one that a fork of this process has started. */
void child_count_run(void);

/* For a caller that passes signals on by itself: blocks them all, and tells child_interruption of one that it took. */
void child_take_over_signals(void);
void child_note_signal(int number);

/* Passes on the signals that are sent to this process, stops while the child is stopped, and calls `tick` 20 times a
 * second. Returns the wait status. */
int child_wait(pid_t child, void (*tick)(void *context), void *context);

/* The latest signal that asked this process to end, such as SIGINT, whatever the child made of it; or zero. */
int child_interruption(void);

/* After the last child. From here on a signal that asks this process to end does so if its output has stalled. */
void child_end_if_output_stalls(void);

/* Returns the child's exit status, or dies of the child's signal. */
int child_repeat_ending(int status);

#endif
