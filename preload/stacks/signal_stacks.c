#include "preload/stacks/signal_stacks.h"

#include "machine.h"
#include "preload/process/probe.h"

#include <signal.h>
#include <sys/mman.h>

/* The program's own handlers run on it too, if they ask for an alternate stack and it has made none. */
enum { STACK_SIZE = 512 << 10, USED_BY_A_SIGNAL = 24 << 10, SPARE_STACKS = 16 };

static char *spare_stacks[SPARE_STACKS];

/* The last word, above what the kernel is told of, holds the address of the first. */
static char **seal_of(char *stack)
{
    return (char **)(stack + STACK_SIZE) - 1;
}

static char *take_stack(void)
{
    for (unsigned i = 0; i < SPARE_STACKS; i++) {
        char *stack = __atomic_exchange_n(&spare_stacks[i], NULL, __ATOMIC_ACQUIRE);
        if (stack)
            return stack;
    }
    char *stack = sys_map_memory(STACK_SIZE);
    if (!stack)
        return NULL;
    if (SYS(mprotect, stack, machine_page_size(), PROT_NONE) != 0) {
        SYS(munmap, stack, STACK_SIZE);
        return NULL;
    }
    *seal_of(stack) = stack;
    return stack;
}

static void release_stack(char *stack)
{
    for (unsigned i = 0; i < SPARE_STACKS; i++) {
        char *none = NULL;
        if (__atomic_compare_exchange_n(&spare_stacks[i], &none, stack, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
            return;
    }
    SYS(munmap, stack, STACK_SIZE);
}

bool signal_stacks_give(void **given)
{
    stack_t current = {0};
    *given = NULL;
    if (SYS(sigaltstack, NULL, &current) == 0 && !(current.ss_flags & SS_DISABLE))
        return true;
    char *stack = take_stack();
    if (!stack)
        return false;
    const stack_t wanted = {.ss_sp = stack + machine_page_size(),
                            .ss_size = STACK_SIZE - machine_page_size() - sizeof stack};
    if (SYS(sigaltstack, &wanted, NULL) != 0) {
        release_stack(stack);
        return false;
    }
    *given = stack;
    return true;
}

void signal_stacks_touch(void *given)
{
    for (size_t depth = MACHINE_SMALLEST_PAGE_SIZE; given && depth <= USED_BY_A_SIGNAL;
         depth += MACHINE_SMALLEST_PAGE_SIZE)
        ((volatile char *)given)[STACK_SIZE - depth] = 0;
}

void signal_stacks_take_back(void *given)
{
    char *stack = given;
    stack_t current = {0};
    if (!stack || SYS(sigaltstack, NULL, &current) != 0)
        return;
    if (current.ss_sp == stack + machine_page_size() && SYS(sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0)
        return;
    /* A sanitizer unmaps whatever alternate stack it finds. */
    if (probe_is_readable((uintptr_t)seal_of(stack)) && *seal_of(stack) == stack)
        release_stack(stack);
}
