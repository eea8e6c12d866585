#include "report/select/selection.h"

#include "report/base/text.h"
#include "report/model/row_roles.h"
#include "report/select/gather.h"
#include "report/select/rewrite.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static const char *const derived_orders[] = {"name", "p50_ns", "p99_ns", "max_ns"};

bool selection_filters(const struct selection *selection)
{
    return selection->names.count || selection->kinds.count || selection->devices.count || selection->least_share > 0 ||
           selection->limit;
}

const char **selection_orders(const struct profile *profile)
{
    size_t count = ROW_FIELD_COUNT;
    const char **orders =
        memory_alloc((count + COUNT_OF(derived_orders) + profile->metrics.all.count + 1) * sizeof *orders);
    if (!orders)
        return NULL;
    for (size_t i = 0; i < count; i++)
        orders[i] = profile_row_fields[i].key;
    for (size_t i = 0; i < COUNT_OF(derived_orders); i++)
        orders[count++] = derived_orders[i];
    METRICS_EACH(metric, profile->metrics)
        orders[count++] = metric->name;
    return orders;
}

static bool needs_percentiles(const char *order)
{
    return strcmp(order, "p50_ns") == 0 || strcmp(order, "p99_ns") == 0 || strcmp(order, "max_ns") == 0;
}

struct order {
    const char *key;
    const struct profile_metric *metric; /* of that name, or NULL */
};

static double value_of(const struct profile_row *row, const struct order *by)
{
    const char *order = by->key;
    for (const struct profile_field *field = profile_row_fields; field->key; field++) {
        if (strcmp(order, field->key) == 0)
            return (double)*profile_field_in(row, field);
    }
    if (!needs_percentiles(order))
        return counter_value(profile_counters_find(row->counters, by->metric));
    if (!sections_has_percentiles(row))
        return 0;
    return (double)(strcmp(order, "max_ns") == 0 ? row->max_ns
                                                 : profile_row_percentile(row, strcmp(order, "p50_ns") == 0 ? 50 : 99));
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct order *order = context;
    const struct profile_row *a = *(const struct profile_row *const *)left,
                             *b = *(const struct profile_row *const *)right;
    if (strcmp(order->key, "name") == 0)
        return strverscmp(profile_row_name(a), profile_row_name(b)) ?: COMPARE(a, b);
    double first = value_of(a, order), second = value_of(b, order);
    return COMPARE(second, first) ?: COMPARE(b->self_ns, a->self_ns) ?: COMPARE(a, b);
}

/* A name that is pasted from the table may hold * or [, so it also matches itself. */
static bool glob_matches(const char *glob, const char *text, int flags)
{
    return strcmp(glob, text) == 0 || fnmatch(glob, text, flags) == 0;
}

static bool matches_name(const char *glob, const struct profile_row *row)
{
    const char *name = row->key.name;
    bool matches = glob_matches(glob, name, 0) || (*row->key.signature && glob_matches(glob, row->key.signature, 0));
    for (size_t i = 0; !matches && i < ROW_MAX_LABELS && row->label_starts[i]; i++) {
        char *whole = memory_copy_prefix(name, row->label_starts[i]);
        matches = whole && glob_matches(glob, whole, 0);
        memory_free(whole);
    }
    return matches;
}

static bool matches_kind(const char *glob, const struct profile_row *row)
{
    return glob_matches(glob, profile_kind_names[row->key.kind], FNM_CASEFOLD);
}

static bool matches_device(const char *glob, const struct profile_row *row)
{
    return glob_matches(glob, row->key.device.name, FNM_CASEFOLD);
}

struct filter {
    const struct globs *globs;
    bool (*matches)(const char *glob, const struct profile_row *row);
    const char *subject;
};

static const char *without_sign(const char *glob)
{
    return *glob == '!' ? glob + 1 + strspn(glob + 1, " ") : glob;
}

static bool passes(const struct filter *filter, const struct profile_row *row)
{
    bool needs_match = false, has_match = false;
    for (size_t i = 0; i < filter->globs->count; i++) {
        const char *glob = filter->globs->items[i];
        bool matches = filter->matches(without_sign(glob), row);
        if (*glob == '!' && matches)
            return false;
        needs_match |= *glob != '!';
        has_match |= matches;
    }
    return has_match || !needs_match;
}

/* Stands in for a sampled function before the filters and the order. It owns nothing. */
static struct profile_row row_of_samples(const struct sampled *sampled, const struct sampled_function *function)
{
    bool has_waits = sampled->weight == WEIGHT_WALL;
    struct profile_row row = {
        .key = {function->name, text_or_empty(function->signature), function->object, DEVICE_HOST, KIND_SAMPLED},
        .self_ns = function->self.cpu_ns + (has_waits ? function->self.wait_ns : 0),
        .total_ns = function->total.cpu_ns + (has_waits ? function->total.wait_ns : 0)};
    row.key.device.name = DEVICE_HOST_API "0";
    row_describe_from_names(&row, NULL);
    return row;
}

static bool matches_anything(const struct profile *profile, const struct filter *filter, const char *glob)
{
    ARRAY_EACH(row, profile->rows) {
        if (filter->matches(glob, row))
            return true;
    }
    ARRAY_EACH(function, profile->sampled.functions) {
        struct profile_row row = row_of_samples(&profile->sampled, function);
        if (filter->matches(glob, &row))
            return true;
    }
    return false;
}

struct filters {
    struct filter each[3];
};

static struct filters filters_of(const struct selection *selection)
{
    return (struct filters){{
        {&selection->names, matches_name, "row's whole name, in which letter case counts; * stands for any text"},
        {&selection->kinds, matches_kind, "row's kind"},
        {&selection->devices, matches_device, "row's device"},
    }};
}

static void warn_of_idle_globs(const struct selection *selection, struct profile *profile)
{
    struct filters filters = filters_of(selection);
    for (const struct filter *filter = filters.each; filter < filters.each + COUNT_OF(filters.each); filter++) {
        for (size_t i = 0; i < filter->globs->count; i++) {
            const char *glob = without_sign(filter->globs->items[i]);
            if (!matches_anything(profile, filter, glob))
                rewrite_warn(profile, memory_format("'%s' matches no %s", glob, filter->subject));
        }
    }
}

/* `kept` rows of the section come before it. */
static bool keeps(const struct selection *selection, const struct section *section, const struct profile_row *row,
                  size_t kept)
{
    struct filters filters = filters_of(selection);
    bool is_kept = (!selection->limit || kept < selection->limit) &&
                   (!section->time_ns || sections_share(section, row) >= selection->least_share);
    for (size_t i = 0; is_kept && i < COUNT_OF(filters.each); i++)
        is_kept = passes(&filters.each[i], row);
    return is_kept;
}

static void sort_section(const struct selection *selection, const struct profile *profile,
                         const struct section *section)
{
    const char *order = selection->order ?: "self_ns";
    qsort_r(section->rows, section->count, sizeof(void *), compare_rows,
            &(struct order){order, metrics_find(&profile->metrics, order)});
}

static int select_samples(const struct selection *selection, struct profile *profile)
{
    struct sampled *sampled = &profile->sampled;
    struct section section = {.count = sampled->functions.count};
    struct profile_row *rows = memory_alloc_array(section.count + 1, sizeof *rows);
    section.rows = rows ? memory_alloc_array(section.count + 1, sizeof(void *)) : NULL;
    if (!section.rows) {
        memory_free(rows);
        return -ENOMEM;
    }
    for (size_t i = 0; i < section.count; i++) {
        rows[i] = row_of_samples(sampled, &sampled->functions.items[i]);
        section.rows[i] = &rows[i];
        section.time_ns += rows[i].self_ns;
    }
    sort_section(selection, profile, &section);
    for (size_t i = 0, kept = 0; i < section.count; i++)
        sampled->functions.items[section.rows[i] - rows].place =
            keeps(selection, &section, section.rows[i], kept) ? ++kept : 0;
    sampled->is_selected = true;
    memory_free(section.rows);
    memory_free(rows);
    return 0;
}

static void choose_rows(const struct selection *selection, struct profile *profile, const struct sections *sections,
                        bool *is_kept)
{
    size_t left_out = 0;
    ARRAY_EACH(section, sections->list) {
        size_t kept = 0;
        for (size_t i = 0; i < section->count; i++)
            kept += is_kept[section->rows[i] - profile->rows.items] = keeps(selection, section, section->rows[i], kept);
        left_out += section->count - kept;
    }
    if (left_out)
        rewrite_warn(profile, memory_format("the selection leaves out %s of %s rows; their calls and time are gathered "
                                            "as \"other\" rows, so shares are still of the whole",
                                            text_count(left_out).text, text_count(profile->rows.count).text));
}

static int select_rows(const struct selection *selection, struct profile *profile)
{
    struct sections sections;
    bool *is_kept = memory_alloc(profile->rows.count + 1);
    int error = sections_init(&sections, profile) ?: is_kept ? 0 : -ENOMEM;
    for (size_t i = 0; !error && selection->order && i < sections.list.count; i++)
        sort_section(selection, profile, &sections.list.items[i]);
    if (!error) {
        warn_of_idle_globs(selection, profile);
        choose_rows(selection, profile, &sections, is_kept);
        error = gather_rows(profile, &sections, is_kept);
        profile->is_sorted = true;
    }
    sections_free(&sections);
    memory_free(is_kept);
    return error;
}

static int sum_devices(struct profile *profile)
{
    struct sections sections;
    int error = sections_init(&sections, profile) ?: gather_rows(profile, &sections, NULL);
    sections_free(&sections);
    return error;
}

static int group_rows(const struct selection *selection, struct profile *profile)
{
    if (selection->grouping == GROUP_BY_NOTHING || selection->groups_paths)
        return 0;
    if (selection->grouping == GROUP_BY_DEVICE)
        return sum_devices(profile);
    if (selection->grouping == GROUP_BY_ARGS)
        return groups_split_by_args(profile);
    groups_split_samples(profile, selection->grouping);
    return selection->order && needs_percentiles(selection->order)
               ? -ENODATA
               : groups_split_by_owner(profile, selection->grouping);
}

bool selection_rewrites_tree(const struct selection *selection)
{
    return selection_filters(selection) || selection->order || selection->grouping != GROUP_BY_NOTHING;
}

int selection_apply(const struct selection *selection, struct profile *profile)
{
    int error = group_rows(selection, profile);
    if (!error && selection->order && profile_lacks_field(profile, selection->order))
        return -ENODATA;
    if (!error && (selection_filters(selection) || selection->order))
        error = select_rows(selection, profile) ?: select_samples(selection, profile);
    if (!error && selection->grouping != GROUP_BY_NOTHING && selection->groups_paths)
        error = groups_add_roots(profile, selection->grouping);
    return error;
}
