#include "preload/hooks/row_site.h"

#include "preload/arguments/bound_rule.h"
#include "preload/frames/budget.h"
#include "preload/hooks/coverage.h"
#include "preload/hooks/openmp/entries.h"
#include "preload/hooks/torch_preset.h"
#include "preload/loader/address_sort.h"
#include "preload/store/sites.h"

#include <stdio.h>
#include <string.h>

static bool has_parameters_of_its_own(const char *symbol)
{
    static const char *const suffixes[] = {".isra", ".constprop", ".part", ".specialized", ".argprom", ".argelim"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (strstr(symbol, suffixes[i]))
            return true;
    }
    return false;
}

static const struct bound_rule *bind(struct rule *rule, const struct symbol_names *names)
{
    struct rule_subject subject = {.hides_arguments = has_parameters_of_its_own(names->raw)};
    for (size_t i = 0; i < rule->globs.count; i++)
        subject.matched_globs |= (uint32_t)pattern_glob_matches(rule->globs.items[i], names->readable.name) << i;
    return bound_rule_find_or_add(rule, subject);
}

static struct libprof_site *site_by_rule(const char *label, struct target *target, const struct covered_pattern *entry,
                                         const char *symbol)
{
    struct symbol_names names;
    names.raw = symbol;
    names.is_demangled = true;
    demangle(symbol, &names.readable);
    const struct bound_rule *bound = bind(entry->rule, &names);
    if (!bound)
        return NULL;
    if (entry->rule->examines_calls)
        target->bound = bound;

    char *name = NULL;
    const char *given = bound->row_name, *star = given ? strchr(given, '*') : NULL;
    if (star) {
        size_t length;
        const char *part = pattern_varying_part(&entry->pattern, names.readable.name, &length);
        name = memory_format("%.*s%.*s%s", (int)(star - given), given, (int)length, part, star + 1);
    }
    const struct site_group *group =
        sites_group(&(struct site_traits){.kind = KIND_FUNCTION, .object = label, .precision = bound->row_precision});
    const char *key = star ? name : given && *given ? given : target->symbol;
    struct libprof_site *site = group && key ? sites_intern(group, key) : NULL;
    memory_free(name);
    return site;
}

/* The row may have been given another name, and be shared. */
static bool may_hold_libc_locks(const struct object *object, const struct target *target, const char *row_name)
{
    char function[32];
    snprintf(function, sizeof function, "%.*s", (int)strcspn(target->symbol, ".@"), target->symbol);
    return special_may_hold_libc_locks(function, object->name) || special_may_hold_libc_locks(row_name, object->name);
}

static void assign(const struct object *object, const char *label, struct target *target)
{
    size_t count;
    const struct covered_pattern *patterns = coverage_patterns(&count);
    const struct match *ruled = NULL;
    bool holds_window = false, begins_step = false;
    for (const struct match *match = target->matches; match < target->matches + target->match_count; match++) {
        if (match->pattern < count && !ruled && !match->part && patterns[match->pattern].rule)
            ruled = match;
        holds_window |= match->pattern < count && patterns[match->pattern].holds_window;
        begins_step |= match->pattern < count && patterns[match->pattern].begins_step;
    }
    const struct site_group *group =
        ruled ? NULL : sites_group(&(struct site_traits){.kind = KIND_FUNCTION, .object = label});
    char *name =
        group && patterns[target->matches->pattern].preset ? torch_preset_row_name(object, target->symbol) : NULL;
    struct libprof_site *site = ruled   ? site_by_rule(label, target, &patterns[ruled->pattern], ruled->symbol)
                                : group ? sites_intern(group, name ?: target->symbol)
                                        : NULL;
    memory_free(name);
    if (!site)
        return;
    site->may_hold_libc_locks |= may_hold_libc_locks(object, target, site->name);
    if (holds_window)
        site->window_role = WINDOW_HOLDS;
    site->begins_step |= begins_step;
    if (target->bound)
        target->flags |= HOOK_CHOSEN;
    if (!(target->flags & ~(HOOK_WAITS | HOOK_WAITS_IF_LOCKED)) && budget_covers(site))
        target->flags |= HOOK_BUDGETED;
    target->site = site;
}

struct sited_target {
    uintptr_t site; /* to sort by */
    struct target *target;
};

/* A bit for each enum structor that its aliases are. */
static unsigned structors_of(const struct target *target)
{
    unsigned structors = 0;
    for (size_t i = 0; i < target->match_count; i++)
        structors |= 1U << demangle_structor(target->matches[i].symbol);
    return structors & ~(1U << STRUCTOR_NONE);
}

static void relabel(struct target *target, const char *label)
{
    const struct libprof_site *plain = target->site;
    char *name = memory_format("%s (%s)", plain->name, label);
    char *signature = memory_format("%s (%s)", plain->signature, label);
    struct libprof_site *site = name && signature ? sites_intern_as(plain->group, name, signature) : NULL;
    if (site) {
        site->may_hold_libc_locks = plain->may_hold_libc_locks;
        site->window_role = plain->window_role;
        site->begins_step = plain->begins_step;
    }
    target->site = site;
    memory_free(name);
    memory_free(signature);
}

/* One variant of a constructor or destructor may call another, and one row would then count each object twice. The
 * plain name stays with the last that there is in enum structor. */
static void tell_structors_apart(const struct sited_target *same, size_t count)
{
    unsigned all = 0, plain = 0;
    for (size_t i = 0; i < count; i++)
        all |= structors_of(same[i].target);
    if (!(all & (all - 1)))
        return;
    unsigned last = all >> STRUCTOR_UNIFIED ? STRUCTOR_UNIFIED : STRUCTOR_OF_COMPLETE_OBJECT;
    for (size_t i = 0; i < count; i++) {
        unsigned structors = structors_of(same[i].target);
        plain |= structors >> last & 1 ? structors : 0;
    }
    for (size_t i = 0; i < count; i++) {
        unsigned structors = structors_of(same[i].target);
        if (structors && !(structors & plain))
            relabel(same[i].target, structors >> STRUCTOR_OF_COMPLETE_OBJECT & 1 ? "complete object" : "base object");
    }
}

void row_site_assign(const struct object *object, struct selection *selection)
{
    ARRAY_OF(struct sited_target) of_cpp = {0};
    for (size_t i = 0; i < selection->targets.count; i++) {
        struct target *target = &selection->targets.items[i];
        torch_preset_adapt(target);
        openmp_entries_adapt(target);
        if (target->is_wanted)
            assign(object, selection->label, target);
        if (!target->site || !*target->site->signature)
            continue;
        struct sited_target *place = ARRAY_APPEND(&of_cpp);
        if (place)
            *place = (struct sited_target){(uintptr_t)target->site, target};
        else
            target->site = NULL;
    }
    address_sort((uintptr_t *)of_cpp.items, of_cpp.count, sizeof *of_cpp.items / sizeof(uintptr_t));
    for (size_t first = 0, next = 0; of_cpp.items && first < of_cpp.count; first = next) {
        while (next < of_cpp.count && of_cpp.items[next].site == of_cpp.items[first].site)
            next++;
        if (next - first > 1)
            tell_structors_apart(of_cpp.items + first, next - first);
    }
    memory_free(of_cpp.items);
}
