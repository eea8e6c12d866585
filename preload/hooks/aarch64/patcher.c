#include "preload/hooks/patcher.h"

#include "cpu.h"
#include "preload/hooks/aarch64/intruders.h"
#include "preload/hooks/aarch64/trampoline.h"

#include <sys/auxv.h>

/* Older headers lack these. */
enum { HAS_SVE = 1 << 22, HAS_BTI = 1 << 17, PROTECT_BRANCH_TARGETS = 0x10, SEGMENT_OF_PROPERTIES = 0x6474E553 };

const char *patcher_init(void)
{
    if (!machine_pointer_guard)
        machine_learn_pointer_guard();
    return NULL;
}

/* The note's properties each have a type, a size and data that is padded to eight bytes. */
static bool asks_for_guarded_pages(const struct object *object)
{
    enum { HEADER_WORDS = 4, WANTS_BTI = 1 };
    const uint32_t features = 0xC0000000;
    const Elf64_Phdr *note = object_segment_of_type(object, SEGMENT_OF_PROPERTIES);
    if (!note || !object_segment_at(object, object->base + note->p_vaddr, note->p_memsz, PF_R))
        return false;
    const uint32_t *words = (const uint32_t *)(object->base + note->p_vaddr);
    for (size_t i = HEADER_WORDS; i + 2 < note->p_memsz / sizeof *words; i += 2 + ((size_t)words[i + 1] + 7) / 8 * 2) {
        if (words[i] == features)
            return words[i + 2] & WANTS_BTI;
    }
    return false;
}

static int extra_protection_of(const struct object *object)
{
    return getauxval(AT_HWCAP2) & HAS_BTI && asks_for_guarded_pages(object) ? PROTECT_BRANCH_TARGETS : 0;
}

struct span {
    uintptr_t start, end;
    size_t size; /* of their trampolines */
};

static struct span span_of_plans(const struct selection *selection, const struct plan *plans)
{
    struct span span = {0};
    for (size_t i = 0; i < selection->targets.count; i++) {
        const struct target *target = &selection->targets.items[i];
        if (target->skip_reason)
            continue;
        span.start = span.start ?: target->address;
        span.end = target->address + target->size > span.end ? target->address + target->size : span.end;
        span.size += trampoline_size(&plans[i], target);
    }
    return span;
}

static bool is_near(const struct patches *patches, const struct target *target)
{
    uintptr_t area = (uintptr_t)patches->trampolines;
    uintptr_t distance =
        area < target->address ? target->address + target->size - area : area + patches->size - target->address;
    return distance < TRAMPOLINE_NEAR_REACH;
}

/* For functions that no one area is near enough to. It is near the first or the last of them if it can be. */
static bool map_far(struct selection *selection, struct plan *plans, struct patches *patches)
{
    enum { MOST_BYTES_OF_WIDENING = 2 * 9 * INSTRUCTION_SIZE };
    struct span span = span_of_plans(selection, plans);
    size_t size = span.size + selection->targets.count * MOST_BYTES_OF_WIDENING;
    bool fits = span.end - span.start < TRAMPOLINE_FAR_REACH - TRAMPOLINE_NEAR_REACH;
    if (!(fits && patches_map_near(patches, size, span.start, span.start, TRAMPOLINE_NEAR_REACH)) &&
        !(fits && patches_map_near(patches, size, span.end, span.end, TRAMPOLINE_NEAR_REACH)) &&
        !patches_map_near(patches, size, span.start, span.end, TRAMPOLINE_FAR_REACH))
        return false;
    for (size_t i = 0; i < selection->targets.count; i++) {
        struct target *target = &selection->targets.items[i];
        if (!target->skip_reason && !is_near(patches, target))
            target->skip_reason = plan_widen(&plans[i], target);
    }
    return true;
}

static void write_trampolines(struct selection *selection, const struct plan *plans, struct patches *patches)
{
    uint8_t *next = patches->trampolines;
    for (size_t i = 0; i < selection->targets.count; i++) {
        struct target *target = &selection->targets.items[i];
        if (target->skip_reason)
            continue;
        size_t size = trampoline_write(next, &plans[i], target, patches->extra_protection, patches);
        if (!size)
            target->skip_reason = "there was no memory";
        next += size;
        if (target->is_wanted && getauxval(AT_HWCAP) & HAS_SVE)
            cpu_keeps_scalable_vectors = true;
    }
    patches_seal(patches, selection);
}

static void make_plans(struct selection *selection, struct plan *plans)
{
    uintptr_t lowest = 0;
    for (size_t i = 0; i < selection->targets.count; i++) {
        struct target *target = &selection->targets.items[i];
        if (!target->skip_reason && target->address < lowest)
            target->skip_reason = "it begins inside another function that is wrapped";
        if (!target->skip_reason && !(target->skip_reason = plan_make(&plans[i], target)))
            lowest = plans[i].loops.count ? plans[i].loops.items[plans[i].loops.count - 1] + 1 : plans[i].window_end;
    }
}

void patcher_prepare(const struct object *object, struct selection *selection, struct patches *patches)
{
    size_t count = selection->targets.count;
    struct plan *plans = memory_alloc_array(count, sizeof *plans);
    if (!plans) {
        selection_skip_rest(selection, "there was no memory");
        return;
    }
    selection_measure(selection, object);
    make_plans(selection, plans);
    struct span span = span_of_plans(selection, plans);
    if (patches && span.size && !patches_map_near(patches, span.size, span.start, span.end, TRAMPOLINE_NEAR_REACH) &&
        !map_far(selection, plans, patches))
        selection_skip_rest(selection, "there was no free memory within reach of its code");
    intruders_find(object, selection, plans);
    if (patches && span.size && patches->trampolines) {
        patches->extra_protection = extra_protection_of(object);
        write_trampolines(selection, plans, patches);
    }
    for (size_t i = 0; i < count; i++)
        memory_free(plans[i].loops.items);
    memory_free(plans);
}
