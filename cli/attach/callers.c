#include "cli/attach/callers.h"

#include "call_code.h"

#include <elfutils/libdwfl.h>
#include <string.h>

struct callers {
    const struct subject *subject;
    Dwfl *dwfl;
    const struct thread_state *state;
    struct caller *frames;
    size_t count, most;
};

static int find_elf(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr start, char **path, Elf **elf)
{
    (void)module, (void)name, (void)path, (void)elf;
    const struct subject *subject = *data;
    return subject_open_object(subject, subject_region_at(subject, start));
}

static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr start, const char *path,
                              const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)start, (void)path, (void)link, (void)checksum, (void)found;
    return -1;
}

static pid_t next_thread(Dwfl *dwfl, void *callers, void **thread)
{
    (void)dwfl;
    bool is_first = !*thread;
    *thread = callers;
    return is_first ? ((struct callers *)callers)->subject->pid : 0;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *callers)
{
    (void)dwfl;
    if (!subject_read(((struct callers *)callers)->subject, address, word, sizeof *word))
        return false;
    /* libdw takes a signed return address as it is. */
    *word = call_code_plain_address(*word);
    return true;
}

static bool give_registers(Dwfl_Thread *thread, void *callers)
{
    uint64_t registers[THREAD_STATE_DWARF_REGISTERS];
    const struct thread_state *state = ((struct callers *)callers)->state;
    dwfl_thread_state_register_pc(thread, thread_state_pc(state));
    return dwfl_thread_state_registers(thread, 0, thread_state_for_dwarf(state, registers), registers);
}

static void report_objects(struct callers *callers)
{
    const struct region *regions = callers->subject->regions.items, *end = regions + callers->subject->regions.count;
    for (const struct region *first = regions; first < end; first++) {
        if (first->offset != 0 || first->path[0] != '/')
            continue;
        const struct region *last = first;
        while (!last->is_code && last + 1 < end && last[1].offset != 0 && strcmp(last[1].path, first->path) == 0)
            last++;
        /* Patched pages may have been split off. */
        while (last + 1 < end && last[1].is_code && strcmp(last[1].path, first->path) == 0)
            last++;
        Dwfl_Module *module =
            last->is_code ? dwfl_report_module(callers->dwfl, first->path, first->start, last->end) : NULL;
        void **data;
        if (module && dwfl_module_info(module, &data, NULL, NULL, NULL, NULL, NULL, NULL))
            *data = (void *)callers->subject;
    }
}

struct callers *callers_open(const struct subject *subject)
{
    static const Dwfl_Callbacks files = {.find_elf = find_elf, .find_debuginfo = find_no_debug_file};
    static const Dwfl_Thread_Callbacks threads = {
        .next_thread = next_thread, .memory_read = read_word, .set_initial_registers = give_registers};
    struct callers *callers = memory_alloc(sizeof *callers);
    if (!callers)
        return NULL;
    *callers = (struct callers){.subject = subject, .dwfl = dwfl_begin(&files)};
    if (callers->dwfl) {
        report_objects(callers);
        if (dwfl_report_end(callers->dwfl, NULL, NULL) == 0 &&
            dwfl_attach_state(callers->dwfl, NULL, subject->pid, &threads, callers))
            return callers;
    }
    callers_close(callers);
    return NULL;
}

void callers_close(struct callers *callers)
{
    if (callers)
        dwfl_end(callers->dwfl);
    memory_free(callers);
}

static int add_frame(Dwfl_Frame *frame, void *context)
{
    struct callers *callers = context;
    struct caller *next = &callers->frames[callers->count];
    if (!dwfl_frame_pc(frame, &next->pc, &next->was_interrupted))
        return DWARF_CB_ABORT;
    return ++callers->count < callers->most ? DWARF_CB_OK : DWARF_CB_ABORT;
}

size_t callers_walk(struct callers *callers, const struct thread_state *state, struct caller *frames, size_t most)
{
    callers->state = state;
    callers->frames = frames;
    callers->count = 0;
    callers->most = most;
    dwfl_getthread_frames(callers->dwfl, callers->subject->pid, add_frame, callers);
    return callers->count;
}
