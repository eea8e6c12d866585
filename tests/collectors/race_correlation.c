/* Under ThreadSanitizer: one thread makes calls while another looks up their records. */
#include "collectors/device/correlation.h"
#include "tests/support/unit.h"

#include <pthread.h>
#include <stdlib.h>

/* ROOM is how many calls the table holds. An id that much older than the newest is the next to be replaced. */
enum { READERS = 1, ROOM = 4 * 65521, CALLS = ROOM + ROOM / 8, CAUSES = 1 << 20 };

static void *allocate(size_t size)
{
    return calloc(1, size);
}

static const struct libprof_services services = {.allocate = allocate};

static struct correlation *table;
static uint32_t newest_id, mixed_up, first_records[CALLS + 1];

static void look_up(uint32_t id)
{
    struct correlated_call call;
    if (!correlation_find(table, id, &call))
        return;
    bool has_own_times = call.start_ticks == 2ULL * id && (!call.end_ticks || call.end_ticks == 2ULL * id + 1);
    if (call.cause != id % CAUSES || !has_own_times)
        __atomic_fetch_add(&mixed_up, 1, __ATOMIC_RELAXED);
    if (call.flags & CORRELATION_AWAITS_RECORD)
        __atomic_fetch_add(&first_records[id], 1, __ATOMIC_RELAXED);
}

/* `newest_id` is relaxed, so that it gives the sanitizer no order that the table itself lacks. */
static void *read_records(void *unused)
{
    for (uint32_t id = 0; id < CALLS;) {
        id = __atomic_load_n(&newest_id, __ATOMIC_RELAXED);
        look_up(id);
        if (id > ROOM)
            look_up(id - ROOM);
    }
    return unused;
}

static void record_finds_its_own_call_or_none_and_only_one_is_the_first(void **state)
{
    (void)state;
    pthread_t readers[READERS];
    assert_non_null(table = correlation_new(&services));
    for (int i = 0; i < READERS; i++)
        assert_int_equal(pthread_create(&readers[i], NULL, read_records, NULL), 0);
    for (uint32_t id = 1; id <= CALLS; id++) {
        __atomic_store_n(&newest_id, id, __ATOMIC_RELAXED);
        correlation_begin(table, id, id % CAUSES, CORRELATION_AWAITS_RECORD, 2ULL * id);
        correlation_end(table, id, 2ULL * id + 1);
    }
    for (int i = 0; i < READERS; i++)
        assert_int_equal(pthread_join(readers[i], NULL), 0);

    for (uint32_t id = 1; id <= CALLS; id++) {
        look_up(id);
        assert_in_range(first_records[id], id > CALLS - ROOM ? 1 : 0, 1);
    }
    assert_int_equal(mixed_up, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(record_finds_its_own_call_or_none_and_only_one_is_the_first)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
