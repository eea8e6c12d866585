#include "preload/hooks/openmp/teams.h"

#include "collectors/collector.h"
#include "preload/frames/loans.h"
#include "preload/frames/thread.h"
#include "preload/marks/ranges.h"
#include "preload/process/process.h"
#include "report/format/row_traits.h"

#include <stdarg.h>

/* A body of LLVM's takes each shared variable as an argument. It does not notice being given more than it has. */
enum { FEW_VARIABLES = 4, MANY_VARIABLES = 32 };
#define WORDS_4(words, first) (words)[first], (words)[(first) + 1], (words)[(first) + 2], (words)[(first) + 3]
#define WORDS_16(words, first) \
    WORDS_4(words, first), WORDS_4(words, (first) + 4), WORDS_4(words, (first) + 8), WORDS_4(words, (first) + 12)
#define WORDS_32(words, first) WORDS_16(words, first), WORDS_16(words, (first) + 16)
#define WORDS_128(words, first) \
    WORDS_32(words, first), WORDS_32(words, (first) + 32), WORDS_32(words, (first) + 64), WORDS_32(words, (first) + 96)
_Static_assert(LIMIT_OPENMP_SHARED_VARIABLES == 256, "run_llvm_member() passes so many");

/* On the stack of the thread that starts the region. */
struct team {
    void *reductions; /* libgomp reads the first word of a body's data, if the region has task reductions */
    const struct body *body;
    void *data;
    size_t variable_count;
    const struct libprof_site *work; /* NULL if the region is not recorded */
    uint32_t node;
    uint64_t epoch;
};

struct membership {
    bool is_recorded, has_borrowed;
};

static void open_region(struct team *team)
{
    const struct body *body = team->body;
    team->node = ranges_push_site(bodies_domain, body->region);
    team->epoch = process_page.epoch;
    if (!team->node || team->node == LIBPROF_LEFT_OUT)
        return;
    const struct libprof_site *recorded = this_thread.thread->top->node->totals->site;
    if (recorded->sub_row != SUB_ROW_LEFT_OUT)
        team->work =
            recorded->group->traits.roles & ROLE_WARM_UP ? sites_variant(body->work, VARIANT_WARM_UP) : body->work;
}

static void close_region(void)
{
    ranges_pop(bodies_domain);
    this_thread.callbacks--;
}

static struct membership join(const struct team *team)
{
    enum capture_loss loss;
    if (!team->work || team->epoch != process_page.epoch || this_thread.busy != IDLE) {
        loans_leave_team();
        return (struct membership){false, false};
    }
    if (this_thread.epoch != process_page.epoch && !thread_attach(false, &loss)) {
        ranges_count_loss(loss);
        return (struct membership){false, false};
    }
    loans_join_team(team->node);
    struct membership membership = {true, loans_begin_work_for_team()};
    ranges_push_admitted(bodies_domain, team->work);
    return membership;
}

static void leave(struct membership membership)
{
    if (membership.is_recorded)
        ranges_pop(bodies_domain);
    if (membership.has_borrowed)
        loans_end_work_for_team();
}

static void run_gnu_member(const struct team *team)
{
    struct membership membership = join(team);
    ((void (*)(void *))team->body->function)(team->data);
    leave(membership);
}

static void run_llvm_member(int32_t *thread, int32_t *number, const struct team *team)
{
    void (*function)(int32_t *, int32_t *, ...) = (void *)team->body->function;
    const uintptr_t *variables = team->data;
    struct membership membership = join(team);
    if (team->variable_count == FEW_VARIABLES)
        function(thread, number, WORDS_4(variables, 0));
    else if (team->variable_count == MANY_VARIABLES)
        function(thread, number, WORDS_32(variables, 0));
    else
        function(thread, number, WORDS_128(variables, 0), WORDS_128(variables, 128));
    leave(membership);
}

typedef uintptr_t gnu_start(void (*run)(const struct team *team), struct team *team, ...);

uintptr_t teams_start_gnu(const struct body *body, void *data, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,
                          uintptr_t e, uintptr_t f)
{
    struct team team = {.body = body, .data = data};
    open_region(&team);
    uintptr_t result = ((gnu_start *)body->resume)(run_gnu_member, &team, a, b, c, d, e, f);
    close_region();
    return result;
}

uintptr_t teams_start_gnu_with_reductions(const struct body *body, void *const *data, uintptr_t threads,
                                          uintptr_t flags)
{
    struct team team = {.reductions = *data, .body = body, .data = (void *)data};
    open_region(&team);
    uintptr_t result = ((gnu_start *)body->resume)(run_gnu_member, &team, threads, flags);
    close_region();
    return result;
}

void teams_start_llvm(const void *place, int32_t count, const struct body *body, ...)
{
    size_t room = count <= FEW_VARIABLES    ? FEW_VARIABLES
                  : count <= MANY_VARIABLES ? MANY_VARIABLES
                                            : LIMIT_OPENMP_SHARED_VARIABLES;
    uintptr_t variables[room];
    va_list arguments;
    va_start(arguments, body);
    for (size_t i = 0; i < room; i++)
        variables[i] = i < (size_t)count ? va_arg(arguments, uintptr_t) : 0;
    va_end(arguments);
    struct team team = {.body = body, .data = variables, .variable_count = room};
    open_region(&team);
    ((void (*)(const void *, int32_t, void *, ...))body->resume)(place, 1, run_llvm_member, &team);
    close_region();
}
