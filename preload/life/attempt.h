/* Work at the end of a process that calls into the program's libraries, whose state may be anything by then. */
#ifndef LIBPROF_ATTEMPT_H
#define LIBPROF_ATTEMPT_H

#include <stdbool.h>
#include <time.h>

/* Runs `work`, and abandons it, with any lock that it holds, if it crashes or outlasts `patience`. Returns whether it
 * came to its end. Isolated, and only where none of the program's code will run on this thread again. */
bool attempt(void (*work)(void), struct timespec patience);

#endif
