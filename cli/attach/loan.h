/* A thread that is borrowed at a safe point to make calls, with its signals held back. */
#ifndef LIBPROF_LOAN_H
#define LIBPROF_LOAN_H

#include "cli/attach/safe_point.h"

struct loan {
    struct way_back way;
    struct subject *subject;
    struct tracee thread;
    uint64_t start_ns, errno_address;
    int saved_errno;
    bool may_have_slept; /* which makes the kernel forget how much of the thread's own sleep was left */
};

/* Returns as safe_point_find(). `text` is copied to the program, at `way.text`. */
int loan_begin(struct loan *loan, struct subject *subject, const struct runtime *runtime, struct safe_point_wish wish,
               const char *text, uint64_t end_ns);

/* Calls a function of libc. Returns 0, with the thread held; -EAGAIN, with it held too, if it gave up waiting for the
 * loader's lock; or another negative errno. The result is zero if it cannot be had. */
int loan_call(struct loan *loan, uint64_t function, uint64_t first, uint64_t second, uint64_t *result);

/* Sets off a call, and does not wait. */
bool loan_start_call(struct loan *loan, uint64_t function, uint64_t argument);

/* Puts a held thread back as it was found. Returns how long it was away. */
uint64_t loan_give_back(struct loan *loan);
/* Leaves it to finish its call and go back by itself. */
void loan_leave(struct loan *loan);

#endif
