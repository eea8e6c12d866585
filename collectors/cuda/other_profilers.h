/* CUPTI has one subscriber, and libprof is the first. */
#ifndef LIBPROF_OTHER_PROFILERS_H
#define LIBPROF_OTHER_PROFILERS_H

/* Isolated. Warns of a profiler that the program has loaded by choice. CUPTI does not tell whether it is ever used. */
void other_profilers_warn(void);

#endif
