#include "report/model/measures.h"

#include <string.h>

void measures_add_numbers(struct profile *profile, struct profile_row *sum, const struct profile_row *addend)
{
    for (const struct profile_field *field = profile_row_fields; field->key; field++)
        *profile_field_in(sum, field) += *profile_field_in(addend, field);
    profile_row_add_extremes(sum, addend->min_ns, addend->max_ns);
    histogram_add_all(&sum->histogram, &addend->histogram);
    profile_counters_add_all(&sum->counters, &profile->metrics, addend->counters);
}

static void add_traits(struct profile_row *sum, const struct profile_row *addend)
{
    if (!profile_row_category(sum)) {
        sum->category = text_copy(addend->category);
        sum->precision = addend->precision;
    }
    if (!sum->label_starts[0] && addend->label_starts[0] && strcmp(sum->key.name, addend->key.name) == 0)
        memcpy(sum->label_starts, addend->label_starts, sizeof sum->label_starts);
    sum->roles |= addend->roles;
    sum->is_gathered |= addend->is_gathered;
}

void measures_add(struct profile *profile, struct profile_row *sum, const struct profile_row *addend)
{
    measures_add_numbers(profile, sum, addend);
    add_traits(sum, addend);
    ARRAY_EACH(group, addend->groups)
        measures_add_group(profile, sum, group);
    for (enum launch_time which = 0; which < LAUNCH_TIME_COUNT; which++) {
        if (addend->launch_times[which])
            measures_add_launch_time(profile, sum, which, addend->launch_times[which]);
    }
}

/* Groups whose arguments have one hash are told apart by their turn. */
static struct row_group *find_or_add_group(struct profile_row *row, const struct row_group *like)
{
    uint64_t hash = arguments_hash(&like->arguments), turn = 0;
    for (size_t id; (id = map_get(&row->group_places, NUMBER_KEY(hash, like->is_labelled, turn))); turn++) {
        if (arguments_are_equal(&row->groups.items[id - 1].arguments, &like->arguments))
            return &row->groups.items[id - 1];
    }
    struct row_group *group = ARRAY_APPEND(&row->groups);
    if (!group)
        return NULL;
    *group = (struct row_group){.is_labelled = like->is_labelled, .measures = MEASURES_EMPTY};
    map_set(&row->group_places, NUMBER_KEY(hash, like->is_labelled, turn), row->groups.count);
    return group;
}

void measures_add_group(struct profile *profile, struct profile_row *row, const struct row_group *group)
{
    struct row_group *sum = find_or_add_group(row, group);
    if (!sum)
        return;
    arguments_take_order(&sum->arguments, &group->arguments);
    measures_add_numbers(profile, &sum->measures, &group->measures);
}

void measures_add_launch_time(struct profile *profile, struct profile_row *row, enum launch_time which,
                              const struct profile_row *addend)
{
    struct profile_row **sum = &row->launch_times[which];
    if (!*sum) {
        *sum = memory_alloc(sizeof **sum);
        if (!*sum)
            return;
        **sum = MEASURES_EMPTY;
    }
    measures_add_numbers(profile, *sum, addend);
}
