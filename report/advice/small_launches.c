/* Kernels that are too short for what it costs to launch them. */
#include "report/advice/rules.h"

enum { LEAST_GPU_PERCENT = 10 };
enum { LEAST_LAUNCHES = 100, EMPTY_QUEUE_NS = 50000, LEAST_IDLE_PERCENT = 30 };
enum { LEAST_TINY_KERNELS = 1000, TINY_NS = 10000 };

static uint64_t median_of(const struct profile_row *row, enum launch_time which)
{
    return profile_row_median(profile_row_launch_time(row, which));
}

/* From the median, since a kernel's first launch also loads it. */
static double launch_ns(const struct profile_row *row, uint64_t kernels)
{
    uint64_t launches = profile_row_launch_time(row, LAUNCH_API)->completed;
    return (double)median_of(row, LAUNCH_API) * (double)(launches < kernels ? launches : kernels);
}

static bool waits_for_its_launch(const struct profile_row *row)
{
    return row->key.kind == KIND_KERNEL && row->histogram.buckets.count &&
           profile_row_launch_time(row, LAUNCH_QUEUE)->completed && median_of(row, LAUNCH_QUEUE) < EMPTY_QUEUE_NS &&
           median_of(row, LAUNCH_API) > profile_row_percentile(row, 50);
}

static const char *remedy_for_launches(const struct profile_row *kernel)
{
    const struct device_api *api = device_apis_find(kernel->key.device.api);
    return api && api->against_launches ? api->against_launches
                                        : "Launch fewer and larger kernels, and queue many before each wait.";
}

void rule_launch_bound(const struct evidence *evidence, struct finding *finding)
{
    const struct profile_row *worst = NULL;
    uint64_t launches = 0;
    double stake_ns = 0;
    for (size_t index = 0; index < evidence->profile->rows.count; index++) {
        const struct profile_row *row = &evidence->profile->rows.items[index];
        if (!waits_for_its_launch(row))
            continue;
        launches += profile_row_launch_time(row, LAUNCH_API)->completed;
        stake_ns += launch_ns(row, row->calls);
        worst = !worst || launch_ns(row, row->calls) > launch_ns(worst, worst->calls) ? row : worst;
    }
    struct gpu_time gpu = evidence_gpu_time(evidence);
    double idle_percent = percent_of((double)gpu.idle_ns, gpu.span_ns);
    if (worst && launches >= LEAST_LAUNCHES && idle_percent >= LEAST_IDLE_PERCENT &&
        percent_of(stake_ns, gpu.span_ns) >= LEAST_GPU_PERCENT && !evidence_has_gathered(evidence, KIND_KERNEL) &&
        finding_takes(finding, stake_ns, evidence->wall_ns))
        finding_say(finding, remedy_for_launches(worst),
                    "Between its first and last work the GPU waits for launches, and is idle %.0f%% of the time: %s of "
                    "them, about %s in all, are of "
                    "kernels that run for less time than their launch. %s takes %s to launch and %s to run.",
                    idle_percent, text_count(launches).text, text_duration(text_whole(stake_ns)).text,
                    short_name_of(worst).text, text_duration(median_of(worst, LAUNCH_API)).text,
                    text_duration(profile_row_percentile(worst, 50)).text);
}

void rule_tiny_kernels(const struct evidence *evidence, struct finding *finding)
{
    const struct profile_row *commonest = NULL;
    uint64_t kernels = 0, tiny = 0, most = 0;
    double stake_ns = 0;
    for (size_t index = 0; index < evidence->profile->rows.count; index++) {
        const struct profile_row *row = &evidence->profile->rows.items[index];
        if (row->key.kind != KIND_KERNEL)
            continue;
        uint64_t count = 0;
        for (size_t i = 0; i < row->histogram.buckets.count && row->histogram.buckets.items[i].value_ns < TINY_NS;
             i++) {
            count += row->histogram.buckets.items[i].count;
            stake_ns +=
                (double)row->histogram.buckets.items[i].count * (double)row->histogram.buckets.items[i].value_ns;
        }
        stake_ns += launch_ns(row, count);
        kernels += row->calls;
        tiny += count;
        commonest = count > most ? row : commonest;
        most = count > most ? count : most;
    }
    if (commonest && tiny >= LEAST_TINY_KERNELS && tiny >= kernels / 2 &&
        percent_of(stake_ns, evidence_gpu_time(evidence).span_ns) >= LEAST_GPU_PERCENT &&
        !evidence_has_gathered(evidence, KIND_KERNEL) && finding_takes(finding, stake_ns, evidence->wall_ns))
        finding_say(
            finding, "Fuse them, by hand or with a compiler such as torch.compile, or give each a larger batch.",
            "Tiny kernels and their launches took about %s: %s of %s kernels ran for under %s; %s of those are %s.",
            text_duration(text_whole(stake_ns)).text, text_count(tiny).text, text_count(kernels).text,
            text_duration(TINY_NS).text, text_count(most).text, short_name_of(commonest).text);
}
