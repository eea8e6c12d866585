#include "cli/commands/stacks/native_walk.h"

#include "call_code.h"
#include "report/base/array.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <stdlib.h>

enum { LARGEST_SEARCHED_FRAME = 1 << 20, MOST_GUESSES = 32, WORD = sizeof(uintptr_t) };

struct native_walker {
    struct address_space *space;
    Dwfl *dwfl;
    /* Of the walk that is under way. */
    const struct thread_registers *registers;
    struct native_stack *stack;
    struct thread_registers latest; /* of the last frame */
    bool goes_on_by_hand;           /* past a stub or a signal; and then `latest` is of the frame behind it */
};

/* What the unwind rules say at one address. */
struct frame_rules {
    bool exist, are_of_thread_start, are_of_signal;
    size_t saved_registers;
    size_t return_offset; /* from the frame pointer to the return address */
};

static int find_elf(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr start, char **path, Elf **elf)
{
    (void)module, (void)name, (void)path, (void)elf;
    struct address_space *space = *context;
    const struct object_file *file = address_space_file(space, address_space_object(space, start));
    return file && file->fd >= 0 ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : -1;
}

/* libdw's own search would ask debuginfod's servers. */
static int find_no_debug_file(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr start, const char *path,
                              const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)context, (void)name, (void)start, (void)path, (void)link, (void)checksum, (void)found;
    return -1;
}

static pid_t list_no_thread(Dwfl *dwfl, void *walker, void **thread)
{
    (void)dwfl, (void)walker, (void)thread;
    return 0;
}

static bool get_thread(Dwfl *dwfl, pid_t tid, void *walker, void **thread)
{
    (void)dwfl, (void)tid;
    *thread = walker;
    return true;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
    (void)dwfl;
    if (!address_space_read(((struct native_walker *)context)->space, address, word, sizeof *word))
        return false;
    /* libdw takes a signed return address as it is. */
    *word = call_code_plain_address(*word);
    return true;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
    const struct thread_registers *registers = ((struct native_walker *)context)->registers;
    for (int i = 0; i < MACHINE_MOST_REGISTERS; i++) {
        if (registers->known >> i & 1)
            dwfl_thread_state_registers(thread, i, 1, &registers->values[i]);
    }
    dwfl_thread_state_register_pc(thread, registers->address);
    return true;
}

struct native_walker *native_walker_new(struct address_space *space)
{
    static const Dwfl_Callbacks of_files = {.find_elf = find_elf, .find_debuginfo = find_no_debug_file};
    static const Dwfl_Thread_Callbacks of_threads = {.next_thread = list_no_thread,
                                                     .get_thread = get_thread,
                                                     .memory_read = read_word,
                                                     .set_initial_registers = set_registers};
    struct native_walker *walker = memory_alloc(sizeof *walker);
    if (!walker)
        return NULL;
    *walker = (struct native_walker){.space = space, .dwfl = dwfl_begin(&of_files)};
    ARRAY_EACH(object, space->objects) {
        void **context;
        Dwfl_Module *module = walker->dwfl && object->has_code
                                  ? dwfl_report_module(walker->dwfl, object->path, object->start, object->end)
                                  : NULL;
        if (module && dwfl_module_info(module, &context, NULL, NULL, NULL, NULL, NULL, NULL))
            *context = space;
    }
    if (walker->dwfl && dwfl_report_end(walker->dwfl, NULL, NULL) == 0 &&
        dwfl_attach_state(walker->dwfl, NULL, space->pid, &of_threads, walker))
        return walker;
    native_walker_free(walker);
    return NULL;
}

void native_walker_free(struct native_walker *walker)
{
    if (walker)
        dwfl_end(walker->dwfl);
    memory_free(walker);
}

/* It is one word, but for assembly such as libffi's. */
static size_t find_return_offset(Dwarf_Frame *frame)
{
    Dwarf_Op *steps;
    size_t count;
    bool is_plain = dwarf_frame_cfa(frame, &steps, &count) == 0 && count == 1 && steps->atom == DW_OP_bregx &&
                    steps->number == machine_facts.frame_pointer;
    return is_plain ? steps->number2 - WORD : WORD;
}

static struct frame_rules find_rules(struct native_walker *walker, uintptr_t address)
{
    Dwarf_Addr bias;
    Dwarf_Frame *frame;
    Dwfl_Module *module = address_space_object(walker->space, address) ? dwfl_addrmodule(walker->dwfl, address) : NULL;
    Dwarf_CFI *table = module ? dwfl_module_eh_cfi(module, &bias) : NULL;
    if (!table || dwarf_cfi_addrframe(table, address - bias, &frame) != 0)
        return (struct frame_rules){0};
    struct frame_rules rules = {.exist = true, .return_offset = find_return_offset(frame)};
    dwarf_frame_info(frame, NULL, NULL, &rules.are_of_signal);
    for (unsigned i = 0; i < MACHINE_MOST_REGISTERS; i++) {
        Dwarf_Op room[3], *steps;
        size_t count;
        if (dwarf_frame_register(frame, (int)i, room, &steps, &count) != 0)
            continue;
        rules.saved_registers += count && machine_facts.preserved >> i & 1;
        rules.are_of_thread_start |= i == machine_facts.return_address && !count && steps;
    }
    free(frame);
    return rules;
}

static void keep_registers(Dwfl_Frame *state, struct thread_registers *registers)
{
    registers->known = 0;
    for (unsigned i = 0; i < machine_facts.register_count; i++)
        registers->known |= (uint32_t)(dwfl_frame_reg(state, i, &registers->values[i]) == 0) << i;
}

static int add_frame(Dwfl_Frame *state, void *context)
{
    struct native_walker *walker = context;
    struct thread_registers *latest = &walker->latest;
    Dwarf_Addr address;
    bool is_interrupted;
    if (!dwfl_frame_pc(state, &address, &is_interrupted) || !address_space_is_code(walker->space, address))
        return DWARF_CB_ABORT;
    keep_registers(state, latest);
    struct native_frame *frame =
        latest->known >> machine_facts.stack_pointer & 1 ? ARRAY_APPEND(&walker->stack->frames) : NULL;
    if (!frame)
        return DWARF_CB_ABORT;
    *frame = (struct native_frame){address - !is_interrupted, latest->values[machine_facts.stack_pointer],
                                   is_interrupted && find_rules(walker, address).are_of_signal};
    if (walker->stack->frames.count >= NATIVE_WALK_DEEPEST)
        return DWARF_CB_ABORT;
    walker->goes_on_by_hand = machine_frames_behind_signal(walker->space, address, latest);
    if (walker->goes_on_by_hand) {
        *frame = (struct native_frame){address, frame->stack_pointer, .is_of_signal = true};
        return DWARF_CB_ABORT;
    }
    /* libdw cannot follow the stubs' unwind rules. */
    uintptr_t behind = machine_frames_behind_stub(walker->space, address);
    latest->address = behind - 1;
    walker->goes_on_by_hand = behind != 0;
    return behind ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/* libdw ends a walk in the same way at a thread's start as at a register that it lacks. */
static void walk_on(struct native_walker *walker, const struct thread_registers *registers)
{
    struct native_stack *stack = walker->stack;
    struct thread_registers first = *registers;
    walker->registers = &first;
    do {
        walker->goes_on_by_hand = false;
        dwfl_getthread_frames(walker->dwfl, walker->space->pid, add_frame, walker);
        first = walker->latest;
    } while (walker->goes_on_by_hand);
    walker->registers = NULL;
    stack->is_whole = stack->frames.count &&
                      find_rules(walker, stack->frames.items[stack->frames.count - 1].address).are_of_thread_start;
}

/* Whether a call ends at that address. `callee` is where it leads, through any PLT; zero if that is not known. */
static bool follows_call(struct address_space *space, uintptr_t address, uintptr_t *callee)
{
    uint8_t before[CALL_CODE_LONGEST_CALL], link[CALL_CODE_LONGEST_LINK];
    if (!address_space_is_code(space, address) ||
        !address_space_read(space, address - sizeof before, before, sizeof before) ||
        !call_code_is_call(before, address, callee))
        return false;
    uintptr_t slot =
        *callee && address_space_read(space, *callee, link, sizeof link) ? call_code_linked_slot(link, *callee) : 0;
    if (slot)
        *callee = address_space_word(space, slot);
    return true;
}

/* Walks again from the frame at `index`. */
static void try_frame_pointer(struct native_walker *walker, size_t index, uintptr_t frame_pointer)
{
    struct native_frame frame = walker->stack->frames.items[index];
    struct thread_registers registers = {.known = 1U << machine_facts.stack_pointer | 1U << machine_facts.frame_pointer,
                                         .address = frame.address};
    registers.values[machine_facts.stack_pointer] = frame.stack_pointer;
    registers.values[machine_facts.frame_pointer] = frame_pointer;
    walker->stack->frames.count = index;
    walk_on(walker, &registers);
}

/* The search for the frame pointer of the frame at `index`. It points at a word that has a return address after it. */
struct search {
    size_t index, return_offset;
    uintptr_t function, expected;
    bool met_other_call; /* one that may have led to the function */
};

/* Earlier calls have left return addresses too. So first only those after a call of the function itself are taken. */
static bool search_stack(struct native_walker *walker, struct search *search, bool takes_indirect_calls)
{
    struct address_space *space = walker->space;
    unsigned guesses = 0;
    for (uintptr_t pointer = search->expected, callee;
         pointer - search->expected < LARGEST_SEARCHED_FRAME && guesses < MOST_GUESSES &&
         address_space_view(space, pointer, WORD);
         pointer += WORD) {
        uintptr_t saved = call_code_plain_address(address_space_word(space, pointer + search->return_offset));
        if (!follows_call(space, saved, &callee))
            continue;
        bool is_expected = pointer == search->expected, calls_it = callee == search->function;
        if (!is_expected && !calls_it && (callee || !takes_indirect_calls)) {
            search->met_other_call |= !callee;
            continue;
        }
        guesses++;
        try_frame_pointer(walker, search->index, pointer);
        if (walker->stack->is_whole || calls_it) {
            bool is_sure = is_expected || (calls_it && walker->stack->is_whole && !search->met_other_call);
            walker->stack->first_guess = is_sure ? 0 : search->index + 1;
            return true;
        }
    }
    return false;
}

/* The last frame needs its frame pointer, which is still in the register. The function's prologue tells where that
 * points, unless the frame has grown since. */
static void recover_frame_pointer(struct native_walker *walker)
{
    struct native_stack *stack = walker->stack;
    struct native_frame frame = stack->frames.items[stack->frames.count - 1];
    struct frame_rules rules = find_rules(walker, frame.address);
    struct mapped_object *object = address_space_object(walker->space, frame.address);
    if (!rules.exist || !object || !object->file)
        return;
    uint64_t start = object_file_function_start(object->file, frame.address - object->bias);
    size_t locals = start ? machine_frames_room_for_locals(object_file_contents(object->file, start)) : 0;
    struct search search = {.index = stack->frames.count - 1,
                            .return_offset = rules.return_offset,
                            .function = start + object->bias,
                            .expected = frame.stack_pointer + locals + rules.saved_registers * WORD};
    if (!search_stack(walker, &search, false) && !search_stack(walker, &search, true))
        stack->frames.count = search.index + 1;
}

/* Without the link register the first frame's caller is lost. The nearest frame record leads to that one's caller,
 * whose own record GCC has put at the bottom of its frame. */
static void guess_past_link(struct native_walker *walker)
{
    struct address_space *space = walker->space;
    struct native_stack *stack = walker->stack;
    uintptr_t lowest = stack->frames.items[0].stack_pointer, callee;
    unsigned guesses = 0;
    for (uintptr_t record = lowest;
         record - lowest < LARGEST_SEARCHED_FRAME && guesses < MOST_GUESSES && address_space_view(space, record, WORD);
         record += WORD) {
        uintptr_t next = address_space_word(space, record);
        uintptr_t caller = call_code_plain_address(address_space_word(space, record + WORD));
        if (next <= record || next - record > LARGEST_SEARCHED_FRAME || !follows_call(space, caller, &callee))
            continue;
        struct thread_registers registers = {.known =
                                                 1U << machine_facts.stack_pointer | 1U << machine_facts.frame_pointer,
                                             .address = (machine_frames_behind_stub(space, caller) ?: caller) - 1};
        registers.values[machine_facts.stack_pointer] = registers.values[machine_facts.frame_pointer] = next;
        guesses++;
        walk_on(walker, &registers);
        if (stack->is_whole) {
            stack->first_guess = 1;
            return;
        }
        stack->frames.count = 1;
    }
}

void native_walk(struct native_walker *walker, const struct thread_registers *registers, struct native_stack *stack)
{
    stack->frames.count = stack->first_guess = 0;
    walker->stack = stack;
    walk_on(walker, registers);
    stack->lacks_link = machine_facts.has_link_register && stack->frames.count == 1 &&
                        !(registers->known >> machine_facts.return_address & 1) && !stack->is_whole;
    if (stack->lacks_link)
        guess_past_link(walker);
    else if (!stack->is_whole && stack->frames.count && !(walker->latest.known >> machine_facts.frame_pointer & 1))
        recover_frame_pointer(walker);
}
