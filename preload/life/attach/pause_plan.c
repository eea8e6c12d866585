#include "preload/life/attach/pause_plan.h"

#include "collectors/support/dynamic_section.h"
#include "preload/hooks/arrivals.h"
#include "preload/process/exports.h"
#include "preload/process/process.h"
#include "preload/process/spent.h"
#include "preload/stacks/own_code.h"
#include "report/base/array.h"
#include "report/base/sys.h"

#include <link.h>
#include <string.h>

#define MARK_PREFIX "libprof_"

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
extern const char __ehdr_start[] HIDDEN, __etext[] HIDDEN;
/* NOLINTEND(bugprone-reserved-identifier) */

struct draft {
    ARRAY_OF(struct attach_write) writes;
    ARRAY_OF(struct attach_move) moves;
    ARRAY_OF(struct attach_area) areas;
};

/* The trampolines of the patches that the latest plan takes out, and of earlier ones. */
static ARRAY_OF(struct attach_area) leaving, left;
static bool has_lasting_hooks; /* which point to the recording's rules */

static void add_write(struct draft *draft, uintptr_t address, const void *bytes, uint8_t size)
{
    struct attach_write *write = ARRAY_APPEND(&draft->writes);
    if (!write)
        return;
    *write = (struct attach_write){.address = address, .size = size};
    memcpy(write->bytes, bytes, size);
}

/* The instructions of one jump are no use apart, so they go into one write. `previous` was added last. */
static void add_edit(struct draft *draft, const struct code_edit *edit, const uint8_t *bytes,
                     const struct code_edit *previous)
{
    struct attach_write *last = draft->writes.count ? &draft->writes.items[draft->writes.count - 1] : NULL;
    bool may_join = last && previous && previous->destination == edit->destination &&
                    (size_t)last->size + edit->size <= sizeof last->bytes;
    if (may_join && edit->address == last->address + last->size) {
        memcpy(last->bytes + last->size, bytes, edit->size);
        last->size += edit->size;
    } else if (may_join && edit->address + edit->size == last->address) {
        memmove(last->bytes + edit->size, last->bytes, last->size);
        memcpy(last->bytes, bytes, edit->size);
        last->address = edit->address;
        last->size += edit->size;
    } else {
        add_write(draft, edit->address, bytes, edit->size);
    }
}

static void add_move(struct draft *draft, uintptr_t from, uintptr_t to)
{
    struct attach_move *move = ARRAY_APPEND(&draft->moves);
    if (move)
        *move = (struct attach_move){from, to};
}

static void add_area(struct draft *draft, struct attach_area area)
{
    struct attach_area *place = ARRAY_APPEND(&draft->areas);
    if (place)
        *place = area;
}

static void add_patches(const struct patches *patches, void *draft)
{
    for (size_t i = 0; i < patches->edits.count; i++) {
        const struct code_edit *edit = &patches->edits.items[i];
        add_edit(draft, edit, edit->patched, i ? edit - 1 : NULL);
    }
    for (size_t i = 0; i < patches->moves.count; i++)
        add_move(draft, patches->moves.items[i].original, patches->moves.items[i].copy);
}

/* The loader left the slot null, because the library was not there yet. */
static int add_mark(const struct dynamic_import *import, void *draft)
{
    if (ELF64_ST_BIND(import->symbol->st_info) != STB_WEAK ||
        strncmp(import->name, MARK_PREFIX, strlen(MARK_PREFIX)) != 0 || *import->slot)
        return 0;
    void *function = exports_find((struct exporter){(uintptr_t)__ehdr_start, _DYNAMIC}, import->name);
    if (function)
        add_write(draft, (uintptr_t)import->slot, (const void *)&function, sizeof function);
    return 0;
}

static void remove_patches(struct patches *patches, const struct object *object, void *draft)
{
    (void)object;
    bool is_whole = true;
    const struct code_edit *previous = NULL;
    for (size_t i = patches->edits.count; i-- > 0;) {
        const struct code_edit *edit = &patches->edits.items[i];
        enum edit_state state = patches_state_of(edit);
        /* Whoever has overwritten a patch may have kept a jump to its trampoline. */
        is_whole &= state != EDIT_OVERWRITTEN;
        if (state != EDIT_IN_PLACE)
            continue;
        add_edit(draft, edit, edit->original, previous);
        previous = edit;
        /* It may be an island, where no instruction begins in the original. */
        if (!edit->is_entry)
            add_move(draft, edit->address, edit->destination);
    }
    struct attach_area area = {(uintptr_t)patches->trampolines, patches->size};
    struct attach_area *place = is_whole ? ARRAY_APPEND(&leaving) : NULL;
    if (place)
        *place = area;
    else
        has_lasting_hooks = true;
    add_area(draft, area);
}

static int64_t offset_in_thread(const void *field)
{
    return (const char *)field - (const char *)__builtin_thread_pointer();
}

static void finish(struct attach_plan *plan, struct draft *draft)
{
    add_area(draft, (struct attach_area){(uintptr_t)__ehdr_start, (uintptr_t)(__etext - __ehdr_start)});
    for (size_t i = 0; i < left.count; i++)
        add_area(draft, left.items[i]);
    *plan = (struct attach_plan){.writes = {(uintptr_t)draft->writes.items, draft->writes.count},
                                 .moves = {(uintptr_t)draft->moves.items, draft->moves.count},
                                 .areas = {(uintptr_t)draft->areas.items, draft->areas.count},
                                 .epoch = process_page.epoch,
                                 .busy_offset = offset_in_thread(&this_thread.busy),
                                 .epoch_offset = offset_in_thread(&this_thread.epoch),
                                 .block_offset = offset_in_thread((const void *)&this_thread.thread),
                                 .countdowns_offset = offset_in_thread((const void *)&this_thread.countdowns),
                                 .callbacks_offset = offset_in_thread(&this_thread.callbacks),
                                 .busy_if_isolated = ISOLATED};
}

bool pause_plan_for_start(struct attach_plan *plan)
{
    struct draft draft = {0};
    unsigned failures = memory_failures();
    arrivals_visit_held_patches(add_patches, &draft);
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        dynamic_visit_imports(map->l_ld, map->l_addr, add_mark, &draft);
    finish(plan, &draft);
    return memory_failures() == failures;
}

bool pause_plan_for_stop(struct attach_plan *plan)
{
    struct draft draft = {0};
    unsigned failures = memory_failures();
    leaving.count = 0;
    int error = arrivals_drop_unloaded();
    arrivals_visit_patches(remove_patches, &draft);
    finish(plan, &draft);
    return !error && memory_failures() == failures;
}

void pause_plan_free(struct attach_plan *plan)
{
    memory_free((void *)plan->writes.address);
    memory_free((void *)plan->moves.address);
    memory_free((void *)plan->areas.address);
    *plan = (struct attach_plan){0};
}

void pause_plan_note_stopped(void)
{
    arrivals_forget_all();
    ARRAY_EACH(area, leaving)
        ARRAY_TAKE(&left, area);
    leaving.count = 0;
    if (has_lasting_hooks)
        spent_forget();
    has_lasting_hooks = false;
}

void pause_plan_unmap_left(void)
{
    while (left.count) {
        struct attach_area area = left.items[--left.count];
        own_code_remove_trampolines((void *)area.start);
        SYS(munmap, area.start, area.size);
    }
}
