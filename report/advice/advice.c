#include "report/advice/advice.h"

#include "report/advice/rules.h"

#include <stdarg.h>

static const struct {
    const char *name;
    void (*judge)(const struct evidence *evidence, struct finding *finding);
} rules[] = {
    {"gpu-idle", rule_gpu_idle},
    {"launch-bound", rule_launch_bound},
    {"tiny-kernels", rule_tiny_kernels},
    {"blocking-copies", rule_blocking_copies},
    {"needless-sync", rule_needless_sync},
    {"slow-first-call", rule_slow_first_call},
    {"long-tail", rule_long_tail},
    {"imbalance", rule_imbalance},
    {"waiting", rule_waiting},
    {"own-cost", rule_own_cost},
};

bool finding_takes(struct finding *finding, double stake_ns, uint64_t wall_ns)
{
    double share = percent_of(stake_ns, wall_ns);
    if (stake_ns < LEAST_STAKE_NS || share < LEAST_STAKE_PERCENT || share <= finding->share)
        return false;
    finding->share = share;
    return true;
}

void finding_say(struct finding *finding, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_decref(finding->text);
    finding->text = json_vsprintf(format, arguments);
    finding->remedy = remedy;
    va_end(arguments);
}

json_t *advice_for(const struct profile *profile)
{
    struct evidence evidence = {.profile = profile, .processes = profile_part(profile, "processes")};
    for (size_t i = 0; i < json_array_size(evidence.processes); i++)
        evidence.wall_ns += values_number(json_array_get(evidence.processes, i), "wall_ns");

    struct finding findings[COUNT_OF(rules)] = {0};
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        rules[i].judge(&evidence, &findings[i]);

    json_t *advice = json_array();
    for (size_t line = 0; line < ADVICE_MOST_LINES; line++) {
        size_t best = 0;
        for (size_t i = 1; i < COUNT_OF(rules); i++)
            best = findings[i].share > findings[best].share ? i : best;
        if (findings[best].share > 0 && findings[best].text)
            json_array_append_new(advice, json_pack("{ss sO ss}", "rule", rules[best].name, "finding",
                                                    findings[best].text, "remedy", findings[best].remedy));
        findings[best].share = 0;
    }
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        json_decref(findings[i].text);
    return advice;
}
