#include "preload/hooks/patcher.h"

#include "preload/hooks/x86_64/trampoline.h"

const char *patcher_init(void)
{
    return decode_init();
}

static void write_trampolines(const struct object *object, struct selection *selection, struct plan *plans, size_t size,
                              struct patches *patches)
{
    uintptr_t start, end;
    object_extent(object, &start, &end);
    if (!patches_map_near(patches, size, start, end, INT32_MAX)) {
        selection_skip_rest(selection, "there was no free memory within reach of its code");
        return;
    }
    uint8_t *next = patches->trampolines;
    for (size_t i = 0; i < selection->targets.count; i++) {
        struct target *target = &selection->targets.items[i];
        if (target->skip_reason)
            continue;
        uint8_t *place = next;
        next += trampoline_size(&plans[i], target);
        if (!trampoline_write(place, &plans[i], target))
            target->skip_reason = "its first instructions refer to memory that is out of a copy's reach";
        else if (!trampoline_add_edits(patches, &plans[i], target))
            target->skip_reason = "there was no memory";
    }
    patches_seal(patches, selection);
}

void patcher_prepare(const struct object *object, struct selection *selection, struct patches *patches)
{
    struct code_map map;
    size_t count = selection->targets.count, size = 0;
    struct plan *plans = code_map_make(&map, object, selection) ? memory_alloc_array(count, sizeof *plans) : NULL;
    if (!plans)
        selection_skip_rest(selection, "there was no memory");
    /* Every plan is made before any code changes, since each looks at its neighbours. */
    uintptr_t lowest = 0;
    for (size_t i = 0; plans && i < count; i++) {
        struct target *target = &selection->targets.items[i];
        if (!target->skip_reason && !(target->skip_reason = plan_make(&plans[i], &map, target, lowest))) {
            lowest = plans[i].end;
            size += trampoline_size(&plans[i], target);
        }
    }
    if (patches && size)
        write_trampolines(object, selection, plans, size, patches);
    for (size_t i = 0; plans && i < count; i++)
        memory_free(plans[i].moved.items);
    memory_free(plans);
    code_map_free(&map);
}
