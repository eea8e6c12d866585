#include "collectors/cuda/busy_time.h"

#include "collectors/cuda/cuda.h"

#include <string.h>

enum { CAPACITY = 1 << 17, SETTLED_AT_ONCE = CAPACITY / 2 };

struct stretch {
    uint64_t start_ns, end_ns;
};

/* The latest stretches of work, sorted and apart. The array's free part lies between `front` and `back`, where the last
 * one was added: a buffer's records are nearly in order, so the next is seldom far away. */
static struct device {
    struct stretch *stretches;
    size_t front, back;
    uint64_t busy_ns, first_ns, last_ns;
    uint64_t settled_until_ns, longest_settled_gap_ns; /* of stretches that had to make room */
    bool has_changed;
} devices[CUDA_MAX_DEVICES];

static void move_free_part(struct device *device, uint64_t to_ns)
{
    struct stretch *stretches = device->stretches;
    while (device->front > 0 && stretches[device->front - 1].end_ns >= to_ns)
        stretches[--device->back] = stretches[--device->front];
    while (device->back < CAPACITY && stretches[device->back].end_ns < to_ns)
        stretches[device->front++] = stretches[device->back++];
}

static uint64_t longest_gap_ns(struct device *device, size_t count)
{
    uint64_t longest = device->longest_settled_gap_ns, previous = device->settled_until_ns;
    for (const struct stretch *stretch = device->stretches; stretch < device->stretches + count; stretch++) {
        if (previous && stretch->start_ns - previous > longest)
            longest = stretch->start_ns - previous;
        previous = stretch->end_ns;
    }
    return longest;
}

static void settle_oldest(struct device *device)
{
    move_free_part(device, UINT64_MAX);
    device->longest_settled_gap_ns = longest_gap_ns(device, SETTLED_AT_ONCE);
    device->settled_until_ns = device->stretches[SETTLED_AT_ONCE - 1].end_ns;
    device->front -= SETTLED_AT_ONCE;
    memmove(device->stretches, device->stretches + SETTLED_AT_ONCE, device->front * sizeof *device->stretches);
}

static void insert(struct device *device, struct stretch added)
{
    move_free_part(device, added.start_ns);
    while (device->back < CAPACITY && device->stretches[device->back].start_ns <= added.end_ns) {
        struct stretch joined = device->stretches[device->back++];
        device->busy_ns -= joined.end_ns - joined.start_ns;
        added.start_ns = joined.start_ns < added.start_ns ? joined.start_ns : added.start_ns;
        added.end_ns = joined.end_ns > added.end_ns ? joined.end_ns : added.end_ns;
    }
    device->busy_ns += added.end_ns - added.start_ns;
    device->stretches[device->front++] = added;
}

bool busy_time_add(uint32_t index, uint64_t start_ns, uint64_t end_ns)
{
    if (index >= CUDA_MAX_DEVICES)
        return false;
    struct device *device = &devices[index];
    if (!device->stretches) {
        *device = (struct device){cuda_services->allocate(CAPACITY * sizeof *device->stretches), .back = CAPACITY,
                                  .first_ns = UINT64_MAX};
        if (!device->stretches)
            return false;
    }
    if (device->front == device->back)
        settle_oldest(device);
    device->first_ns = start_ns < device->first_ns ? start_ns : device->first_ns;
    device->last_ns = end_ns > device->last_ns ? end_ns : device->last_ns;
    device->has_changed = true;
    uint64_t settled_ns = device->settled_until_ns;
    if (end_ns > settled_ns)
        insert(device, (struct stretch){start_ns > settled_ns ? start_ns : settled_ns, end_ns});
    return start_ns >= settled_ns;
}

void busy_time_publish(void)
{
    for (int index = 0; index < CUDA_MAX_DEVICES; index++) {
        struct device *device = &devices[index];
        if (!device->has_changed)
            continue;
        device->has_changed = false;
        move_free_part(device, UINT64_MAX);
        cuda_services->set_device_value(index, "busy_ns", device->busy_ns);
        cuda_services->set_device_value(index, "idle_ns", device->last_ns - device->first_ns - device->busy_ns);
        cuda_services->set_device_value(index, "longest_idle_ns", longest_gap_ns(device, device->front));
    }
}
