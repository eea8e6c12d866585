#include "preload/process/own_stack.h"

#include "preload/process/this_thread.h"
#include "report/base/sys.h"

#include <sys/resource.h>

/* With no limit, glibc gives a thread 2 MiB, and the first thread's stack has the address space below it to itself. */
enum { THREAD_SIZE_IF_UNLIMITED = 2 << 20, FIRST_SIZE_IF_UNLIMITED = 1 << 30 };

extern void *__libc_stack_end; /* NOLINT(bugprone-reserved-identifier): glibc's name */

static const struct this_thread *first_thread;
static uintptr_t size_limit;

void own_stack_init(void)
{
    struct rlimit limit = {0};
    first_thread = &this_thread;
    size_limit = SYS(getrlimit, RLIMIT_STACK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? limit.rlim_cur : 0;
}

void own_stack_name_first_thread(uintptr_t thread_pointer)
{
    first_thread =
        (const struct this_thread *)(thread_pointer + (uintptr_t)&this_thread - (uintptr_t)__builtin_thread_pointer());
}

/* Every thread but the first has its thread-local storage at the top of its stack. */
uintptr_t own_stack_top(void)
{
    return &this_thread == first_thread ? (uintptr_t)__libc_stack_end : (uintptr_t)&this_thread;
}

bool own_stack_holds(uintptr_t address)
{
    uintptr_t size_if_unlimited = &this_thread == first_thread ? FIRST_SIZE_IF_UNLIMITED : THREAD_SIZE_IF_UNLIMITED;
    return own_stack_top() - address < (size_limit ? size_limit : size_if_unlimited);
}
