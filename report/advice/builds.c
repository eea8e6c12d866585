/* Kernels that are compiled as the program runs. */
#include "report/advice/rules.h"

#include <string.h>

enum { LEAST_WALL_PERCENT = 20, LEAST_BUILD_NS = 200000000 };

void rule_kernel_builds(const struct evidence *evidence, struct finding *finding)
{
    uint64_t calls = 0, ns = 0;
    ARRAY_EACH(row, evidence->profile->rows) {
        if (!row_has_role(row, ROLE_DEVICE_CALL) || strcmp(text_or_empty(row->category), "build") != 0)
            continue;
        calls += row->calls;
        ns += row->total_ns;
    }
    if (ns >= LEAST_BUILD_NS && percent_of((double)ns, evidence->wall_ns) >= LEAST_WALL_PERCENT &&
        finding_takes(finding, (double)ns, evidence->wall_ns))
        finding_say(finding,
                    "Build each program once and keep it. Between runs, save its binary and load that, or turn on the "
                    "driver's cache.",
                    "Compiling kernels took %s, in %s %s.", text_duration(ns).text, text_count(calls).text,
                    calls == 1 ? "call" : "calls");
}
