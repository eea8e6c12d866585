#include "preload/hooks/aarch64/trampoline.h"

#include "abi.h"
#include "preload/hooks/gate.h"
#include "preload/store/sites.h"

#include <string.h>

enum { X0 = 0, X15 = 15, X16 = 16, X17 = 17, X30 = 30, ZERO = 31 };

#define STRIP_SIGNATURE INSTRUCTION_HINT(7) /* xpaclri */
#define PUSH_FRAME 0xA9BE47F0U              /* stp x16, x17, [sp, #-32]! */
#define POP_FRAME 0xA8C247F0U               /* ldp x16, x17, [sp], #32 */
#define RETURN_TO_REGISTER 0xD65F0000U      /* ret */
#define ADDRESS_NEARBY 0x10000000U          /* adr */
#define ADDRESS_OF_PAGE 0x90000000U         /* adrp */
#define ADD 0x91000000U                     /* of a constant */
#define LOAD_LITERAL 0x58000000U            /* of 64 bits */
#define LOAD_INDEXED 0xF8716A10U            /* ldr x16, [x16, x17] */
#define SKIP_IF_ZERO 0xB4000000U            /* cbz */

_Static_assert(ABI_TRAMPOLINE_FRAME == 32, "as in PUSH_FRAME and POP_FRAME");
_Static_assert(offsetof(struct hook, resume) == 0, "gate.S reads it there");

struct trampoline_head {
    struct hook hook;
    void (*gate)(void);
    uint32_t code[];
};

struct writer {
    uintptr_t next;
    bool only_measures; /* and then no jump is taken to be near */
    bool is_guarded;
    const struct plan *plan;
    uintptr_t entry, resume, first_copy;
};

static void write_code(struct writer *writer, uint32_t code)
{
    if (!writer->only_measures)
        *(uint32_t *)writer->next = code;
    writer->next += INSTRUCTION_SIZE;
}

static uint32_t distance_field(uintptr_t from, uintptr_t to, unsigned lowest, unsigned width)
{
    return (uint32_t)((to - from) / INSTRUCTION_SIZE & ((1U << width) - 1)) << lowest;
}

static uint32_t jump(uintptr_t from, uintptr_t to)
{
    return INSTRUCTION_JUMP | distance_field(from, to, 0, 26);
}

/* Makes the conditional branch at `branch` lead to the next instruction that is written. */
static void land_here(const struct writer *writer, uintptr_t branch)
{
    if (!writer->only_measures)
        *(uint32_t *)branch |= distance_field(branch, writer->next, 5, instruction_branch_width(plan_code_at(branch)));
}

static uintptr_t write_open_branch(struct writer *writer, uint32_t code)
{
    write_code(writer, code);
    return writer->next - INSTRUCTION_SIZE;
}

static void write_constant(struct writer *writer, unsigned target, uint64_t value)
{
    const uint32_t move = 0xD2800000, insert = 0xF2800000;
    write_code(writer, move | (uint32_t)(value & 0xFFFF) << 5 | target);
    for (unsigned part = 1; part < 4; part++) {
        uint32_t bits = value >> 16 * part & 0xFFFF;
        if (bits || writer->only_measures)
            write_code(writer, insert | part << 21 | bits << 5 | target);
    }
}

/* Only `ret` may arrive in the middle of a guarded page's function. */
static void write_jump(struct writer *writer, uintptr_t target)
{
    if (!writer->only_measures && target - writer->next + TRAMPOLINE_NEAR_REACH < 2 * TRAMPOLINE_NEAR_REACH) {
        write_code(writer, jump(writer->next, target));
        return;
    }
    write_constant(writer, X16, target);
    write_code(writer, (writer->is_guarded ? RETURN_TO_REGISTER : INSTRUCTION_JUMP_TO_REGISTER) | X16 << 5);
}

/* A jump to the entry is a loop, and must not count as a call. */
static uintptr_t redirected(const struct writer *writer, uintptr_t target)
{
    if (target < writer->entry || target > writer->plan->window)
        return target;
    return target == writer->entry ? writer->resume : writer->first_copy;
}

/* Taken, it skips a short jump and meets the one to its target. */
static void write_branch(struct writer *writer, uint32_t code, uintptr_t target)
{
    uint32_t distance = ((1U << instruction_branch_width(code)) - 1) << 5;
    write_code(writer, (code & ~distance) | 2 << 5);
    uintptr_t not_taken = writer->next;
    writer->next += INSTRUCTION_SIZE;
    write_jump(writer, target);
    if (!writer->only_measures)
        *(uint32_t *)not_taken = jump(not_taken, writer->next);
}

static void write_literal_load(struct writer *writer, uint32_t code, uintptr_t literal)
{
    /* By the instruction's top bits: ldr w, ldr x and ldrsw; and ldr s, d and q. The fourth is a prefetch. */
    static const uint32_t of_integers[] = {0xB9400000, 0xF9400000, 0xB9800000};
    static const uint32_t of_vectors[] = {0xBD400000, 0xFD400000, 0x3DC00000};
    unsigned kind = code >> 30, target = instruction_target_register(code);
    bool is_vector = code >> 26 & 1;
    if (kind >= COUNT_OF(of_integers) || (!is_vector && target == ZERO))
        return;
    if (!is_vector) {
        write_constant(writer, target, literal);
        write_code(writer, of_integers[kind] | target << 5 | target);
        return;
    }
    write_code(writer, PUSH_FRAME);
    write_constant(writer, X16, literal);
    write_code(writer, of_vectors[kind] | X16 << 5 | target);
    write_code(writer, POP_FRAME);
}

/* A callee gets its original return address, so exceptions find their landing pad. */
static void write_moved(struct writer *writer, uintptr_t address)
{
    uint32_t code = plan_code_at(address);
    uintptr_t target = instruction_branch_target(code, address);
    if (instruction_is_direct_call(code) || instruction_is_indirect_call(code))
        write_constant(writer, X30, address + INSTRUCTION_SIZE);
    if (instruction_is_direct_call(code))
        write_jump(writer, target);
    else if (instruction_is_indirect_call(code))
        write_code(writer, INSTRUCTION_JUMP_TO_REGISTER | instruction_base_register(code) << 5);
    else if (instruction_is_direct_jump(code))
        write_jump(writer, redirected(writer, target));
    else if (target)
        write_branch(writer, code, redirected(writer, target));
    else if (instruction_makes_address(code))
        write_constant(writer, instruction_target_register(code), instruction_address_made(code, address));
    else if (instruction_loads_literal(code))
        write_literal_load(writer, code, instruction_literal_address(code, address));
    else
        write_code(writer, code);
}

/* Takes one from the function's countdown, or else runs on to the gate. It changes no flag. A signal between the load
 * and the store makes it start again, so a handler's calls are never lost. Returns the branch that passes the gate. */
static uintptr_t write_counting(struct writer *writer, uint32_t site_id)
{
    const uint32_t read_thread_pointer = 0xD53BD050; /* mrs x16, tpidr_el0 */
    const uint32_t load_exclusive = 0x485F7E11;      /* ldxrh w17, [x16] */
    const uint32_t extend_sign = 0x13003E31;         /* sxth w17, w17 */
    const uint32_t subtract_one = 0x51000631;        /* sub w17, w17, #1 */
    const uint32_t skip_if_negative = 0x37F80011;    /* tbnz w17, #31 */
    const uint32_t store_exclusive = 0x480F7E11;     /* stxrh w15, w17, [x16] */
    const uint32_t again_if_failed = 0x35000000 | X15;
    const uint32_t save_x15 = 0xF9000BEF, restore_x15 = 0xF9400BEF; /* at [sp, #16] */

    write_code(writer, read_thread_pointer);
    write_constant(writer, X17, (uintptr_t)&this_thread.countdowns - (uintptr_t)__builtin_thread_pointer());
    write_code(writer, LOAD_INDEXED);
    uintptr_t has_no_table = write_open_branch(writer, SKIP_IF_ZERO | X16);
    write_constant(writer, X17, site_id * sizeof *this_thread.countdowns);
    write_code(writer, LOAD_INDEXED);
    uintptr_t has_no_countdown = write_open_branch(writer, SKIP_IF_ZERO | X16);
    write_code(writer, save_x15);
    uintptr_t again = writer->next;
    write_code(writer, load_exclusive);
    write_code(writer, extend_sign);
    write_code(writer, subtract_one);
    uintptr_t has_run_out = write_open_branch(writer, skip_if_negative);
    write_code(writer, store_exclusive);
    write_code(writer, again_if_failed | distance_field(writer->next, again, 5, 19));
    write_code(writer, restore_x15);
    uintptr_t is_counted = write_open_branch(writer, SKIP_IF_ZERO | ZERO);
    land_here(writer, has_run_out);
    write_code(writer, restore_x15);
    land_here(writer, has_no_table);
    land_here(writer, has_no_countdown);
    return is_counted;
}

/* A mutex that is free does not block, and takes far less time than the gate. Returns the branch that passes it. */
static uintptr_t write_test_of_mutex(struct writer *writer)
{
    write_code(writer, 0xB9400000 | X0 << 5 | X16); /* ldr w16, [x0] */
    return write_open_branch(writer, SKIP_IF_ZERO | X16);
}

static uint32_t address_instruction(uint32_t kind, unsigned target, uintptr_t distance)
{
    return kind | (uint32_t)(distance & 3) << 29 | (uint32_t)(distance >> 2 & 0x7FFFF) << 5 | target;
}

/* A landing pad that has signed the return address must sign the stub's instead. */
static void write_way_through_gate(struct writer *writer, uintptr_t head, const struct target *function)
{
    uint32_t pad = plan_code_at(function->address);
    bool is_signed = instruction_signs_return(pad);
    uintptr_t past_gate = 0;
    if (is_signed)
        write_code(writer, STRIP_SIGNATURE);
    write_code(writer, PUSH_FRAME);
    if (function->flags & HOOK_BUDGETED)
        past_gate = write_counting(writer, function->site->id);
    else if (function->flags & HOOK_WAITS_IF_LOCKED && !function->site)
        past_gate = write_test_of_mutex(writer);
    uintptr_t gate = head + offsetof(struct trampoline_head, gate);
    write_code(writer, address_instruction(ADDRESS_NEARBY, X16, head - writer->next));
    write_code(writer, LOAD_LITERAL | distance_field(writer->next, gate, 5, 19) | X17);
    write_code(writer, INSTRUCTION_JUMP_TO_REGISTER | X17 << 5);
    if (past_gate)
        land_here(writer, past_gate);
    write_code(writer, POP_FRAME);
    writer->resume = writer->next;
    if (is_signed)
        write_code(writer, pad);
    writer->first_copy = writer->next;
}

static bool add_edit(struct patches *patches, uintptr_t address, uint32_t code, uintptr_t destination)
{
    struct code_edit *edit = ARRAY_APPEND(&patches->edits);
    if (!edit)
        return false;
    *edit = (struct code_edit){.address = address, .destination = destination, .size = sizeof code};
    memcpy(edit->patched, &code, sizeof code);
    return true;
}

/* A thread that is at the start of the window meets its jump. */
static bool add_move(struct patches *patches, const struct writer *writer, uintptr_t address)
{
    if (!patches_are_held_back || address == writer->plan->window)
        return true;
    struct code_move *move = ARRAY_APPEND(&patches->moves);
    if (move)
        *move = (struct code_move){address, writer->next};
    return move != NULL;
}

static bool add_entry(struct patches *patches, const struct plan *plan, uintptr_t way_in)
{
    enum { PAGE_BITS = 12 };
    uintptr_t window = plan->window, pages = (way_in >> PAGE_BITS) - (window >> PAGE_BITS);
    if (plan->window_end - window == NEAR_WINDOW)
        return add_edit(patches, window, jump(window, way_in), way_in);
    uint32_t add = ADD | (uint32_t)(way_in % (1 << PAGE_BITS)) << 10 | X16 << 5 | X16;
    return add_edit(patches, window + 2 * INSTRUCTION_SIZE, INSTRUCTION_JUMP_TO_REGISTER | X16 << 5, way_in) &&
           add_edit(patches, window + INSTRUCTION_SIZE, add, way_in) &&
           add_edit(patches, window, address_instruction(ADDRESS_OF_PAGE, X16, pages), way_in);
}

/* `patches` is NULL if the writer only measures. */
static bool write_all(struct writer *writer, const struct target *function, struct patches *patches)
{
    const struct plan *plan = writer->plan;
    uintptr_t head = writer->next, way_in = head + sizeof(struct trampoline_head);
    bool has_memory = true;
    writer->next = way_in;
    write_way_through_gate(writer, head, function);
    for (uintptr_t address = plan->window; address < plan->window_end; address += INSTRUCTION_SIZE) {
        has_memory &= !patches || add_move(patches, writer, address);
        write_moved(writer, address);
    }
    write_jump(writer, plan->window_end);
    for (const uintptr_t *loop = plan->loops.items; loop < plan->loops.items + plan->loops.count; loop++) {
        has_memory &= !patches || add_edit(patches, *loop, jump(*loop, writer->next), writer->next);
        write_moved(writer, *loop);
        write_jump(writer, *loop + INSTRUCTION_SIZE);
    }
    writer->next = (writer->next + sizeof(uintptr_t) - 1) & -sizeof(uintptr_t);
    return has_memory && (!patches || add_entry(patches, plan, way_in));
}

size_t trampoline_size(const struct plan *plan, const struct target *function)
{
    struct writer writer = {.only_measures = true, .plan = plan, .entry = function->address};
    write_all(&writer, function, NULL);
    return writer.next;
}

size_t trampoline_write(uint8_t *place, const struct plan *plan, const struct target *function, bool is_guarded,
                        struct patches *patches)
{
    struct writer writer = {
        .next = (uintptr_t)place, .is_guarded = is_guarded, .plan = plan, .entry = function->address};
    size_t edits = patches->edits.count, moves = patches->moves.count;
    if (!write_all(&writer, function, patches)) {
        patches->edits.count = edits;
        patches->moves.count = moves;
        return 0;
    }
    struct trampoline_head *head = (struct trampoline_head *)place;
    head->hook = (struct hook){writer.resume, function->site, function->flags, function->bound, function->address};
    head->gate = gate_for(&head->hook);
    struct code_edit *entry = &patches->edits.items[patches->edits.count - 1];
    entry->is_entry = true;
    entry->site = function->site;
    return writer.next - (uintptr_t)place;
}
