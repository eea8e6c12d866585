#include "cpu.h"

#include <stddef.h>
#include <stdio.h>
#include <sys/auxv.h>

enum { OBSERVED_STEPS = 8, NS_PER_SECOND = 1000000000, ARM = 0x41, NVIDIA = 0x4E, FUJITSU = 0x46, AMPERE = 0xC0 };

bool cpu_keeps_scalable_vectors;

unsigned cpu_counter_resolution_ns(void)
{
    uint64_t frequency, least = UINT32_MAX, before = cpu_counter();
    __asm__("mrs %0, cntfrq_el0" : "=r"(frequency));
    for (unsigned steps = 0; steps < OBSERVED_STEPS;) {
        uint64_t now = cpu_counter(), step = (now - before) >> CPU_TICK_BITS;
        least = step && step < least ? step : least;
        steps += step != 0;
        before = now;
    }
    return frequency ? (unsigned)((least * NS_PER_SECOND + frequency - 1) / frequency) : 0;
}

/* The processor gives only numbers. */
void cpu_name(char name[CPU_NAME_SIZE])
{
    static const struct {
        unsigned maker, part;
        const char *name;
    } models[] = {
        {ARM, 0xD07, "Arm Cortex-A57"},    {ARM, 0xD08, "Arm Cortex-A72"},  {ARM, 0xD0B, "Arm Cortex-A76"},
        {ARM, 0xD0C, "Arm Neoverse N1"},   {ARM, 0xD40, "Arm Neoverse V1"}, {ARM, 0xD42, "Arm Cortex-A78AE"},
        {ARM, 0xD49, "Arm Neoverse N2"},   {ARM, 0xD4F, "Arm Neoverse V2"}, {NVIDIA, 0x004, "NVIDIA Carmel"},
        {FUJITSU, 0x001, "Fujitsu A64FX"}, {AMPERE, 0xAC3, "AmpereOne"},
    };
    uint64_t identity = 0;
    if (getauxval(AT_HWCAP) & HWCAP_CPUID)
        __asm__ volatile("mrs %0, midr_el1" : "=r"(identity));
    unsigned maker = identity >> 24 & 0xFF, part = identity >> 4 & 0xFFF;
    snprintf(name, CPU_NAME_SIZE, "aarch64 implementer 0x%02x part 0x%03x", maker, part);
    for (size_t i = 0; i < sizeof models / sizeof *models; i++) {
        if (models[i].maker == maker && models[i].part == part)
            snprintf(name, CPU_NAME_SIZE, "%s", models[i].name);
    }
}
