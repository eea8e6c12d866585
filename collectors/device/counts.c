#include "collectors/device/counts.h"

#include "collectors/device/services.h"

uint64_t counts_publish(struct count *count, struct libprof_collector *collector)
{
    uint64_t now = counts_value(count);
    /* Two threads may publish out of order; the differences still add up. */
    uint64_t before = __atomic_exchange_n(&count->published, now, __ATOMIC_RELAXED);
    if (!__atomic_exchange_n(&count->is_in_report, true, __ATOMIC_RELAXED) || now != before)
        device_services->count(collector, count->key, now - before, count->warning);
    return now;
}

void counts_restart(struct count *count)
{
    /* Only the owner may change its part, so the other cancels it. */
    __atomic_store_n(&count->value, -__atomic_load_n(&count->owners_value, __ATOMIC_RELAXED), __ATOMIC_RELAXED);
    __atomic_store_n(&count->published, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&count->is_in_report, false, __ATOMIC_RELAXED);
}
