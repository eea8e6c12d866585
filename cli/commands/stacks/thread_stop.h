/* Stops one running thread of another process for a moment, with ptrace. It sends no signal, and loses none. */
#ifndef LIBPROF_THREAD_STOP_H
#define LIBPROF_THREAD_STOP_H

#include "cli/commands/stacks/machine_frames.h"

/* Returns false if it lacked a register that only a stop can give. */
typedef bool thread_reader(void *context, const struct thread_registers *registers);

/* Calls `read` while the thread is stopped. Returns 0; -ETIMEDOUT if it did not stop; -ESRCH if it has ended; or the
 * negative errno of a refusal. The kernel lets the thread go if this command is killed. */
int thread_stop_and_read(int tid, thread_reader *read, void *context);

#endif
