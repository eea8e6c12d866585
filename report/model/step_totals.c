#include "report/model/step_totals.h"

#include "report/model/compact/pieces.h"

bool *step_totals_find_nodes_under(const struct profile *profile, unsigned roles)
{
    bool *is_under = memory_alloc_array(profile->nodes.count + 1, sizeof *is_under);
    for (size_t id = 1; is_under && id <= profile->nodes.count; id++) {
        const struct profile_node *node = &profile->nodes.items[id - 1];
        is_under[id] = is_under[node->parent] || row_has_role(&profile->rows.items[node->row], roles);
    }
    return is_under;
}

/* A call inside another of its role counts for nothing. */
static void add_piece(const struct profile *profile, void *step_totals)
{
    struct step_totals *totals = step_totals;
    bool *in_step = step_totals_find_nodes_under(profile, ROLE_BEGINS_STEP);
    bool *in_holder = step_totals_find_nodes_under(profile, ROLE_HOLDS_WINDOW);
    for (size_t i = 0; in_step && in_holder && i < profile->nodes.count; i++) {
        const struct profile_node *node = &profile->nodes.items[i];
        const struct profile_row *row = &profile->rows.items[node->row];
        if (row_has_role(row, ROLE_HOLDS_WINDOW) && !in_holder[node->parent])
            totals->held_ns += node->total_ns;
        if (!row_begins_timed_step(row))
            continue;
        if (in_step[node->parent])
            totals->begun -= node->calls < totals->begun ? node->calls : totals->begun;
        else
            totals->in_calls_ns += node->total_ns;
    }
    memory_free(in_holder);
    memory_free(in_step);
}

struct step_totals step_totals_of(const struct profile *profile)
{
    struct step_totals totals = {0};
    bool has_any = false;
    ARRAY_EACH(row, profile->rows) {
        has_any |= row_has_role(row, ROLE_BEGINS_STEP | ROLE_HOLDS_WINDOW);
        if (row_has_role(row, ROLE_HOLDS_WINDOW))
            totals.held_ns += row->detached_ns;
        if (row_has_role(row, ROLE_BEGINS_STEP))
            *(row_has_role(row, ROLE_WARM_UP) ? &totals.warm_up : &totals.begun) += row->calls;
        if (row_has_role(row, ROLE_WHOLE_STEP)) {
            totals.ended += row->calls;
            totals.ended_ns += row->total_ns;
        }
    }
    if (has_any)
        pieces_visit(profile, add_piece, &totals);
    return totals;
}

void step_totals_add(struct step_totals *sum, const struct step_totals *addend)
{
    sum->begun += addend->begun;
    sum->warm_up += addend->warm_up;
    sum->ended += addend->ended;
    sum->ended_ns += addend->ended_ns;
    sum->in_calls_ns += addend->in_calls_ns;
    sum->held_ns += addend->held_ns;
}
