#include "report/advice/advice.h"

#include "report/advice/rules.h"

static const struct {
    const char *name;
    void (*judge)(const struct evidence *evidence, struct finding *finding);
} rules[] = {
    {"gpu-idle", rule_gpu_idle},           {"launch-bound", rule_launch_bound},
    {"tiny-kernels", rule_tiny_kernels},   {"blocking-copies", rule_blocking_copies},
    {"waiting-copy", rule_waiting_copy},   {"needless-sync", rule_needless_sync},
    {"kernel-builds", rule_kernel_builds}, {"slow-first-call", rule_slow_first_call},
    {"long-tail", rule_long_tail},         {"imbalance", rule_imbalance},
    {"idle-threads", rule_idle_threads},   {"waiting", rule_waiting},
    {"data-loader", rule_data_loader},     {"own-cost", rule_own_cost},
};

struct advice advice_for(const struct profile *profile)
{
    struct evidence evidence = {.profile = profile};
    ARRAY_EACH(process, profile->processes)
        evidence.wall_ns += process->wall_ns;

    struct finding findings[COUNT_OF(rules)] = {0};
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        rules[i].judge(&evidence, &findings[i]);

    struct advice advice = {0};
    for (size_t line = 0; line < ADVICE_MOST_LINES; line++) {
        size_t best = 0;
        for (size_t i = 1; i < COUNT_OF(rules); i++)
            best = findings[i].share > findings[best].share ? i : best;
        if (findings[best].share > 0 && findings[best].text) {
            advice.lines[advice.count++] =
                (struct advice_line){rules[best].name, findings[best].remedy, findings[best].text};
            findings[best].text = NULL;
        }
        findings[best].share = 0;
    }
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        memory_free(findings[i].text);
    return advice;
}

void advice_free(struct advice *advice)
{
    for (size_t i = 0; i < advice->count; i++)
        memory_free(advice->lines[i].finding);
}
