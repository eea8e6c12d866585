#include "report/model/device.h"

#include "report/base/text.h"

#include <string.h>

enum { MOST_INDEX_DIGITS = 9 };

static const char *const figure_keys[DEVICE_FIGURE_COUNT] = {"busy_ns", "idle_ns", "longest_idle_ns", "peak_bytes",
                                                             "peak_managed_bytes"};

char *device_name(struct device_id device)
{
    if (device.index == DEVICE_NO_INDEX)
        return memory_copy_text(device.api);
    return memory_format("%s%d", device.api, device.index);
}

/* Leading zeros stay with the API, so that device_name() gives the same name back. */
char *device_parse(struct device_id *device, const char *name)
{
    size_t length = strlen(name), start = length;
    while (start > 0 && length - start < MOST_INDEX_DIGITS && name[start - 1] >= '0' && name[start - 1] <= '9')
        start--;
    while (start + 1 < length && name[start] == '0')
        start++;
    char *api = memory_copy_prefix(name, start);
    *device = (struct device_id){.api = api, .index = start == length ? DEVICE_NO_INDEX : 0};
    for (size_t i = start; i < length; i++)
        device->index = device->index * 10 + (name[i] - '0');
    return api;
}

bool device_knows_key(const char *key)
{
    return text_find(figure_keys, DEVICE_FIGURE_COUNT, key) < DEVICE_FIGURE_COUNT ||
           text_find(peak_keys, PEAK_COUNT, key) < PEAK_COUNT;
}

uint64_t device_figure(const struct device_usage *device, enum device_figure figure)
{
    return named_numbers_get(&device->values, figure_keys[figure]);
}

uint64_t device_peak(const struct device_usage *device, enum peak peak)
{
    return named_numbers_get(&device->values, peak_keys[peak]);
}

bool device_computes(const struct device_usage *device)
{
    return named_numbers_find(&device->values, figure_keys[DEVICE_BUSY_NS]) ||
           named_numbers_find(&device->values, peak_keys[PEAK_BYTES]);
}

void device_usage_free(struct device_usage *device)
{
    memory_free(device->name);
    memory_free(device->model);
    named_numbers_free(&device->values);
    named_texts_free(&device->remainder);
}
