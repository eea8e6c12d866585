#include "preload/stacks/stack_walk.h"

#include "preload/process/debug.h"
#include "preload/stacks/mixed/interleave.h"
#include "preload/stacks/own_code.h"

#include <link.h>
#include <sys/auxv.h>

enum {
    MOST_STEPS = 4 * LIMIT_SAMPLED_STACK_DEPTH, /* each wrapped call adds two that give no frame */
    SEARCHED_WORDS = 8192,
    SEARCH_TRIALS = 24,
    WORDS_UNDER_TRAMPOLINE = 8,
    DOUBTFUL_FRAMES = 4,
    FRAMES_TO_LOADER = 2,
    FIRST_FRAME_SLACK = 32,
    LARGEST_FRAME = 1 << 20,
    CALM_AFTER_DLCLOSE_NS = 1000000000,
};

struct walk {
    struct walked_stack *stack;
    struct checked_memory memory;
    unsigned steps;
};

extern void *__libc_stack_end; /* NOLINT(bugprone-reserved-identifier): glibc's name */

static uint64_t latest_dlclose_ns;

void stack_walk_note_dlclose(void)
{
    __atomic_store_n(&latest_dlclose_ns, sys_clock_ns(CLOCK_MONOTONIC), __ATOMIC_RELAXED);
}

/* An object that is really on the stack stays loaded. One that a stale word points into could be unmapped just as its
 * rules are being read. */
static bool may_guess(void)
{
    uint64_t closed_ns = __atomic_load_n(&latest_dlclose_ns, __ATOMIC_RELAXED);
    return _r_debug.r_state == RT_CONSISTENT &&
           (!closed_ns || sys_clock_ns(CLOCK_MONOTONIC) - closed_ns > CALM_AFTER_DLCLOSE_NS);
}

/* The table learns of an unloading only at the next load. */
static bool is_still_loaded(struct walk *walk, const struct loaded_object *loaded)
{
    const struct object *object = &loaded->object;
    if (!checked_page(&walk->memory, (uintptr_t)object->segments) ||
        !checked_page(&walk->memory, (uintptr_t)(object->segments + object->segment_count) - 1))
        return false;
    uintptr_t start, end;
    object_extent(object, &start, &end);
    return start == loaded->start && end == loaded->end;
}

static const struct loaded_object *object_at(struct walk *walk, uintptr_t address)
{
    struct walked_stack *stack = walk->stack;
    for (size_t i = stack->object_count; i-- > 0;) {
        if (address >= stack->objects[i].start && address < stack->objects[i].end)
            return &stack->objects[i];
    }
    struct loaded_object *found = &stack->objects[stack->object_count];
    if (stack->object_count == WALKED_OBJECTS || !object_table_find(address, found) || !is_still_loaded(walk, found))
        return NULL;
    stack->object_count++;
    return found;
}

static bool is_full(const struct walk *walk)
{
    return walk->stack->depth >= LIMIT_SAMPLED_STACK_DEPTH || walk->steps >= MOST_STEPS;
}

static void add_gap(struct walked_stack *stack)
{
    if (stack->depth && walked_frame_is_gap(&stack->frames[stack->depth - 1]))
        return;
    uintptr_t stack_pointer = stack->depth ? stack->frames[stack->depth - 1].stack_pointer : 0;
    stack->frames[stack->depth++] = (struct walked_frame){.stack_pointer = stack_pointer};
}

static bool follows_call(struct walk *walk, uintptr_t return_address, uintptr_t *target)
{
    uint8_t before[CALL_CODE_LONGEST_CALL];
    return checked_read(&walk->memory, return_address - sizeof before, before, sizeof before) &&
           call_code_is_call(before, return_address, target);
}

static bool is_return_into_file(struct walk *walk, uintptr_t word)
{
    uintptr_t target;
    const struct loaded_object *loaded = object_at(walk, word);
    return loaded && object_segment_at(&loaded->object, word - 1, 1, PF_X) && follows_call(walk, word, &target);
}

static bool is_all_in_vdso(const struct walked_stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++) {
        if (!stack->frames[i].loaded || stack->frames[i].loaded->start != getauxval(AT_SYSINFO_EHDR))
            return false;
    }
    return true;
}

/* For a kernel that gives no rules for the code that a signal's handler returns to. */
static bool leave_signal_frame(struct walk *walk, struct unwind_cursor *cursor)
{
    uint64_t code;
    ucontext_t context;
    uintptr_t place =
        REGISTERS_HAVE_LINK && checked_read(&walk->memory, cursor->registers.values[REGISTER_PC], &code, sizeof code)
            ? registers_signal_context(&cursor->registers, code)
            : 0;
    if (!place || !checked_read(&walk->memory, place, &context, sizeof context))
        return false;
    *cursor = (struct unwind_cursor){.was_interrupted = true};
    registers_from_signal(&cursor->registers, &context);
    return true;
}

static enum unwind_outcome step(struct walk *walk, struct unwind_cursor *cursor, struct walked_frame *frame)
{
    if (!frame->loaded)
        return UNWIND_NO_RULES;
    if (leave_signal_frame(walk, cursor))
        return UNWIND_STEPPED;
    return unwind_step(cursor, frame->loaded, &walk->memory, &frame->function);
}

/* Adds frames for as long as there are rules. The last is the one that had none. */
static enum unwind_outcome follow_rules(struct walk *walk, struct unwind_cursor *cursor)
{
    struct walked_stack *stack = walk->stack;
    enum unwind_outcome outcome = UNWIND_STEPPED;
    for (; outcome == UNWIND_STEPPED && !is_full(walk); walk->steps++) {
        uintptr_t address = unwind_address(cursor);
        /* Go and some coroutines end their stacks so. */
        if (cursor->registers.values[REGISTER_PC] == 0)
            return UNWIND_AT_THREAD_START;
        struct walked_frame frame = {.loaded = object_at(walk, address),
                                     .address = address,
                                     .stack_pointer = cursor->registers.values[REGISTER_SP]};
        outcome = step(walk, cursor, &frame);
        if (own_code_is_in_library(address) || (!frame.loaded && own_code_is_trampoline(address))) {
            /* It reads the clock there. */
            if (is_all_in_vdso(stack))
                stack->depth = 0;
            if (stack->depth == 0)
                stack->frames[stack->depth++] =
                    (struct walked_frame){LANGUAGE_LIBPROF, .stack_pointer = frame.stack_pointer};
            continue;
        }
        if (!frame.loaded && !cursor->was_interrupted && !checked_page(&walk->memory, address))
            return UNWIND_NO_RULES;
        /* A signal handler returns to the very start of a function. */
        if (outcome == UNWIND_STEPPED && cursor->was_interrupted)
            frame.address = frame.function = address + 1;
        /* The loader's entry point, which runs the constructors, has no rules. */
        if (outcome == UNWIND_NO_RULES &&
            (uintptr_t)__libc_stack_end - frame.stack_pointer + FIRST_FRAME_SLACK <= 2 * FIRST_FRAME_SLACK)
            outcome = UNWIND_AT_THREAD_START;
        frame.language = frame.loaded ? LANGUAGE_NATIVE : LANGUAGE_GENERATED;
        stack->frames[stack->depth++] = frame;
    }
    return outcome;
}

/* Code that has neither called anything yet nor made a frame record has its caller in a register. */
static bool follow_link(struct walk *walk, struct unwind_cursor *cursor)
{
    uintptr_t *values = cursor->registers.values, link = call_code_plain_address(values[REGISTER_RETURN]), saved = 0;
    const struct loaded_object *loaded = cursor->was_interrupted ? object_at(walk, link) : NULL;
    struct unwind_entry entry;
    if (!loaded || !is_return_into_file(walk, link) || !object_find_unwind_entry(&loaded->object, link - 1, &entry) ||
        link > entry.end)
        return false;
    if (checked_word(&walk->memory, values[REGISTER_FP] + sizeof link, &saved) &&
        call_code_plain_address(saved) == link)
        return false;
    registers_go_to_link(&cursor->registers);
    cursor->has_unsure_stack = true;
    return true;
}

/* A trampoline has pushed a word or two, or what the first instructions of its function do. So has libprof's _init. */
static bool leave_trampoline(struct walk *walk, struct unwind_cursor *cursor)
{
    uintptr_t slot = cursor->registers.values[REGISTER_SP], word;
    for (unsigned i = 0; i < WORDS_UNDER_TRAMPOLINE && checked_word(&walk->memory, slot, &word);
         i++, slot += sizeof word) {
        if (is_return_into_file(walk, word)) {
            registers_return(&cursor->registers, slot, word);
            return true;
        }
    }
    return false;
}

static bool follow_frame_pointer(struct walk *walk, struct unwind_cursor *cursor)
{
    uintptr_t *values = cursor->registers.values, frame = values[REGISTER_FP], saved[2], target;
    if (frame - values[REGISTER_SP] > LARGEST_FRAME || frame % sizeof frame ||
        !checked_read(&walk->memory, frame, saved, sizeof saved))
        return false;
    saved[1] = call_code_plain_address(saved[1]);
    /* An interpreter that is generated may enter a method by a jump, but still from code of its own. */
    bool is_in_file = object_table_overlaps(saved[1], saved[1] + 1);
    if (is_in_file ? !follows_call(walk, saved[1], &target)
                   : !checked_page(&walk->memory, saved[1]) || saved[1] - values[REGISTER_SP] < LARGEST_FRAME)
        return false;
    values[REGISTER_FP] = saved[0];
    registers_return(&cursor->registers, frame + sizeof frame, saved[1]);
    cursor->has_unsure_stack = REGISTERS_HAVE_LINK;
    return true;
}

/* What the call before a return address leads to. */
enum call_target { CALLS_UNKNOWN, CALLS_CODE_WITH_RULES, CALLS_CODE_WITHOUT_RULES };

static enum call_target classify_call(struct walk *walk, uintptr_t return_address)
{
    uintptr_t target;
    uint8_t code[CALL_CODE_LONGEST_LINK];
    if (!follows_call(walk, return_address, &target) || !target ||
        !checked_read(&walk->memory, target, code, sizeof code))
        return CALLS_UNKNOWN;
    uintptr_t slot = call_code_linked_slot(code, target);
    if (slot && !checked_word(&walk->memory, slot, &target))
        return CALLS_UNKNOWN;
    const struct loaded_object *loaded = object_at(walk, target);
    struct unwind_entry entry;
    bool has_rules = loaded && object_find_unwind_entry(&loaded->object, target, &entry) && target < entry.end;
    return has_rules ? CALLS_CODE_WITH_RULES : CALLS_CODE_WITHOUT_RULES;
}

/* Words that earlier calls left behind can form a chain of their own, which joins the real frames at the call that led
 * to the code without rules. So all inside a call that may have been that one are in doubt. */
static void drop_doubtful(struct walk *walk, size_t first)
{
    struct walked_stack *stack = walk->stack;
    if (classify_call(walk, stack->frames[first].address + 1) == CALLS_CODE_WITHOUT_RULES)
        return;
    size_t certain = first;
    for (size_t i = first + 1; i < stack->depth; i++) {
        enum call_target target = classify_call(walk, stack->frames[i].address + 1);
        if (target == CALLS_CODE_WITHOUT_RULES ||
            (target == CALLS_UNKNOWN && certain == first && i <= first + DOUBTFUL_FRAMES))
            certain = i;
    }
    memmove(stack->frames + first, stack->frames + certain, (stack->depth - certain) * sizeof *stack->frames);
    stack->depth -= certain - first;
}

/* Looks up the stack for a return address from which the rules reach the thread's start. */
static bool search_for_callers(struct walk *walk, const struct unwind_cursor *stuck)
{
    struct walked_stack *stack = walk->stack;
    size_t first = stack->depth, object_count = stack->object_count;
    uintptr_t slot = stuck->registers.values[REGISTER_SP] & -sizeof slot, word;
    unsigned trials = 0, steps = walk->steps;
    for (unsigned i = 0; i < SEARCHED_WORDS && trials < SEARCH_TRIALS && checked_word(&walk->memory, slot, &word);
         i++, slot += sizeof word) {
        stack->object_count = object_count;
        word = call_code_plain_address(word);
        if (!is_return_into_file(walk, word) || classify_call(walk, word) == CALLS_CODE_WITH_RULES)
            continue;
        struct unwind_cursor trial = {stuck->registers, .has_unsure_stack = REGISTERS_HAVE_LINK};
        if (REGISTERS_HAVE_LINK &&
            !checked_word(&walk->memory, slot - sizeof word, &trial.registers.values[REGISTER_FP]))
            continue;
        registers_return(&trial.registers, slot, word);
        enum unwind_outcome outcome = follow_rules(walk, &trial);
        if (outcome == UNWIND_AT_THREAD_START && trial.registers.values[REGISTER_PC] && stack->depth > first) {
            drop_doubtful(walk, first);
            return true;
        }
        stack->depth = first;
        walk->steps = steps;
        trials++;
    }
    return false;
}

/* Returns whether the walk can go on from the cursor. */
static bool guess_caller(struct walk *walk, struct unwind_cursor *cursor)
{
    uintptr_t address = unwind_address(cursor);
    if (REGISTERS_HAVE_LINK && follow_link(walk, cursor))
        return true;
    if (own_code_is_trampoline(address) || own_code_is_in_library(address))
        return REGISTERS_HAVE_LINK ? follow_frame_pointer(walk, cursor) : leave_trampoline(walk, cursor);
    const struct walked_frame *last = &walk->stack->frames[walk->stack->depth - 1];
    bool is_in_file = last->loaded != NULL,
         is_first_of_file = is_in_file && cursor->was_interrupted && !REGISTERS_HAVE_LINK;
    if (!follow_frame_pointer(walk, cursor))
        return false;
    /* Hand-written code may leave the frame pointer as some caller of its caller set it. */
    if (is_first_of_file)
        add_gap(walk->stack);
    return true;
}

static void walk_from(struct walk *walk, struct unwind_cursor cursor)
{
    struct walked_stack *stack = walk->stack;
    while (follow_rules(walk, &cursor) != UNWIND_AT_THREAD_START) {
        bool can_go_on = stack->depth && !is_full(walk) && may_guess();
        if (can_go_on && guess_caller(walk, &cursor)) {
            cursor.was_interrupted = false;
            continue;
        }
        DEBUG_LOG(DEBUG_SAMPLES, "no rules lead on from %#lx, %zu frames out", unwind_address(&cursor), stack->depth);
        add_gap(stack);
        if (can_go_on && !is_full(walk))
            search_for_callers(walk, &cursor);
        return;
    }
}

/* A library's _init runs before the table has that library, and would pass for generated code that the loader calls. */
static void drop_unannounced_init(struct walked_stack *stack)
{
    struct walked_frame *init = stack->frames + (stack->frames[0].language == LANGUAGE_LIBPROF);
    const struct walked_frame *end = stack->frames + stack->depth, *callers = init + 1;
    if (callers >= end || init->language != LANGUAGE_GENERATED)
        return;
    callers += walked_frame_is_gap(callers);
    for (const struct walked_frame *caller = callers; caller < end && caller < callers + FRAMES_TO_LOADER; caller++) {
        if (caller->loaded && caller->loaded->object.base == _r_debug.r_ldbase) {
            memmove(init, callers, (size_t)(end - callers) * sizeof *init);
            stack->depth -= (size_t)(callers - init);
            return;
        }
    }
}

static void walk_native(struct walked_stack *stack, struct unwind_cursor cursor, uintptr_t callee)
{
    struct walk walk = {.stack = stack};
    stack->depth = stack->object_count = 0;
    if (callee)
        stack->frames[stack->depth++] =
            (struct walked_frame){.loaded = object_at(&walk, callee), .address = callee, .function = callee};
    walk_from(&walk, cursor);
    if (stack->depth == 0)
        add_gap(stack);
    drop_unannounced_init(stack);
}

void stack_walk(struct walked_stack *stack, struct unwind_cursor cursor, uintptr_t callee)
{
    walk_native(stack, cursor, callee);
    struct python_stack python;
    python_frames_read(&python, true);
    interleave_python(stack, &python);
}

void stack_walk_other_thread(struct walked_stack *stack, struct unwind_cursor cursor, uintptr_t callee)
{
    walk_native(stack, cursor, callee);
    interleave_mark_interpreter(stack, python_interpreter_get(&(struct checked_memory){0}));
}
