/* The half of the gate that is the same on every processor. Hook code. */
#include "preload/hooks/gate.h"

#include "abi.h"
#include "preload/frames/chosen_frames.h"
#include "preload/frames/quick_frames.h"
#include "preload/hooks/clones.h"
#include "preload/hooks/memory_hooks.h"
#include "preload/hooks/openmp/entries.h"
#include "preload/hooks/python/entry.h"
#include "preload/hooks/sampler_hooks.h"
#include "preload/loader/runtimes.h"
#include "preload/marks/tools/tool_search.h"

#include <fcntl.h>
#include <unwind.h>

enum { VERDICT_BITS = 15 };

_Static_assert(STUB_COUNT - 1 <= UINT16_MAX && STUB_COUNT < 1 << STUB_INDEX_BITS, "the index holds every stub");

extern const char stub_pool[] HIDDEN;
uintptr_t stub_callers[STUB_COUNT] HIDDEN;
bool gate_is_exiting;
static struct gate_listeners listeners;
static struct gate_process_listeners process_listeners;

/* From a return address to its stub. Stubs are handed out in order, so those in use share few pages. Stub 0 is not. */
uint16_t stub_index[1 << STUB_INDEX_BITS] HIDDEN;
static uint32_t stubs_taken;

/* Recent answers of runtimes_is_compiled_call(): the return address, shifted left to make room for the answer. */
static uintptr_t verdicts[1 << VERDICT_BITS];

static struct {
    uintptr_t start, end;
    uintptr_t (*get_cfa)(struct _Unwind_Context *context);
} libunwind;

uintptr_t gate_on_entry(const struct hook *hook, uintptr_t *return_slot) HIDDEN;
void gate_on_return(const uintptr_t *return_slot) HIDDEN;
_Unwind_Reason_Code gate_personality(int version, _Unwind_Action actions, uint64_t exception_class,
                                     struct _Unwind_Exception *exception, struct _Unwind_Context *context) HIDDEN;

void gate_init(struct gate_listeners given)
{
    listeners = given;
}

void gate_listen_to_process(struct gate_process_listeners given)
{
    process_listeners = given;
}

static inline bool is_stub(uintptr_t address)
{
    return address - (uintptr_t)stub_pool < (uintptr_t)STUB_COUNT * STUB_SIZE;
}

static inline uintptr_t caller_behind(uintptr_t stub)
{
    return stub_callers[(stub - (uintptr_t)stub_pool) / STUB_SIZE];
}

/* Returns the stub that `slot` ends up with, which is another thread's if that came first; 0 if none is left. */
__attribute__((noinline)) static uint16_t bind_stub(uint16_t *slot, uintptr_t caller)
{
    uint32_t stub = stubs_taken < STUB_COUNT ? __atomic_add_fetch(&stubs_taken, 1, __ATOMIC_RELAXED) : STUB_COUNT;
    if (stub >= STUB_COUNT)
        return 0;
    stub_callers[stub] = caller;
    uint16_t other = 0;
    return __atomic_compare_exchange_n(slot, &other, (uint16_t)stub, false, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE)
               ? (uint16_t)stub
               : other;
}

ALWAYS_INLINE uintptr_t stub_for(uintptr_t caller)
{
    for (uint64_t index = hash_number(caller, STUB_INDEX_BITS);; index = (index + 1) % (1 << STUB_INDEX_BITS)) {
        uint16_t stub = __atomic_load_n(&stub_index[index], __ATOMIC_ACQUIRE);
        if (UNLIKELY(!stub) && !(stub = bind_stub(&stub_index[index], caller)))
            return 0;
        if (LIKELY(stub_callers[stub] == caller))
            return (uintptr_t)stub_pool + (uintptr_t)stub * STUB_SIZE;
    }
}

static void judge_caller(void *verdict)
{
    *(uintptr_t *)verdict |= runtimes_is_compiled_call(*(uintptr_t *)verdict >> 1);
}

static bool is_compiled_caller(uintptr_t caller)
{
    uintptr_t *slot = &verdicts[hash_number(caller, VERDICT_BITS)], verdict = __atomic_load_n(slot, __ATOMIC_RELAXED);
    if (verdict >> 1 != caller) {
        verdict = caller << 1;
        if (isolate(judge_caller, &verdict) == 0)
            __atomic_store_n(slot, verdict, __ATOMIC_RELAXED);
    }
    return verdict & 1;
}

__attribute__((noinline)) static void tell_listeners(const struct hook *hook, uintptr_t *return_slot)
{
    uintptr_t first = *abi_argument(return_slot, 0), *second = (uintptr_t *)abi_argument(return_slot, 1);
    if (hook->flags & HOOK_FINDS_SYMBOLS)
        listeners.before_dlsym();
    if (hook->flags & HOOK_OPENS_LIBRARY)
        listeners.before_dlopen();
    if (hook->flags & HOOK_OPENS_NAMESPACE)
        listeners.before_dlmopen();
    if (hook->flags & HOOK_CLOSES_LIBRARY)
        listeners.before_dlclose((const void *)first);
    if (hook->flags & HOOK_PROTECTS_MEMORY)
        listeners.before_mprotect(first, *second);
    /* A rule must see the size that the program gave. */
    if (hook->flags & HOOK_ADVISES_MEMORY && !hook->bound &&
        listeners.before_madvise(first, *second, (int)*abi_argument(return_slot, 2)))
        *second = 0;
    if (hook->flags & HOOK_BEGINS_EXIT)
        listeners.before_exit();
}

__attribute__((noinline)) static void tell_process_listeners(const struct hook *hook, uintptr_t *return_slot)
{
    uintptr_t first = *abi_argument(return_slot, 0);
    char *const *environment = (char *const *)*abi_argument(return_slot, hook->flags & HOOK_EXECUTES_AT ? 3 : 2);
    if (hook->flags & HOOK_CHANGES_ROOT)
        process_listeners.before_chroot();
    if (hook->flags & HOOK_EXECUTES_PATH)
        process_listeners.before_exec(AT_FDCWD, (const char *)first, environment);
    if (hook->flags & HOOK_EXECUTES_AT)
        process_listeners.before_exec((int)first, (const char *)*abi_argument(return_slot, 1), environment);
    if (hook->flags & HOOK_EXECUTES_DESCRIPTOR)
        process_listeners.before_exec((int)first, "", environment);
    if (hook->flags & HOOK_ENDS_PROCESS) {
        /* The report is written before the call begins. */
        if (hook->site)
            untimed_count_call(hook->site, CAPTURE_LOSS_SLOTS);
        process_listeners.before_raw_exit();
    }
}

static uintptr_t return_argument(uintptr_t argument)
{
    return argument;
}

static void answer_for_getenv(uintptr_t *return_slot)
{
    uintptr_t *name = (uintptr_t *)abi_argument(return_slot, 0), caller = *return_slot;
    const char *answer = tool_search_on_getenv((const char *)*name, is_stub(caller) ? caller_behind(caller) : caller);
    if (answer) {
        *name = (uintptr_t)answer;
        abi_divert(return_slot, (uintptr_t)return_argument);
    }
}

/* Does what the hook's flags ask for, and returns whether the call is to be timed after all. */
__attribute__((noinline)) static bool handle_flags(const struct hook *hook, uintptr_t *return_slot)
{
    if (hook->flags & HOOK_LOOKS_AT_CALLER && is_stub(*return_slot)) {
        /* A wrapped function ends in a jump to this one. Its frame ends here, so that the real caller shows. */
        *return_slot = caller_behind(*return_slot);
        frames_close((uintptr_t)return_slot, frames_call_tag((uintptr_t)return_slot, *return_slot), NULL);
    }
    if (hook->flags & HOOK_TAKES_MEMORY)
        memory_hooks_on_entry(hook, return_slot);
    if (hook->flags & HOOK_HAS_LISTENER)
        tell_listeners(hook, return_slot);
    if (hook->flags & HOOK_CHANGES_PROCESS)
        tell_process_listeners(hook, return_slot);
    if (hook->flags & HOOK_JUMPS)
        frames_jump((uintptr_t)return_slot, machine_jump_target((const uintptr_t *)*abi_argument(return_slot, 0)));
    /* Its result is an object, and after `this` comes a reference to the shared pointer of the pass. */
    if (hook->flags & HOOK_STARTS_BACKWARD)
        chosen_frames_lend(*(const uintptr_t *)*abi_argument(return_slot, ABI_OBJECT_RESULT_ARGUMENTS + 1));
    if (hook->flags & HOOK_OF_OPENMP && !openmp_entries_on_call(hook, return_slot))
        return false;
    if (hook->flags & HOOK_READS_VARIABLE)
        answer_for_getenv(return_slot);
    if (hook->flags & HOOK_CLONES)
        clones_prepare(*abi_argument(return_slot, 2));
    if (hook->flags & HOOK_ENTERS_PYTHON) {
        *(uintptr_t *)abi_argument(return_slot, 3) = hook->resume;
        abi_divert(return_slot, (uintptr_t)python_entry_run_module);
    }
    if (!hook->site || hook->flags & HOOK_ENDS_PROCESS || (hook->flags & HOOK_CALLED_AT_EXIT && gate_is_exiting))
        return false;
    if (hook->flags & HOOK_UNTIMED)
        untimed_count_call(hook->site, CAPTURE_LOSS_SLOTS);
    else if (hook->flags & HOOK_IN_RUNTIME && !is_stub(*return_slot) && !is_compiled_caller(*return_slot))
        untimed_count_call(hook->site, LOSS_GENERATED_CALLER);
    else
        return true;
    return false;
}

/* The return address is a stub already, and one return will close both frames. */
__attribute__((noinline)) static void open_tail_call(const struct hook *hook, const uintptr_t *return_slot)
{
    uintptr_t position = (uintptr_t)return_slot;
    frames_open(hook->site, FRAME_TAIL_CALL, position, frames_call_tag(position, caller_behind(*return_slot)));
}

__attribute__((noinline)) static uintptr_t enter_chosen(const struct hook *hook, const uintptr_t *return_slot)
{
    uintptr_t caller = *return_slot, position = (uintptr_t)return_slot;
    const struct bound_rule *bound = hook->bound;
    bool has_countdown = hook->flags & HOOK_BUDGETED;
    if (is_stub(caller)) {
        chosen_frames_open(hook->site, FRAME_TAIL_CALL, position, frames_call_tag(position, caller_behind(caller)),
                           bound, has_countdown);
        return 0;
    }
    uintptr_t stub = stub_for(caller);
    if (!stub) {
        untimed_count_call(hook->site, LOSS_CALLERS);
        return 0;
    }
    uint32_t node =
        chosen_frames_open(hook->site, FRAME_CALL, position, frames_call_tag(position, caller), bound, has_countdown);
    return node && node != LIBPROF_LEFT_OUT ? stub : 0;
}

ALWAYS_INLINE uintptr_t enter(const struct hook *hook, uintptr_t *return_slot)
{
    if (UNLIKELY(hook->flags)) {
        if (!handle_flags(hook, return_slot))
            return 0;
        if (hook->flags & (HOOK_CHOSEN | HOOK_BUDGETED))
            return enter_chosen(hook, return_slot);
    }
    if (UNLIKELY(window_judges_calls()))
        return enter_chosen(hook, return_slot);
    uintptr_t caller = *return_slot, position = (uintptr_t)return_slot;
    if (is_stub(caller)) {
        open_tail_call(hook, return_slot);
        return 0;
    }
    uintptr_t stub = stub_for(caller);
    if (UNLIKELY(!stub)) {
        untimed_count_call(hook->site, LOSS_CALLERS);
        return 0;
    }
    return frames_open(hook->site, FRAME_CALL, position, frames_call_tag(position, caller)) ? stub : 0;
}

/* A blocking call returns through a stub even if it has no frame. */
__attribute__((noinline)) static uintptr_t enter_for_sampler(const struct hook *hook, uintptr_t *return_slot)
{
    bool may_block = sampler_hooks_on_entry(hook, return_slot);
    uintptr_t stub = enter(hook, return_slot);
    bool has_frame = stub || is_stub(*return_slot);
    if (!may_block || (!has_frame && !(stub = stub_for(*return_slot))))
        return stub;
    /* One blocking function may jump to another. */
    const struct open_wait *open = &sampled_thread->waits.open;
    if (!stub && open->return_slot == (uintptr_t)return_slot)
        has_frame = open->has_frame;
    waits_begin(sampled_thread, return_slot, hook->function, has_frame);
    return stub;
}

__attribute__((noinline)) static uintptr_t enter_in_general(const struct hook *hook, uintptr_t *return_slot)
{
    if (UNLIKELY(this_thread.busy == ISOLATED))
        return 0;
    return UNLIKELY(hook->flags & HOOK_OF_SAMPLER) ? enter_for_sampler(hook, return_slot) : enter(hook, return_slot);
}

/* A tail call, whose caller is a stub, finds no stub of its own. */
__attribute__((noinline)) static uintptr_t enter_by_rule(const struct hook *hook, uintptr_t *return_slot)
{
    uintptr_t stub = __atomic_load_n(&stub_index[hash_number(*return_slot, STUB_INDEX_BITS)], __ATOMIC_ACQUIRE);
    if (UNLIKELY(!stub || stub_callers[stub] != *return_slot ||
                 !quick_frames_open_by_rule(hook->site, hook->bound, return_slot)))
        return enter_in_general(hook, return_slot);
    return (uintptr_t)stub_pool + stub * STUB_SIZE;
}

/* Returns the stub to call the function from, or 0 to jump straight to it. */
uintptr_t gate_on_entry(const struct hook *hook, uintptr_t *return_slot)
{
    if (hook->flags == HOOK_CHOSEN && hook->bound->has_few_inputs)
        return enter_by_rule(hook, return_slot);
    return enter_in_general(hook, return_slot);
}

/* Returns whether there is a frame to close. A blocking function that has none may have jumped to a wrapped one. */
__attribute__((noinline)) static bool end_wait(uint64_t tag)
{
    bool has_frame = sampled_thread->waits.open.has_frame;
    waits_end(sampled_thread);
    return has_frame || (this_thread.epoch == process_page.epoch && this_thread.thread->top->tag == tag);
}

__attribute__((noinline)) static void return_in_general(const uintptr_t *return_slot, uint64_t tag)
{
    uintptr_t position = (uintptr_t)return_slot;
    if (sampled_thread && UNLIKELY(sampled_thread->waits.open.return_slot == position) && !end_wait(tag))
        return;
    frames_close(position, tag, abi_result(return_slot));
}

void gate_on_return(const uintptr_t *return_slot)
{
    uintptr_t position = (uintptr_t)return_slot;
    uint64_t tag = frames_call_tag(position, *return_slot);
    if (!quick_frames_close(position, tag, abi_result(return_slot)))
        return_in_general(return_slot, tag);
}

void gate_note_libunwind(uintptr_t start, uintptr_t end, uintptr_t get_cfa)
{
    libunwind.start = start;
    libunwind.end = end;
    libunwind.get_cfa = (uintptr_t(*)(struct _Unwind_Context *))get_cfa;
}

/* libunwind (the nongnu one) writes the landing pad to wherever it found the return address. That must be the stack,
 * not the table that all calls from this place share. */
static void restore_return_slot(void *context)
{
    uintptr_t *return_slot = abi_return_slot_of_stub(libunwind.get_cfa(context));
    if (return_slot && is_stub(*return_slot))
        *return_slot = caller_behind(*return_slot);
}

_Unwind_Reason_Code gate_personality(int version, _Unwind_Action actions, uint64_t exception_class,
                                     struct _Unwind_Exception *exception, struct _Unwind_Context *context)
{
    (void)version, (void)exception_class, (void)exception;
    if (actions & _UA_CLEANUP_PHASE) {
        uintptr_t unwinder = (uintptr_t)__builtin_return_address(0);
        unwinder = is_stub(unwinder) ? caller_behind(unwinder) : unwinder;
        if (unwinder >= libunwind.start && unwinder < libunwind.end && isolate(restore_return_slot, context) != 0)
            restore_return_slot(context);
        frames_unwind();
    }
    return _URC_CONTINUE_UNWIND;
}
