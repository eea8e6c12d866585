#include "preload/hooks/openmp/tasks.h"

#include "preload/frames/loans.h"
#include "preload/marks/ranges.h"
#include "preload/process/process.h"

/* A worker that runs it as the region ends is no longer in the region's body. */
__attribute__((noinline)) static uintptr_t run(uintptr_t first, uintptr_t second, size_t number)
{
    const struct body *body = bodies_of_tasks[number];
    uintptr_t (*function)(uintptr_t, uintptr_t) = (void *)body->function;
    if (process.finished)
        return function(first, second);
    this_thread.callbacks++;
    bool has_borrowed = loans_begin_work_for_team();
    ranges_push_site(bodies_domain, body->work);
    uintptr_t result = function(first, second);
    ranges_pop(bodies_domain);
    if (has_borrowed)
        loans_end_work_for_team();
    this_thread.callbacks--;
    return result;
}

/* Numbers in octal. */
#define FOR_8(X, start) X(start##0) X(start##1) X(start##2) X(start##3) X(start##4) X(start##5) X(start##6) X(start##7)
#define FOR_32(X, a, b, c, d) FOR_8(X, a) FOR_8(X, b) FOR_8(X, c) FOR_8(X, d)
#define FOR_64(X, start) \
    FOR_32(X, start##0, start##1, start##2, start##3) FOR_32(X, start##4, start##5, start##6, start##7)
#define FOR_EACH_NUMBER(X) FOR_64(X, 00) FOR_64(X, 01) FOR_64(X, 02) FOR_64(X, 03)
_Static_assert(LIMIT_OPENMP_TASK_BODIES == 0400, "each has a runner");

#define DEFINE_RUNNER(number) \
    static uintptr_t run_##number(uintptr_t first, uintptr_t second) \
    { \
        return run(first, second, number); \
    }
#define CHOOSE_RUNNER(number) \
    case number: \
        return (uintptr_t)run_##number;

FOR_EACH_NUMBER(DEFINE_RUNNER)

/* No table, which each process would have to relocate as it starts. */
uintptr_t tasks_runner_of(const struct body *body)
{
    switch (body->task_number) {
        FOR_EACH_NUMBER(CHOOSE_RUNNER)
    default:
        return body->function;
    }
}
