/* Feeds gpu_peaks.c made-up DEVICE records, and prints what it publishes. The arguments are the compute capability,
 * multiprocessors, kHz and kB/s of device 1, and NAME is its name. With EARLY set, its peaks are asked for before its
 * record comes. */
#include "collectors/cuda/gpu_peaks.c" /* NOLINT(bugprone-suspicious-include): it is what is tested */

#include <stdio.h>
#include <stdlib.h>

static void print_value(int device, const char *key, uint64_t value)
{
    printf("%d %s %llu\n", device, key, (unsigned long long)value);
}

const struct libprof_services *cuda_services = &(struct libprof_services){.set_device_value = print_value};

int main(int argc, char **argv)
{
    if (argc != 6)
        return 2;
    CUpti_ActivityDevice5 record = {.kind = CUPTI_ACTIVITY_KIND_DEVICE,
                                    .id = 1,
                                    .name = getenv("NAME"),
                                    .isCudaVisible = 1,
                                    .computeCapabilityMajor = strtoul(argv[1], NULL, 10),
                                    .computeCapabilityMinor = strtoul(argv[2], NULL, 10),
                                    .numMultiprocessors = strtoul(argv[3], NULL, 10),
                                    .coreClockRate = strtoul(argv[4], NULL, 10),
                                    .globalMemoryBandwidth = strtoull(argv[5], NULL, 10)};
    if (getenv("EARLY"))
        gpu_peaks_publish(1);
    gpu_peaks_note((CUpti_Activity *)&record);
    record.globalMemoryBandwidth = 1;
    record.isCudaVisible = 0;
    gpu_peaks_note((CUpti_Activity *)&record);
    record.isCudaVisible = 1;
    record.kind = CUPTI_ACTIVITY_KIND_MEMCPY;
    gpu_peaks_note((CUpti_Activity *)&record);
    record.kind = CUPTI_ACTIVITY_KIND_DEVICE;
    record.id = UINT32_MAX;
    gpu_peaks_note((CUpti_Activity *)&record);
    for (uint32_t call = 0; !getenv("EARLY") && call < 2 * (CUDA_MAX_DEVICES + 1); call++)
        gpu_peaks_publish(call / 2);
    return 0;
}
