/* Where a thread waits. libc's blocking functions are wrapped, and as one returns, the time that it spent off the
 * processor goes to its stack: always for a long call, and for a random few of the brief ones. */
#ifndef LIBPROF_WAITS_H
#define LIBPROF_WAITS_H

#include "preload/stacks/sampled_thread.h"

/* Hook code. The thread is entering `function`, and its return will be seen. */
void waits_begin(struct sampled_thread *thread, const uintptr_t *return_slot, uintptr_t function, bool has_frame);

/* Hook code. That call has returned. */
void waits_end(struct sampled_thread *thread);

/* Isolated, on the thread, at a tick. It keeps time that went elsewhere from being charged to later calls. */
void waits_settle(struct sampled_thread *thread, struct thread_clocks now);

/* Under the lock, as sampling ends: samples the call that another thread is still blocked in, if any. */
void waits_sample_open(struct sampled_thread *thread);

#endif
