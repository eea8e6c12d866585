#include "preload/hooks/x86_64/trampoline.h"

#include "preload/hooks/gate.h"
#include "preload/store/sites.h"

#include <string.h>

enum { LONG_JUMP = 0xE9, SHORT_JUMP = 0xEB, INDIRECT_SIZE = 6 };
/* No more than the head needs. Trampolines that lay a multiple of 32 bytes apart made a call in the benchmark's deep
 * tree up to twice as slow on a Zen 5. */
enum { ALIGNMENT = 8 };

static const uint8_t push_from_memory[] = {0xFF, 0x35}, jump_from_memory[] = {0xFF, 0x25}, long_jump[] = {LONG_JUMP};
/* cmpl $0, (%rdi); and je past the way to the gate. */
static const uint8_t skip_if_zero[] = {0x83, 0x3F, 0x00, 0x74, 2 * INDIRECT_SIZE};

extern const uint8_t counting_start[] HIDDEN, counting_way_to_gate[] HIDDEN, counting_way_in[] HIDDEN,
    counting_after_thread_offset[] HIDDEN, counting_after_site_offset[] HIDDEN, counting_end[] HIDDEN;

struct trampoline_head {
    struct hook hook;
    const struct hook *hook_address;
    void (*gate)(void);
    uint8_t code[];
};

struct writer {
    uint8_t *next;
    bool out_of_reach;
};

static void write_bytes(struct writer *writer, const void *bytes, size_t size)
{
    memcpy(writer->next, bytes, size);
    writer->next += size;
}

static void set_displacement(struct writer *writer, uint8_t *place, uintptr_t target)
{
    int64_t distance = (int64_t)(target - (uintptr_t)writer->next);
    int32_t stored = (int32_t)distance;
    writer->out_of_reach |= stored != distance;
    memcpy(place, &stored, sizeof stored);
}

static void write_relative(struct writer *writer, const uint8_t *opcode, size_t size, uintptr_t target)
{
    write_bytes(writer, opcode, size);
    writer->next += sizeof(int32_t);
    set_displacement(writer, writer->next - sizeof(int32_t), target);
}

static uint8_t *write_copy(struct writer *writer, const struct instruction *original)
{
    uint8_t *copy = writer->next;
    write_bytes(writer, (const void *)original->address, original->length);
    if (original->relative_offset)
        set_displacement(writer, copy + original->relative_offset, original->memory);
    return copy;
}

static size_t copy_size(const struct moved_instruction *moved)
{
    const struct instruction *original = &moved->original;
    size_t jump_back = moved->ends_window ? LONG_JUMP_SIZE : 0;
    switch (original->flow) {
    case FLOW_JUMP:
        return LONG_JUMP_SIZE + jump_back;
    case FLOW_BRANCH:
        return LONG_JUMP_SIZE + 1 + jump_back;
    case FLOW_COUNTED_BRANCH:
        return original->length + SHORT_JUMP_SIZE + LONG_JUMP_SIZE + jump_back;
    case FLOW_CALL:
        return INDIRECT_SIZE + LONG_JUMP_SIZE + sizeof(uintptr_t) + jump_back;
    case FLOW_INDIRECT_CALL:
        return INDIRECT_SIZE + original->length + sizeof(uintptr_t) + jump_back;
    default:
        return original->length + jump_back;
    }
}

/* A mutex that is free does not block, and takes far less time than the gate. */
static bool skips_free_mutex(const struct target *function)
{
    return function->flags & HOOK_WAITS_IF_LOCKED && !function->site;
}

size_t trampoline_size(const struct plan *plan, const struct target *function)
{
    size_t size = sizeof(struct trampoline_head) +
                  (function->flags & HOOK_BUDGETED ? (size_t)(counting_end - counting_start) : 2 * INDIRECT_SIZE);
    size += skips_free_mutex(function) ? sizeof skip_if_zero : 0;
    for (size_t i = 0; i < plan->moved.count; i++)
        size += copy_size(&plan->moved.items[i]);
    return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static uintptr_t redirected(const struct plan *plan, uintptr_t address)
{
    for (size_t i = 0; i < plan->moved.count; i++) {
        if (plan->moved.items[i].original.address == address)
            return plan->moved.items[i].copy;
    }
    return address;
}

/* The callee gets its original return address, so exceptions find their landing pad. */
static void write_call(struct writer *writer, const struct instruction *original)
{
    enum { CALL_TO_JUMP = (4 - 2) << 3 }; /* FF /2 becomes FF /4 */
    bool is_direct = original->flow == FLOW_CALL;
    uintptr_t return_address = instruction_end(original);
    write_relative(writer, push_from_memory, sizeof push_from_memory,
                   (uintptr_t)writer->next + INDIRECT_SIZE + (is_direct ? LONG_JUMP_SIZE : original->length));
    if (is_direct)
        write_relative(writer, long_jump, sizeof long_jump, original->target);
    else
        write_copy(writer, original)[original->modrm_offset] += CALL_TO_JUMP;
    write_bytes(writer, &return_address, sizeof return_address);
}

static void write_moved(struct writer *writer, const struct plan *plan, const struct moved_instruction *moved)
{
    const struct instruction *original = &moved->original;
    uintptr_t target = redirected(plan, original->target);
    switch (original->flow) {
    case FLOW_COUNTED_BRANCH:
        /* Taken, it skips a short jump and meets a long one. */
        write_copy(writer, original)[original->length - 1] = SHORT_JUMP_SIZE;
        write_bytes(writer, (uint8_t[]){SHORT_JUMP, LONG_JUMP_SIZE}, SHORT_JUMP_SIZE);
        /* fall through */
    case FLOW_JUMP:
        write_relative(writer, long_jump, sizeof long_jump, target);
        break;
    case FLOW_BRANCH:
        write_relative(writer, (uint8_t[]){0x0F, 0x80 | (original->opcode & 0x0F)}, 2, target);
        break;
    case FLOW_CALL:
    case FLOW_INDIRECT_CALL:
        write_call(writer, original);
        break;
    default:
        write_copy(writer, original);
    }
    if (moved->ends_window)
        write_relative(writer, long_jump, sizeof long_jump, instruction_end(original));
}

static void write_way_to_gate(struct writer *writer, const struct trampoline_head *head)
{
    write_relative(writer, push_from_memory, sizeof push_from_memory, (uintptr_t)&head->hook_address);
    write_relative(writer, jump_from_memory, sizeof jump_from_memory, (uintptr_t)&head->gate);
}

/* Returns the way in. */
static uint8_t *write_counting(struct writer *writer, const struct trampoline_head *head, uint32_t site_id)
{
    uint8_t *copy = writer->next;
    int32_t thread_offset = (int32_t)((char *)&this_thread.countdowns - (char *)__builtin_thread_pointer());
    int32_t site_offset = (int32_t)(site_id * sizeof *this_thread.countdowns);
    write_bytes(writer, counting_start, (size_t)(counting_end - counting_start));
    write_way_to_gate(&(struct writer){.next = copy + (counting_way_to_gate - counting_start)}, head);
    memcpy(copy + (counting_after_thread_offset - counting_start) - sizeof(int32_t), &thread_offset, sizeof(int32_t));
    memcpy(copy + (counting_after_site_offset - counting_start) - sizeof(int32_t), &site_offset, sizeof(int32_t));
    return copy + (counting_way_in - counting_start);
}

bool trampoline_write(uint8_t *place, struct plan *plan, const struct target *function)
{
    struct trampoline_head *head = (struct trampoline_head *)place;
    struct writer writer = {.next = head->code};
    plan->way_in = (uintptr_t)head->code;
    if (skips_free_mutex(function))
        write_bytes(&writer, skip_if_zero, sizeof skip_if_zero);
    if (function->flags & HOOK_BUDGETED)
        plan->way_in = (uintptr_t)write_counting(&writer, head, function->site->id);
    else
        write_way_to_gate(&writer, head);
    uintptr_t copy = (uintptr_t)writer.next;
    head->hook = (struct hook){copy, function->site, function->flags, function->bound, function->address};
    head->hook_address = &head->hook;
    head->gate = gate_for(&head->hook);
    for (size_t i = 0; i < plan->moved.count; i++) {
        plan->moved.items[i].copy = copy;
        copy += copy_size(&plan->moved.items[i]);
    }
    for (size_t i = 0; i < plan->moved.count; i++)
        write_moved(&writer, plan, &plan->moved.items[i]);
    return !writer.out_of_reach;
}

static bool add_jump(struct patches *patches, uintptr_t address, uint8_t size, uintptr_t target)
{
    struct code_edit *edit = ARRAY_APPEND(&patches->edits);
    if (!edit)
        return false;
    uint64_t code = (target - address - size) << 8 | (size == LONG_JUMP_SIZE ? LONG_JUMP : SHORT_JUMP);
    *edit = (struct code_edit){.address = address, .destination = target, .size = size};
    memcpy(edit->patched, &code, size);
    return true;
}

static bool add_jumps(struct patches *patches, const struct plan *plan)
{
    uintptr_t entry = plan->moved.items[0].original.address;
    for (size_t i = 1; i < plan->moved.count; i++) {
        const struct moved_instruction *moved = &plan->moved.items[i];
        if (moved->starts_window && !add_jump(patches, moved->original.address, LONG_JUMP_SIZE, moved->copy))
            return false;
    }
    if (!plan->island)
        return add_jump(patches, entry, LONG_JUMP_SIZE, plan->way_in);
    return add_jump(patches, plan->island, LONG_JUMP_SIZE, plan->way_in) &&
           add_jump(patches, entry, SHORT_JUMP_SIZE, plan->island);
}

/* A thread that is at the start of a window meets its jump. */
static bool add_moves(struct patches *patches, const struct plan *plan)
{
    for (const struct moved_instruction *moved = plan->moved.items; moved < plan->moved.items + plan->moved.count;
         moved++) {
        struct code_move *move = moved->starts_window ? NULL : ARRAY_APPEND(&patches->moves);
        if (move)
            *move = (struct code_move){moved->original.address, moved->copy};
        else if (!moved->starts_window)
            return false;
    }
    return true;
}

bool trampoline_add_edits(struct patches *patches, const struct plan *plan, const struct target *function)
{
    size_t count = patches->edits.count;
    if ((patches_are_held_back && !add_moves(patches, plan)) || !add_jumps(patches, plan)) {
        patches->edits.count = count;
        return false;
    }
    struct code_edit *entry = &patches->edits.items[patches->edits.count - 1];
    entry->is_entry = true;
    entry->site = function->site;
    return true;
}
