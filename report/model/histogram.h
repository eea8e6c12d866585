/* The durations of one row, as sorted (value, count) pairs. Values are rounded to 8 significant bits, which moves one
 * by at most 0.8% and a second time not at all: merging reports any number of times loses nothing. */
#ifndef LIBPROF_HISTOGRAM_H
#define LIBPROF_HISTOGRAM_H

#include "report/base/memory.h"

#include <stdint.h>

struct histogram_bucket {
    uint64_t value_ns;
    uint64_t count;
};

struct histogram {
    ARRAY_OF(struct histogram_bucket) buckets;
};

enum { HISTOGRAM_SIGNIFICANT_BITS = 8 };

/* Only for histogram_add(). */
void histogram_insert(struct histogram *histogram, uint64_t value_ns, uint64_t count);

/* A failed allocation drops the values, and shows in memory_failures(). It is quickest in rising order, which is a
 * report's. */
static inline void histogram_add(struct histogram *histogram, uint64_t value_ns, uint64_t count)
{
    if (count == 0)
        return;
    int excess = 64 - __builtin_clzll(value_ns | 1) - HISTOGRAM_SIGNIFICANT_BITS;
    value_ns = excess > 0 ? value_ns >> excess << excess : value_ns;
    size_t size = histogram->buckets.count;
    if (size < histogram->buckets.capacity && (!size || histogram->buckets.items[size - 1].value_ns < value_ns))
        histogram->buckets.items[histogram->buckets.count++] = (struct histogram_bucket){value_ns, count};
    else
        histogram_insert(histogram, value_ns, count);
}

/* The same for all of another's. */
void histogram_add_all(struct histogram *sum, const struct histogram *addend);

/* The least value that `percent` of the values do not exceed; 0 if there are none. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);

/* In square nanoseconds, with the values above a percentile lowered to it; 0 if there are none. */
double histogram_variance(const struct histogram *histogram, unsigned cap_percent);

#endif
