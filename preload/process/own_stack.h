/* Tells the stack that a thread was born with from those that a program makes for coroutines and signal handlers. */
#ifndef LIBPROF_OWN_STACK_H
#define LIBPROF_OWN_STACK_H

#include <stdbool.h>
#include <stdint.h>

/* Isolated, once, on the process's first thread. */
void own_stack_init(void);

/* Hook code. Takes the calling thread's stack to have the default size. */
bool own_stack_holds(uintptr_t address);

/* Hook code. An address just above the calling thread's outermost frame. */
uintptr_t own_stack_top(void);

/* If own_stack_init() ran on some other thread. */
void own_stack_name_first_thread(uintptr_t thread_pointer);

#endif
