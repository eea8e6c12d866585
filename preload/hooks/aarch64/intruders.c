#include "preload/hooks/aarch64/intruders.h"

#include "preload/loader/code_pieces.h"

enum { FILTER_BITS = 1 << 18 };

static const char entered_inside[] = "other code jumps into its first bytes";

struct search {
    const struct object *object;
    struct selection *selection;
    const struct plan *plans;
    uint64_t filter[FILTER_BITS / 64]; /* a bit for each instruction that matters, by the low bits of its address */
};

static size_t bit_of(uintptr_t address)
{
    return address / INSTRUCTION_SIZE % FILTER_BITS;
}

static bool may_matter(const struct search *search, uintptr_t address)
{
    return search->filter[bit_of(address) / 64] >> bit_of(address) % 64 & 1;
}

/* The target that `address` leads into; or NULL. */
static struct target *target_entered_at(const struct search *search, uintptr_t address)
{
    struct target *targets = search->selection->targets.items;
    size_t low = 0, high = search->selection->targets.count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(targets[middle].address < address ? &low : &high) = middle;
    }
    bool is_inside = address > targets[low].address && address < search->plans[low].window_end;
    return is_inside && !targets[low].skip_reason ? &targets[low] : NULL;
}

/* Constants share the segment of the code. */
static bool is_code(const struct search *search, uintptr_t address)
{
    const uintptr_t *starts = search->selection->starts.items;
    size_t count = search->selection->starts.count;
    struct unwind_entry entry;
    return (count && address >= starts[0] && address <= starts[count - 1]) ||
           (object_find_unwind_entry(search->object, address, &entry) && address < entry.end);
}

static void scan(const struct code_piece *piece, void *context)
{
    const struct search *search = context;
    for (uintptr_t source = (piece->start + INSTRUCTION_SIZE - 1) & -(uintptr_t)INSTRUCTION_SIZE;
         source + INSTRUCTION_SIZE <= piece->end; source += INSTRUCTION_SIZE) {
        uintptr_t destination = instruction_branch_target(plan_code_at(source + piece->to_bytes), source);
        struct target *target =
            destination && may_matter(search, destination) ? target_entered_at(search, destination) : NULL;
        if (target && source - target->address >= target->size && is_code(search, source))
            target->skip_reason = entered_inside;
    }
}

/* Returns whether the code must be searched. A jump to a near window finds the state of a call, so it could only be
 * miscounted, which does not matter to libprof's own hooks. */
static bool fill_filter(struct search *search)
{
    bool needs_scan = false;
    for (size_t i = 0; i < search->selection->targets.count; i++) {
        const struct target *target = &search->selection->targets.items[i];
        const struct plan *plan = &search->plans[i];
        for (uintptr_t address = target->address + INSTRUCTION_SIZE; !target->skip_reason && address < plan->window_end;
             address += INSTRUCTION_SIZE) {
            search->filter[bit_of(address) / 64] |= 1ULL << bit_of(address) % 64;
            needs_scan |= target->is_wanted || address > plan->window;
        }
    }
    return needs_scan;
}

void intruders_find(const struct object *object, struct selection *selection, const struct plan *plans)
{
    struct search search = {object, selection, plans, {0}};
    bool needs_scan = fill_filter(&search);
    for (const uintptr_t *start = selection->starts.items; start < selection->starts.items + selection->starts.count;
         start++) {
        struct target *target = may_matter(&search, *start) ? target_entered_at(&search, *start) : NULL;
        if (target)
            target->skip_reason = entered_inside;
    }
    if (needs_scan)
        code_pieces_visit(object, selection->file, scan, &search);
}
