/* The gate: where a wrapped function's patched entry leads, and where it returns to. docs/architecture.md explains it.
 */
#ifndef LIBPROF_GATE_H
#define LIBPROF_GATE_H

#include "preload/hooks/hook.h"
#include "preload/hooks/special.h"
#include "preload/process/isolation.h"

#include <stddef.h>

/* Hook code, called before libc's functions that end or change the process. Set them before anything is wrapped. */
struct gate_process_listeners {
    void (*before_raw_exit)(void);
    void (*before_chroot)(void);
    void (*before_exec)(int folder, const char *path, char *const *environment);
};

void gate_listen_to_process(struct gate_process_listeners given);

/* What the gate does before some other functions of libc. All hook code. */
struct gate_listeners {
    void (*before_dlopen)(void);
    void (*before_dlmopen)(void);
    void (*before_dlsym)(void);
    void (*before_dlclose)(const void *handle);
    void (*before_mprotect)(uintptr_t start, size_t size);
    /* Returns whether it has done the call's work, so that none is left to do. */
    bool (*before_madvise)(uintptr_t start, size_t size, int advice);
    void (*before_exit)(void);
};

/* Before anything is patched. */
void gate_init(struct gate_listeners given);

/* A trampoline jumps to these with a hook's address, as gate.S says. The quick one is for hooks with no flags. */
void gate_enter(void) HIDDEN;
void gate_enter_quickly(void) HIDDEN;

static inline void (*gate_for(const struct hook *hook))(void)
{
    return hook->flags ? gate_enter : gate_enter_quickly;
}

/* Calls `hook`'s function through the gate, as a patched entry would. gate_empty_function does nothing. */
void gate_call(const struct hook *hook, void (*way_in)(void)) HIDDEN;
void gate_empty_function(void) HIDDEN;

/* Tells the gate where libunwind's code and its _Unwind_GetCFA are; see gate_personality(). */
void gate_note_libunwind(uintptr_t start, uintptr_t end, uintptr_t get_cfa);

/* From now on, calls of hooks with HOOK_CALLED_AT_EXIT are libprof's own. */
extern bool gate_is_exiting HIDDEN;

#endif
