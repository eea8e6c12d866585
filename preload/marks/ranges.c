#include "preload/marks/ranges.h"

#include "preload/frames/chosen_frames.h"
#include "preload/frames/quick_frames.h"
#include "preload/frames/spans.h"
#include "preload/store/capture.h"

#include <string.h>

#define STACK_POSITION() ((uintptr_t)__builtin_frame_address(0))

static const struct site_group *domains[LIMIT_DOMAINS];
static uint32_t domain_count = FIRST_NAMED_DOMAIN;

struct lookup {
    const char *name;
    uint32_t domain;
    const struct libprof_site *site;
};

void ranges_init(void)
{
    domains[DOMAIN_DEFAULT] = domains[DOMAIN_OF_HEADER] =
        sites_group(&(struct site_traits){.kind = KIND_RANGE, .object = ""});
}

static void count_loss_isolated(void *loss)
{
    process_lock();
    capture_count_loss(*(enum capture_loss *)loss);
    process_unlock();
}

/* The lock is what makes a forked child leave its parent's header. */
void ranges_count_loss(enum capture_loss loss)
{
    if (this_thread.busy == ISOLATED || process.finished)
        return;
    if (process_page.epoch)
        capture_count_loss(loss);
    else
        isolate(count_loss_isolated, &loss);
}

static void find_domain(void *context)
{
    struct lookup *lookup = context;
    process_lock();
    uint32_t index = FIRST_NAMED_DOMAIN;
    while (index < domain_count && strcmp(domains[index]->traits.object, lookup->name) != 0)
        index++;
    if (index == domain_count && index < LIMIT_DOMAINS &&
        (domains[index] = sites_group(&(struct site_traits){.kind = KIND_RANGE, .object = lookup->name})))
        domain_count++;
    if (index < domain_count)
        lookup->domain = index;
    else
        capture_count_loss(LOSS_DOMAINS);
    process_unlock();
}

uint32_t ranges_domain(const char *name)
{
    struct lookup lookup = {.name = name, .domain = DOMAIN_DEFAULT};
    if (name && *name)
        isolate(find_domain, &lookup);
    return lookup.domain;
}

static void intern(void *context)
{
    struct lookup *lookup = context;
    lookup->site = sites_intern(domains[lookup->domain], lookup->name);
}

static const struct site_entry **recent_name(struct thread *thread, const char *name)
{
    return &thread->recent_names[hash_number((uintptr_t)name, RECENT_NAME_BITS)];
}

__attribute__((noinline)) static const struct libprof_site *find_or_add_site(uint32_t domain, const char *name)
{
    const struct site_group *group = domains[domain];
    struct lookup lookup = {name && *name ? name : "(unnamed)", domain, NULL};
    if (UNLIKELY(!group))
        return NULL;
    const struct site_entry *entry = sites_find_entry(group, lookup.name);
    if (entry && this_thread.thread)
        *recent_name(this_thread.thread, lookup.name) = entry;
    if (entry)
        return entry->site;
    if (sites_are_full) {
        ranges_count_loss(LOSS_NAMES);
        return group->other_names;
    }
    isolate(intern, &lookup);
    return lookup.site;
}

/* Most names are literals, so their address finds them without a hash of the text. NULL if it does not. */
ALWAYS_INLINE const struct libprof_site *recent_site(uint32_t domain, const char *name)
{
    const struct site_entry *entry = name && this_thread.thread ? *recent_name(this_thread.thread, name) : NULL;
    return LIKELY(entry && sites_entry_is(entry, domains[domain], name)) ? entry->site : NULL;
}

const struct libprof_site *ranges_site(uint32_t domain, const char *name)
{
    return recent_site(domain, name) ?: find_or_add_site(domain, name);
}

__attribute__((noinline)) static uint32_t push_in_general(uint32_t domain, const struct libprof_site *site)
{
    enum capture_loss loss = LOSS_MEMORY;
    if (UNLIKELY(!this_thread.thread) && (this_thread.busy != IDLE || !thread_attach(false, &loss))) {
        if (site)
            untimed_count_call(site, loss);
        else
            ranges_count_loss(LOSS_UNRECORDED);
        return 0;
    }
    uint32_t level = this_thread.thread->range_depths[domain]++;
    if (UNLIKELY(window_judges_calls() || budget_is_on) && site)
        return chosen_frames_open(site, FRAME_RANGE, STACK_POSITION(), frames_range_tag(domain, level), NULL, false);
    if (LIKELY(site))
        return frames_open(site, FRAME_RANGE, STACK_POSITION(), frames_range_tag(domain, level));
    ranges_count_loss(LOSS_UNRECORDED);
    return 0;
}

uint32_t ranges_push_site(uint32_t domain, const struct libprof_site *site)
{
    const struct call_node *node = site ? quick_frames_open_range(site, STACK_POSITION(), domain) : NULL;
    return LIKELY(node) ? node->stored.id : push_in_general(domain, site);
}

void ranges_push_admitted(uint32_t domain, const struct libprof_site *site)
{
    if (!quick_frames_open_range(site, STACK_POSITION(), domain))
        frames_open(site, FRAME_RANGE, STACK_POSITION(),
                    frames_range_tag(domain, this_thread.thread->range_depths[domain]++));
}

static int latest_level(uint32_t domain)
{
    return this_thread.thread ? (int)this_thread.thread->range_depths[domain] - 1 : -1;
}

bool ranges_are_open(uint32_t domain)
{
    return this_thread.epoch == process_page.epoch && latest_level(domain) >= 0;
}

int ranges_push(uint32_t domain, const struct libprof_site *site)
{
    ranges_push_site(domain, site);
    return latest_level(domain);
}

__attribute__((noinline)) static int push_name_in_general(uint32_t domain, const char *name)
{
    push_in_general(domain, ranges_site(domain, name));
    return latest_level(domain);
}

ALWAYS_INLINE int push_name(uint32_t domain, const char *name)
{
    const struct libprof_site *site = recent_site(domain, name);
    if (LIKELY(site && quick_frames_open_range(site, STACK_POSITION(), domain)))
        return latest_level(domain);
    return push_name_in_general(domain, name);
}

int ranges_push_name(uint32_t domain, const char *name)
{
    return push_name(domain, name);
}

__attribute__((noinline)) static int pop_in_general(uint32_t domain)
{
    struct thread *thread = this_thread.thread;
    if (UNLIKELY(!thread || thread->range_depths[domain] == 0)) {
        ranges_count_loss(LOSS_UNMATCHED_END);
        return -1;
    }
    /* The level stays taken until the frame is closed, or a signal handler's range could take its tag. */
    uint32_t level = thread->range_depths[domain] - 1;
    frames_close(STACK_POSITION(), frames_range_tag(domain, level), NULL);
    thread->range_depths[domain] = level;
    return (int)level;
}

ALWAYS_INLINE int pop(uint32_t domain)
{
    struct thread *thread = this_thread.thread;
    if (UNLIKELY(!thread))
        return pop_in_general(domain);
    /* With no range open, this is a level that no frame has. */
    uint32_t level = thread->range_depths[domain] - 1;
    if (UNLIKELY(!quick_frames_close(STACK_POSITION(), frames_range_tag(domain, level), NULL)))
        return pop_in_general(domain);
    thread->range_depths[domain] = level;
    return (int)level;
}

int ranges_pop(uint32_t domain)
{
    return pop(domain);
}

/* Replaces `*site` with what the recording window chooses. */
static struct thread *enter_for(const struct libprof_site **site, uintptr_t position)
{
    if (!*site)
        ranges_count_loss(LOSS_UNRECORDED);
    struct thread *thread = *site ? frames_enter(position, *site) : NULL;
    if (!thread || !window_judges_calls() || (*site = window_choose(thread, *site, false)))
        return thread;
    frames_leave();
    return NULL;
}

uint64_t ranges_start(const struct libprof_site *site)
{
    struct thread *thread = enter_for(&site, STACK_POSITION());
    if (!thread)
        return 0;
    uint64_t handle = spans_open(thread, site, 0, true);
    frames_leave();
    return handle;
}

void ranges_end(uint64_t handle)
{
    uint64_t now = ticks_now();
    enum capture_loss loss;
    /* A child that ends its parent's range has nothing to record. */
    if (!handle || process_page.epoch == 0)
        return;
    if (this_thread.epoch != process_page.epoch && this_thread.busy == IDLE)
        thread_attach(false, &loss);
    struct thread *thread = frames_enter(STACK_POSITION(), NULL);
    if (!thread)
        return;
    if (!spans_close(thread, handle, now) && !process.forked)
        capture_count_loss(LOSS_UNMATCHED_END);
    frames_leave();
}

void ranges_mark(const struct libprof_site *site)
{
    struct thread *thread = enter_for(&site, STACK_POSITION());
    if (!thread)
        return;
    struct call_node *node = call_tree_child(thread, CAPTURE_DETACHED, site);
    if (node) {
        node->stored.calls++;
        call_tree_add_whole(node, 0);
        if (thread->events)
            timeline_add_call(thread, node, ticks_now(), 0);
    } else {
        untimed_count_call(site, LOSS_MEMORY);
    }
    frames_leave();
}

/* What libprof.h calls. */
EXPORTED void libprof_range_begin(const char *name);
EXPORTED void libprof_range_end(void);

void libprof_range_begin(const char *name)
{
    if (LIKELY(domains[DOMAIN_OF_HEADER]))
        push_name(DOMAIN_OF_HEADER, name);
}

void libprof_range_end(void)
{
    if (LIKELY(domains[DOMAIN_OF_HEADER]))
        pop(DOMAIN_OF_HEADER);
}
