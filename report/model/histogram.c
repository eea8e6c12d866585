#include "report/model/histogram.h"

#include "report/base/array.h"

#include <string.h>

void histogram_insert(struct histogram *histogram, uint64_t value_ns, uint64_t count)
{
    size_t low = 0, size = histogram->buckets.count;
    for (size_t high = size; low < high;) {
        size_t middle = (low + high) / 2;
        if (histogram->buckets.items[middle].value_ns < value_ns)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < size && histogram->buckets.items[low].value_ns == value_ns) {
        histogram->buckets.items[low].count += count;
    } else if (ARRAY_APPEND(&histogram->buckets)) {
        struct histogram_bucket *place = &histogram->buckets.items[low];
        memmove(place + 1, place, (size - low) * sizeof *place);
        *place = (struct histogram_bucket){value_ns, count};
    }
}

void histogram_add_all(struct histogram *sum, const struct histogram *addend)
{
    size_t place = 0;
    ARRAY_EACH(bucket, addend->buckets) {
        while (place < sum->buckets.count && sum->buckets.items[place].value_ns < bucket->value_ns)
            place++;
        if (place < sum->buckets.count && sum->buckets.items[place].value_ns == bucket->value_ns)
            sum->buckets.items[place].count += bucket->count;
        else
            histogram_add(sum, bucket->value_ns, bucket->count);
    }
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent)
{
    unsigned __int128 total = 0, seen = 0;
    for (size_t i = 0; i < histogram->buckets.count; i++)
        total += histogram->buckets.items[i].count;
    for (size_t i = 0; i < histogram->buckets.count; i++) {
        seen += histogram->buckets.items[i].count;
        if (seen * 100 >= total * percent)
            return histogram->buckets.items[i].value_ns;
    }
    return 0;
}

double histogram_variance(const struct histogram *histogram, unsigned cap_percent)
{
    uint64_t cap = histogram_percentile(histogram, cap_percent);
    double count = 0, sum = 0, squares = 0;
    for (size_t i = 0; i < histogram->buckets.count; i++) {
        const struct histogram_bucket *bucket = &histogram->buckets.items[i];
        double below_cap = bucket->value_ns < cap ? (double)(cap - bucket->value_ns) : 0;
        count += (double)bucket->count;
        sum += (double)bucket->count * below_cap;
        squares += (double)bucket->count * below_cap * below_cap;
    }
    return count > 0 ? squares / count - sum * sum / (count * count) : 0;
}
