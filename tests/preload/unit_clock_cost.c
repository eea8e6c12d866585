#include "preload/frames/clock_cost.h"
#include "tests/support/unit.h"

enum { READINGS = 10000, BETWEEN_READINGS = 1237, INTERRUPT = 100000 };

/* The mean of the estimates, for a clock that advances by `step`. Every hundredth reading is interrupted. */
static uint64_t estimate(uint64_t true_cost, uint64_t step)
{
    struct clock_cost cost = {0};
    uint64_t sum = 0;
    for (uint64_t i = 1, now = 0; i <= READINGS; i++, now += BETWEEN_READINGS) {
        uint64_t later = now + true_cost + (i % 100 ? 0 : INTERRUPT);
        clock_cost_add(&cost, (later / step - now / step) * step);
        sum += clock_cost_ticks(&cost);
    }
    return sum / READINGS;
}

static void interrupts_hardly_count(void **state)
{
    (void)state;
    assert_in_range(estimate(40, 1), 39, 42);
}

static void clock_that_steps_more_seldom_than_it_is_read_has_its_true_cost(void **state)
{
    (void)state;
    assert_in_range(estimate(128, 640), 120, 140);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(interrupts_hardly_count),
        cmocka_unit_test(clock_that_steps_more_seldom_than_it_is_read_has_its_true_cost)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
