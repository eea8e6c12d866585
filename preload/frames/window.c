#include "preload/frames/window.h"

#include "preload/frames/steps.h"
#include "preload/frames/window_family.h"
#include "preload/process/process.h"
#include "preload/process/run.h"
#include "preload/process/ticks.h"
#include "preload/store/facts.h"
#include "report/settings/device_apis.h"
#include "report/settings/list_syntax.h"
#include "report/settings/pattern.h"

#include <string.h>

EXPORTED void libprof_recording_pause(void);
EXPORTED void libprof_recording_resume(void);

bool window_judges_work;

static uint64_t warm_up_calls, opening_ns, closing_ns = UINT64_MAX;
static bool is_timed, needs_holder, needs_step, follows_profiler_api;
static uint32_t own_bits; /* of the pause word, as they were at a fork: the parent goes on changing its header */
static bool was_held, was_started;
static int64_t holders;
static string_list holder_globs, step_globs;

static void set_own_bit(enum capture_pause bit, bool is_set)
{
    if (is_set) {
        __atomic_fetch_or(&own_bits, bit, __ATOMIC_RELAXED);
        __atomic_fetch_or(&capture_header->pause, bit, __ATOMIC_RELAXED);
    } else {
        __atomic_fetch_and(&own_bits, ~bit, __ATOMIC_RELAXED);
        __atomic_fetch_and(&capture_header->pause, ~bit, __ATOMIC_RELAXED);
    }
}

/* The lock makes a forked child leave its parent's header, and keeps the header from moving. */
static void switch_by_program(void *is_paused)
{
    process_lock();
    set_own_bit(PAUSE_BY_PROGRAM, *(bool *)is_paused);
    process_unlock();
}

void libprof_recording_pause(void)
{
    isolate(switch_by_program, &(bool){true});
    /* Or the budget's trampolines would go on counting until this thread's next hook. */
    this_thread.countdowns = NULL;
}

void libprof_recording_resume(void)
{
    isolate(switch_by_program, &(bool){false});
}

/* Functions that are wrapped are chosen there, by all of their names. */
static bool is_named_by(const string_list *globs, const struct site_traits *traits, const char *name)
{
    for (size_t i = 0; (traits->kind == KIND_RANGE || traits->is_announced) && i < globs->count; i++) {
        if (pattern_matches_name(globs->items[i], name))
            return !(traits->roles & ROLE_WHOLE_STEP);
    }
    return false;
}

static enum window_role role_of(const struct site_traits *traits, const char *name)
{
    if (is_named_by(&holder_globs, traits, name))
        return WINDOW_HOLDS;
    if (traits->kind != KIND_FUNCTION || !follows_profiler_api)
        return WINDOW_FOLLOWS;
    static const enum window_role roles[] = {
        [NO_SWITCH] = WINDOW_FOLLOWS, [SWITCH_STARTS] = WINDOW_STARTS, [SWITCH_STOPS] = WINDOW_STOPS};
    return roles[device_apis_switch_of(name)];
}

static void give_roles(struct libprof_site *site, const char *name)
{
    site->window_role = role_of(&site->group->traits, name);
    site->begins_step = is_named_by(&step_globs, &site->group->traits, name);
}

/* Returns whether it has any. */
static bool take_globs(string_list *globs, enum setting_id id)
{
    list_free(globs);
    for (size_t i = 0; i < settings.items[id].count; i++)
        list_expand_alternatives(globs, settings.items[id].items[i]);
    return settings.items[id].count > 0;
}

void window_init(void)
{
    was_held = was_started = false;
    holders = own_bits = 0;
    uint64_t delay_ns = settings_size(&settings, SETTING_DELAY),
             duration_ns = settings_size(&settings, SETTING_DURATION);
    opening_ns = process.start_ns + delay_ns;
    closing_ns = duration_ns ? opening_ns + duration_ns : UINT64_MAX;
    is_timed = delay_ns || duration_ns;
    needs_holder = take_globs(&holder_globs, SETTING_ONLY_IN);
    needs_step = take_globs(&step_globs, SETTING_STEP);
    warm_up_calls = needs_step ? 0 : settings_size(&settings, SETTING_SKIP_CALLS);
    follows_profiler_api = settings_value(&settings, SETTING_PROFILER_API) != NULL;
    window_judges_work = is_timed || warm_up_calls || needs_holder || needs_step || follows_profiler_api;
    set_own_bit(PAUSE_CALL_BY_CALL, window_judges_work);
    set_own_bit(PAUSE_BY_PROFILER_API, follows_profiler_api);
    sites_begin_recording(give_roles);
    if (needs_step)
        steps_init(settings_size(&settings, SETTING_SKIP_CALLS));
    window_family_init(needs_holder || needs_step);
}

/* Until now the child had no capture by which to pause or resume it, so it takes its parent's present state. */
void window_after_fork(const struct capture_header *parents)
{
    capture_header->paused_since_ns = ticks_monotonic_ns();
    capture_header->pause = own_bits | (__atomic_load_n(&parents->pause, __ATOMIC_RELAXED) & PAUSE_FROM_OUTSIDE);
    window_family_after_fork();
}

static bool awaits_holder(void)
{
    return needs_holder && !was_held && !window_family_ancestors().was_held;
}

static bool awaits_step(void)
{
    return needs_step && !steps_are_past_warm_up() && !window_family_ancestors().is_stepping;
}

bool window_awaits_first_call(void)
{
    return awaits_holder() || awaits_step();
}

void window_finish(void)
{
    const char *cause = NULL;
    if (awaits_step())
        cause = steps_have_begun() ? "a process recorded nothing, because LIBPROF_SKIP_CALLS skips all of its steps"
                                   : "a process recorded nothing, because it ran no range or function that "
                                     "LIBPROF_STEP names, nor did an ancestor that it could follow";
    if (awaits_holder())
        cause = "a process recorded nothing, because it ran no range or function that LIBPROF_ONLY_IN names, nor did "
                "an ancestor that it could follow";
    if (follows_profiler_api && !was_started)
        cause = "a process recorded nothing, because LIBPROF_CUDA_PROFILER_API is on and it never "
                "called " PROFILER_SWITCH_START;
    if (is_timed && ticks_monotonic_ns() < opening_ns)
        cause = "a process recorded nothing, because it ended within LIBPROF_DELAY";
    if (cause && capture_is_open())
        facts_warning(WARNING_WINDOW, cause);
}

/* By every condition but that of the steps. */
static bool is_open_for(enum window_role role)
{
    if (__atomic_load_n(&capture_header->pause, __ATOMIC_RELAXED) & ~PAUSE_CALL_BY_CALL)
        return false;
    if (needs_holder && role != WINDOW_HOLDS && __atomic_load_n(&holders, __ATOMIC_RELAXED) <= 0 &&
        !window_family_ancestors().is_held)
        return false;
    uint64_t now_ns = is_timed ? ticks_monotonic_ns() : opening_ns;
    return now_ns >= opening_ns && now_ns < closing_ns;
}

bool window_is_open(void)
{
    return !awaits_step() && is_open_for(WINDOW_FOLLOWS);
}

bool window_admits(struct thread *thread, const struct libprof_site *site)
{
    enum window_role role = site->window_role;
    if (role == WINDOW_STARTS || role == WINDOW_STOPS) {
        was_started |= role == WINDOW_STARTS;
        set_own_bit(PAUSE_BY_PROFILER_API, role == WINDOW_STOPS);
        return false;
    }
    if (role == WINDOW_HOLDS)
        was_held = true;
    if (role == WINDOW_IGNORES || (!awaits_step() && is_open_for(role)))
        return true;
    if (thread)
        thread->stored->calls_left_out++;
    else
        capture_count_loss(LOSS_CALLS_LEFT_OUT);
    return false;
}

/* Returns whether the step belongs to the warm-up. */
static bool begin_step(struct thread *thread, const struct libprof_site *site)
{
    if (!is_open_for(site->window_role)) {
        steps_leave_out(thread);
        return false;
    }
    was_held |= site->window_role == WINDOW_HOLDS;
    if (!steps_begin(thread))
        return true;
    window_family_note_stepping();
    return false;
}

const struct libprof_site *window_choose(struct thread *thread, const struct libprof_site *site, bool is_of_collector)
{
    if (UNLIKELY(site->begins_step) && thread && !steps_call_is_open(thread) && begin_step(thread, site))
        return sites_variant(site, VARIANT_WARM_UP);
    /* One function of a driver's launches every kernel, and each kernel has a warm-up of its own. */
    if (window_admits(thread, site))
        return is_of_collector || site->window_role == WINDOW_IGNORES ? site : window_site_for_call(site, false);
    if (is_of_collector && !window_judges_work)
        window_judges_work = true;
    return site->window_role == WINDOW_HOLDS ? sites_find_or_add_sub_row(site, SUB_ROW_LEFT_OUT, "{}") : NULL;
}

void window_hold(void)
{
    __atomic_fetch_add(&holders, 1, __ATOMIC_RELAXED);
    window_family_add_holders(1);
}

void window_release(void)
{
    __atomic_fetch_sub(&holders, 1, __ATOMIC_RELAXED);
    window_family_add_holders(-1);
}

const struct libprof_site *window_site_for_call(const struct libprof_site *site, bool is_late_value)
{
    /* Callers hold sites as constant names. */
    struct libprof_site *own = (struct libprof_site *)site;
    uint64_t *calls = &own->first_calls[is_late_value];
    if (__atomic_load_n(calls, __ATOMIC_RELAXED) >= warm_up_calls ||
        __atomic_fetch_add(calls, 1, __ATOMIC_RELAXED) >= warm_up_calls)
        return site;
    return sites_variant(site, VARIANT_WARM_UP) ?: site;
}
