#include "preload/hooks/special.h"

#include "abi.h"
#include "cpu.h"
#include "preload/marks/tools/tool_search.h"
#include "preload/stacks/sampler.h"
#include "report/base/memory.h"

#include <string.h>

static const char not_called[] = "it is not entered by an ordinary call";
static const char own_convention[] = "it has a calling convention of its own";
static const char returns_twice[] = "it can return twice";
static const char looks_at_caller[] = "what it does depends on who called it";
static const char unwinds[] = "it walks the stack from its own return address";
static const char never_returns[] = "it never returns";

#define THUNK(name) {name, HOOK_NEVER, own_convention},
#define JUMP (HOOK_UNTIMED | HOOK_JUMPS)
#define LOADER_CALL (HOOK_UNTIMED | HOOK_LOOKS_AT_CALLER)

static const struct special_function specials[] = {{"_start", HOOK_NEVER, not_called},
                                                   {"__restore_rt", HOOK_NEVER, not_called},
                                                   {"__start_context", HOOK_NEVER, not_called},
                                                   {"__morestack*", HOOK_NEVER, own_convention},
                                                   {"__xray_*", HOOK_NEVER, own_convention},
                                                   {"__fentry__", HOOK_NEVER, own_convention},
                                                   {"_mcount", HOOK_NEVER, own_convention},
                                                   {"mcount", HOOK_NEVER, own_convention},
                                                   {"OUTLINED_FUNCTION_*", HOOK_NEVER, own_convention},
                                                   {"setjmp", HOOK_UNTIMED, returns_twice},
                                                   {"_setjmp", HOOK_UNTIMED, returns_twice},
                                                   {"__sigsetjmp", HOOK_UNTIMED, returns_twice},
                                                   {"getcontext", HOOK_UNTIMED, returns_twice},
                                                   {"vfork", HOOK_UNTIMED, returns_twice},
                                                   {"longjmp", JUMP, never_returns},
                                                   {"_longjmp", JUMP, never_returns},
                                                   {"siglongjmp", JUMP, never_returns},
                                                   {"__longjmp_chk", JUMP, never_returns},
                                                   {"__libc_longjmp", JUMP, never_returns},
                                                   {"clone", HOOK_CLONES, NULL},
                                                   {"dlopen", LOADER_CALL | HOOK_OPENS_LIBRARY, looks_at_caller},
                                                   {"dlmopen", LOADER_CALL | HOOK_OPENS_NAMESPACE, looks_at_caller},
                                                   {"dlsym", LOADER_CALL | HOOK_FINDS_SYMBOLS, looks_at_caller},
                                                   {"dlvsym", LOADER_CALL | HOOK_FINDS_SYMBOLS, looks_at_caller},
                                                   {"dlclose", HOOK_CLOSES_LIBRARY, NULL},
                                                   {"mprotect", HOOK_PROTECTS_MEMORY | HOOK_TAKES_MEMORY, NULL},
                                                   {"madvise", HOOK_ADVISES_MEMORY | HOOK_TAKES_MEMORY, NULL},
                                                   {"pkey_mprotect", HOOK_TAKES_MEMORY, NULL},
                                                   {"mmap", HOOK_TAKES_MEMORY, NULL},
                                                   {"munmap", HOOK_TAKES_MEMORY, NULL},
                                                   {"mremap", HOOK_TAKES_MEMORY, NULL},
                                                   {"brk", HOOK_TAKES_MEMORY, NULL},

                                                   {"getenv", HOOK_READS_VARIABLE, NULL},
                                                   {"exit", HOOK_BEGINS_EXIT, NULL},
                                                   {"_exit", HOOK_ENDS_PROCESS, NULL},
                                                   {"_Exit", HOOK_ENDS_PROCESS, NULL},
                                                   {"chroot", HOOK_CHANGES_ROOT, NULL},
                                                   {"pivot_root", HOOK_CHANGES_ROOT, NULL},
                                                   {"execve", HOOK_EXECUTES_PATH, NULL},
                                                   {"execveat", HOOK_EXECUTES_AT, NULL},
                                                   {"fexecve", HOOK_EXECUTES_DESCRIPTOR, NULL},
                                                   {"dl_iterate_phdr", HOOK_UNTIMED, looks_at_caller},
                                                   {"backtrace", HOOK_UNTIMED, unwinds},
                                                   {"_Unwind_Backtrace", HOOK_UNTIMED, unwinds},
                                                   {"_Unwind_ForcedUnwind", HOOK_UNTIMED, unwinds},
                                                   {"_Unwind_RaiseException", HOOK_UNTIMED, unwinds},
                                                   {"_Unwind_Resume*", HOOK_UNTIMED, unwinds},
                                                   {"_U" CPU_ARCHITECTURE "_getcontext*", HOOK_UNTIMED, unwinds},
                                                   {"__unw_getcontext", HOOK_UNTIMED, unwinds},
                                                   {"unw_backtrace", HOOK_UNTIMED, unwinds},
                                                   {"unw_getcontext", HOOK_UNTIMED, unwinds},
                                                   {"uw_init_context*", HOOK_UNTIMED, unwinds},
                                                   {"fcloseall", HOOK_CALLED_AT_EXIT, NULL},
                                                   {"read", HOOK_WAITS, NULL},
                                                   {"readv", HOOK_WAITS, NULL},
                                                   {"pread64", HOOK_WAITS, NULL},
                                                   {"write", HOOK_WAITS, NULL},
                                                   {"writev", HOOK_WAITS, NULL},
                                                   {"pwrite64", HOOK_WAITS, NULL},
                                                   {"recv", HOOK_WAITS, NULL},
                                                   {"recvfrom", HOOK_WAITS, NULL},
                                                   {"recvmsg", HOOK_WAITS, NULL},
                                                   {"recvmmsg", HOOK_WAITS, NULL},
                                                   {"send", HOOK_WAITS, NULL},
                                                   {"sendto", HOOK_WAITS, NULL},
                                                   {"sendmsg", HOOK_WAITS, NULL},
                                                   {"accept", HOOK_WAITS, NULL},
                                                   {"accept4", HOOK_WAITS, NULL},
                                                   {"connect", HOOK_WAITS, NULL},
                                                   {"poll", HOOK_WAITS, NULL},
                                                   {"ppoll", HOOK_WAITS, NULL},
                                                   {"select", HOOK_WAITS, NULL},
                                                   {"pselect", HOOK_WAITS, NULL},
                                                   {"epoll_wait", HOOK_WAITS, NULL},
                                                   {"epoll_pwait", HOOK_WAITS, NULL},
                                                   {"epoll_pwait2", HOOK_WAITS, NULL},
                                                   {"nanosleep", HOOK_WAITS, NULL},
                                                   {"clock_nanosleep", HOOK_WAITS, NULL},
                                                   {"pause", HOOK_WAITS, NULL},
                                                   {"sigsuspend", HOOK_WAITS, NULL},
                                                   {"sigtimedwait", HOOK_WAITS, NULL},
                                                   {"wait4", HOOK_WAITS, NULL},
                                                   {"waitid", HOOK_WAITS, NULL},
                                                   {"waitpid", HOOK_WAITS, NULL},
                                                   {"fsync", HOOK_WAITS, NULL},
                                                   {"fdatasync", HOOK_WAITS, NULL},
                                                   {"msync", HOOK_WAITS, NULL},
                                                   {"flock", HOOK_WAITS, NULL},
                                                   {"semtimedop", HOOK_WAITS, NULL},
                                                   {"msgrcv", HOOK_WAITS, NULL},
                                                   {"pthread_cond_wait", HOOK_WAITS, NULL},
                                                   {"pthread_cond_timedwait", HOOK_WAITS, NULL},
                                                   {"pthread_cond_clockwait", HOOK_WAITS, NULL},
                                                   {"pthread_join", HOOK_WAITS, NULL},
                                                   {"pthread_timedjoin_np", HOOK_WAITS, NULL},
                                                   {"pthread_barrier_wait", HOOK_WAITS, NULL},
                                                   {"sem_wait", HOOK_WAITS, NULL},
                                                   {"sem_timedwait", HOOK_WAITS, NULL},
                                                   {"sem_clockwait", HOOK_WAITS, NULL},
                                                   {"pthread_mutex_lock", HOOK_WAITS_IF_LOCKED, NULL},
                                                   {"pthread_create", HOOK_STARTS_THREAD, NULL},
                                                   {"PyEval_EvalCode", HOOK_ENTERS_PYTHON, NULL},
                                                   {"prctl", HOOK_IS_PRCTL, NULL},
                                                   {"syscall", HOOK_IS_SYSCALL | HOOK_TAKES_MEMORY, NULL},
                                                   ABI_FOR_EACH_THUNK(THUNK)};

enum { OPENINGS = 2048, OPENING_LENGTH = 4 };

/* No special prefix is shorter, and half of libc's names begin with two underscores. */
static unsigned opening_of(const char *name)
{
    unsigned opening = 0;
    for (size_t i = 0; i < OPENING_LENGTH && name[i]; i++)
        opening = opening * 31 + (unsigned char)name[i];
    return opening % OPENINGS;
}

/* Each symbol of each library is asked about. These chain the specials of one opening, by their index plus one. */
static uint8_t first_with_opening[OPENINGS], next_with_opening[COUNT_OF(specials)];
_Static_assert(COUNT_OF(specials) < UINT8_MAX, "an index fits in a byte");

static void chain_by_opening(void)
{
    static bool is_ready;
    for (size_t i = COUNT_OF(specials); !is_ready && i-- > 0;) {
        uint8_t *first = &first_with_opening[opening_of(specials[i].name)];
        next_with_opening[i] = *first;
        *first = (uint8_t)(i + 1);
    }
    is_ready = true;
}

bool special_watches_memory;

unsigned special_flags(const struct special_function *special)
{
    return special->flags &
           ~(unsigned)((sampler_is_on ? 0 : HOOK_OF_SAMPLER) | (special_watches_memory ? 0 : HOOK_TAKES_MEMORY) |
                       (tool_search_is_on() ? 0 : HOOK_READS_VARIABLE));
}

const struct special_function *special_find(const char *symbol, bool is_in_libc)
{
    if (symbol[0] == '_' && symbol[1] == 'Z')
        return NULL;
    chain_by_opening();
    for (size_t link = first_with_opening[opening_of(symbol)]; link; link = next_with_opening[link - 1]) {
        size_t i = link - 1;
        const char *name = specials[i].name, *rest = symbol;
        while (*name && *name == *rest)
            name++, rest++;
        if (*name != '*' && (*name || (*rest && *rest != '@')))
            continue;
        if (!special_flags(&specials[i]))
            return NULL;
        return is_in_libc || !(specials[i].flags & HOOK_OF_LIBC) ? &specials[i] : NULL;
    }
    return NULL;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool special_is_sanitizer(const char *symbol)
{
    static const char *const namespaces[] = {"11__sanitizer", "6__lsan", "6__asan", "6__tsan", "6__msan", "8__hwasan"};
    if (!starts_with(symbol, "_Z"))
        return false;
    const char *outermost = symbol + strspn(symbol, "_ZNK");
    for (size_t i = 0; i < COUNT_OF(namespaces); i++) {
        if (starts_with(outermost, namespaces[i]))
            return true;
    }
    return false;
}

bool special_is_libc(const char *object)
{
    return starts_with(object, "libc.so") || starts_with(object, "libdl.so") || starts_with(object, "libpthread.so");
}

bool special_may_hold_libc_locks(const char *name, const char *object)
{
    static const char *const allocator_names[] = {"malloc",        "calloc",         "realloc", "free", "memalign",
                                                  "aligned_alloc", "posix_memalign", "valloc",  "mmap", "munmap"};
    for (size_t i = 0; i < COUNT_OF(allocator_names); i++) {
        if (strcmp(name, allocator_names[i]) == 0)
            return true;
    }
    return special_is_libc(object) || strstr(object, "malloc");
}
