#include "collectors/cuda/gpu_peaks.h"

#include "collectors/cuda/state.h"

#include <string.h>

enum { F64, F32, F16, PRECISIONS };
enum { IS_NOTED = 1, IS_WANTED = 2 };

static const char *const flops_keys[PRECISIONS] = {"peak_f64_flops_per_second", "peak_f32_flops_per_second",
                                                   "peak_f16_flops_per_second"};

/* FLOPs for each cycle of one multiprocessor. Tensor cores count, without sparsity, where they keep the precision. */
static const struct {
    uint32_t major, minor;
    uint32_t flops[PRECISIONS];
} architectures[] = {
    {6, 0, {64, 128, 256}},    {6, 1, {8, 256, 256}},   {7, 0, {64, 128, 1024}}, {7, 5, {4, 128, 1024}},
    {8, 0, {128, 128, 2048}},  {8, 6, {4, 256, 1024}},  {8, 9, {4, 256, 1024}},  {9, 0, {256, 256, 4096}},
    {10, 0, {128, 256, 8192}}, {10, 3, {4, 256, 8192}}, {12, 0, {4, 256, 1024}},
};

static struct device {
    uint64_t flops_per_second[PRECISIONS], bytes_per_second;
    unsigned state;
} devices[CUDA_MAX_DEVICES];

/* Whichever step comes second publishes. */
static void take_step(uint32_t index, unsigned step)
{
    struct device *device = &devices[index];
    if (__atomic_fetch_or(&device->state, step, __ATOMIC_ACQ_REL) != ((IS_NOTED | IS_WANTED) ^ step))
        return;
    if (device->bytes_per_second)
        cuda_services->set_device_value((int)index, "peak_bytes_per_second", device->bytes_per_second);
    for (size_t precision = 0; precision < PRECISIONS; precision++) {
        if (device->flops_per_second[precision])
            cuda_services->set_device_value((int)index, flops_keys[precision], device->flops_per_second[precision]);
    }
}

/* Cards of one compute capability differ. PyTorch and cuBLAS sum 16-bit products in 32 bits by default, which a
 * GeForce's tensor cores do at half their rate. A GTX has none, and does two 16-bit operations in place of one of 32
 * bits. */
static void adjust_for_geforce(struct device *device, const CUpti_ActivityDevice5 *found)
{
    if (!found->name || !strstr(found->name, "GeForce") || found->computeCapabilityMajor < 7)
        return;
    uint64_t *flops = device->flops_per_second;
    flops[F16] = strstr(found->name, "GTX") ? 2 * flops[F32] : flops[F16] / 2;
}

void gpu_peaks_note(const CUpti_Activity *record)
{
    const CUpti_ActivityDevice5 *found = (const void *)record;
    /* A device that CUDA_VISIBLE_DEVICES hides has a record too. */
    if (found->kind != CUPTI_ACTIVITY_KIND_DEVICE || !found->isCudaVisible || found->id >= CUDA_MAX_DEVICES)
        return;
    struct device *device = &devices[found->id];
    uint64_t cycles_per_second = (uint64_t)found->numMultiprocessors * found->coreClockRate * 1000;
    device->bytes_per_second = found->globalMemoryBandwidth * 1000;
    for (size_t i = 0; i < sizeof architectures / sizeof architectures[0]; i++) {
        bool matches = architectures[i].major == found->computeCapabilityMajor &&
                       architectures[i].minor == found->computeCapabilityMinor;
        for (size_t precision = 0; matches && precision < PRECISIONS; precision++)
            device->flops_per_second[precision] = cycles_per_second * architectures[i].flops[precision];
    }
    adjust_for_geforce(device, found);
    take_step(found->id, IS_NOTED);
}

void gpu_peaks_publish(uint32_t index)
{
    if (index < CUDA_MAX_DEVICES && !(__atomic_load_n(&devices[index].state, __ATOMIC_RELAXED) & IS_WANTED))
        take_step(index, IS_WANTED);
}

void gpu_peaks_publish_again(void)
{
    for (struct device *device = devices; device < devices + CUDA_MAX_DEVICES; device++)
        __atomic_fetch_and(&device->state, ~IS_WANTED, __ATOMIC_ACQ_REL);
}
