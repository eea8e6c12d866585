#include "preload/marks/tools/tool_search.h"

#include "preload/loader/object_table.h"
#include "preload/marks/tools/itt.h"
#include "preload/marks/tools/kokkos.h"
#include "preload/process/isolation.h"
#include "preload/process/process.h"
#include "preload/process/run.h"
#include "preload/store/facts.h"
#include "preload/store/messages.h"

enum topic { TOPIC_NONE, TOPIC_KOKKOS, TOPIC_ITT, TOPIC_ITT_LEVEL };

struct question {
    enum topic topic;
    uintptr_t caller;
    const char *answer;
};

bool tool_search_is_on(void)
{
    return kokkos_is_on || itt_is_on;
}

/* To turn the sampler off is to ask that nothing be patched unless it is named. */
bool tool_search_warrants_patches(void)
{
    return (tool_search_is_on() && settings_has_collector(&settings, COLLECTOR_SAMPLER)) ||
           (kokkos_is_on && settings_name_collector(&settings, COLLECTOR_KOKKOS)) ||
           (itt_is_on && settings_name_collector(&settings, COLLECTOR_ITT));
}

static bool are_equal(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

static enum topic topic_of(const char *name)
{
    if (kokkos_is_on && (are_equal(name, KOKKOS_OLD_VARIABLE) || are_equal(name, KOKKOS_NEW_VARIABLE)))
        return TOPIC_KOKKOS;
    if (itt_is_on && are_equal(name, ITT_VARIABLE))
        return TOPIC_ITT;
    return itt_is_on && are_equal(name, ITT_LEVEL_VARIABLE) ? TOPIC_ITT_LEVEL : TOPIC_NONE;
}

static void consider(void *context)
{
    struct question *question = context;
    struct loaded_object asker;
    if (!object_table_find(question->caller, &asker))
        return;
    if (question->topic == TOPIC_KOKKOS)
        kokkos_join(&asker);
    else
        question->answer = question->topic == TOPIC_ITT ? itt_library_for(&asker.object) : itt_level();
}

const char *tool_search_on_getenv(const char *name, uintptr_t caller)
{
    struct question question = {name ? topic_of(name) : TOPIC_NONE, caller, NULL};
    if (question.topic != TOPIC_NONE && !process.finished)
        isolate_with(ISOLATE_UNCANCELLABLE, consider, &question);
    return question.answer;
}

static void turn_off(bool *is_on, enum collector_id id, const char *reason)
{
    if (*is_on && settings_name_collector(&settings, id))
        messages_collector_is_off(settings_collector_name(id), reason);
    else if (*is_on)
        facts_collector_state(settings_collector_name(id), reason);
    *is_on = false;
}

void tool_search_give_up(const char *reason)
{
    turn_off(&kokkos_is_on, COLLECTOR_KOKKOS, reason);
    turn_off(&itt_is_on, COLLECTOR_ITT, reason);
}
