#include "preload/hooks/memory_hooks.h"

#include "abi.h"
#include "preload/arguments/bound_rule.h"
#include "preload/arguments/steady_memory.h"
#include "preload/hooks/coverage.h"
#include "preload/hooks/special.h"
#include "preload/process/debug.h"

#include <string.h>
#include <sys/syscall.h>

enum { IN_FIRST_ARGUMENT = -1, ARGUMENTS = 5 };

_Static_assert(1 + ARGUMENTS <= (int)ABI_REGISTER_ARGUMENTS, "none is read from the stack");

static const struct {
    const char *name;
    long system_call;
} functions[] = {{"mmap", SYS_mmap},
                 {"munmap", SYS_munmap},
                 {"syscall", IN_FIRST_ARGUMENT},
                 {"mprotect", SYS_mprotect},
                 {"madvise", SYS_madvise},
                 {"brk", SYS_brk},
                 {"mremap", SYS_mremap},
                 {"pkey_mprotect", SYS_pkey_mprotect}};
static uintptr_t addresses[COUNT_OF(functions)];

void memory_hooks_init(void)
{
    size_t count;
    const struct covered_pattern *patterns = coverage_patterns(&count);
    special_watches_memory = false;
    for (size_t i = 0; i < count; i++)
        special_watches_memory |= patterns[i].rule && bound_rule_may_read_memory(patterns[i].rule);
    steady_memory_set_watched(false);
}

static uintptr_t wrapped_address_of(const struct selection *selection, const char *name)
{
    const struct target *targets = selection->targets.items;
    for (const struct target *target = targets; target < targets + selection->targets.count; target++) {
        if (!(target->flags & HOOK_TAKES_MEMORY) || target->skip_reason)
            continue;
        for (const struct match *match = target->matches; match < target->matches + target->match_count; match++) {
            if (match->special && strcmp(match->special->name, name) == 0)
                return target->address;
        }
    }
    return 0;
}

void memory_hooks_note_patches(const struct selection *selection, const struct object *object)
{
    if (!special_watches_memory || strncmp(object->name, "libc.so", strlen("libc.so")) != 0)
        return;
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        uintptr_t address = wrapped_address_of(selection, functions[i].name);
        if (!address) {
            DEBUG_LOG(DEBUG_HOOKS, "%s is not wrapped, so each pointer is followed by a system call",
                      functions[i].name);
            return;
        }
        addresses[i] = address;
    }
    steady_memory_set_watched(true);
}

void memory_hooks_on_entry(const struct hook *hook, const uintptr_t *return_slot)
{
    size_t index = 0;
    while (index < COUNT_OF(functions) && addresses[index] != hook->function)
        index++;
    if (index == COUNT_OF(functions))
        return;
    long number = functions[index].system_call;
    unsigned first = number == IN_FIRST_ARGUMENT;
    uintptr_t arguments[ARGUMENTS];
    for (unsigned i = 0; i < ARGUMENTS; i++)
        arguments[i] = *abi_argument(return_slot, first + i);
    steady_memory_before_system_call(first ? (long)*abi_argument(return_slot, 0) : number, arguments,
                                     (uintptr_t)return_slot);
}
