/* Copies between host and GPU during which the host can do nothing else. */
#include "report/advice/rules.h"

#include <string.h>

enum { LEAST_CALL_TO_COPY = 4, LEAST_WALL_PERCENT = 10 };
#include <math.h>

enum { LEAST_GPU_PERCENT = 10, MOST_OVERLAP_PERCENT = 10 };

struct copies {
    uint64_t calls, ns, bytes;
};

static bool touches(const argument_list *arguments, const char *memory)
{
    return arguments_have_text(arguments, "from", memory) || arguments_have_text(arguments, "to", memory);
}

static void add_group(struct copies *sum, const struct row_group *group)
{
    sum->calls += group->measures.completed;
    sum->ns += group->measures.total_ns;
    sum->bytes += group->measures.bytes;
}

static void judge(const struct evidence *evidence, struct finding *finding, const struct copies *copies,
                  const char *subject, const char *remedy)
{
    double percent = percent_of((double)copies->ns, evidence_gpu_time(evidence).span_ns);
    if (percent >= LEAST_GPU_PERCENT && finding_takes(finding, (double)copies->ns, evidence->wall_ns))
        finding_say(finding, remedy, "%s took %s: %s of them, at %.1f GB/s.", subject, text_duration(copies->ns).text,
                    text_count(copies->calls).text, (double)copies->bytes / (double)copies->ns);
}

static uint64_t time_of_kind(const struct profile *profile, enum capture_kind kind)
{
    uint64_t ns = 0;
    ARRAY_EACH(row, profile->rows)
        ns += row->key.kind == kind ? row->total_ns : 0;
    return ns;
}

/* PyTorch's blocking copy is an asynchronous one and a wait, so only the device's busy time can tell of it. */
static bool overlap_no_kernels(const struct evidence *evidence, const struct copies *copies)
{
    double kernel_ns = (double)time_of_kind(evidence->profile, KIND_KERNEL);
    double copy_ns = (double)time_of_kind(evidence->profile, KIND_COPY);
    struct gpu_time time = evidence_gpu_time(evidence);
    double overlap_ns = kernel_ns + copy_ns - (double)(time.span_ns - time.idle_ns);
    return percent_of(kernel_ns, time.span_ns) >= LEAST_GPU_PERCENT &&
           percent_of(fabs(overlap_ns), copies->ns) <= MOST_OVERLAP_PERCENT;
}

void rule_blocking_copies(const struct evidence *evidence, struct finding *finding)
{
    struct copies pageable = {0}, synchronous = {0}, asynchronous = {0}, blocking = {0};
    if (evidence_has_gathered(evidence, KIND_COPY))
        return;
    for (size_t index = 0; index < evidence->profile->rows.count; index++) {
        const struct profile_row *row = &evidence->profile->rows.items[index];
        if (row->key.kind != KIND_COPY)
            continue;
        ARRAY_EACH(group, row->groups) {
            const argument_list *arguments = &group->arguments;
            const struct argument *async = arguments_find(arguments, "async");
            if (!arguments_find(arguments, "from"))
                continue;
            bool is_blocking = async && async->type == ARGUMENT_FLAG && !async->number;
            if (touches(arguments, "pageable"))
                add_group(&pageable, group);
            else if (touches(arguments, "pinned"))
                add_group(is_blocking ? &synchronous : &asynchronous, group);
            else if (touches(arguments, "host") && is_blocking)
                add_group(&blocking, group);
        }
    }
    judge(evidence, finding, &pageable, "Copies from or to pageable memory",
          "Pin the host buffers (cudaMallocHost, or pin_memory in PyTorch) and copy asynchronously, so that copies are "
          "faster and overlap kernels.");
    judge(evidence, finding, &synchronous, "Synchronous copies of pinned memory",
          "Use cudaMemcpyAsync on a stream of its own, so that copies overlap kernels.");
    if (overlap_no_kernels(evidence, &asynchronous))
        judge(
            evidence, finding, &asynchronous, "Copies of pinned memory that hardly overlap any kernel",
            "Copy on a stream of its own, and wait only when the data is needed (in PyTorch, non_blocking=True inside "
            "torch.cuda.stream).");
    judge(evidence, finding, &blocking, "Blocking reads and writes",
          "Keep data on the device between kernels. Enqueue the remaining copies without blocking, on a queue of their "
          "own, so that they overlap kernels.");
}

/* A blocking copy first waits for the work before it, and so looks slow in the host's table. */
void rule_waiting_copy(const struct evidence *evidence, struct finding *finding)
{
    uint64_t kernels_ns = time_of_kind(evidence->profile, KIND_KERNEL);
    ARRAY_EACH(row, evidence->profile->rows) {
        bool is_transfer = row_has_role(row, ROLE_DEVICE_CALL) && strcmp(text_or_empty(row->category), "transfer") == 0;
        if (!is_transfer || row->is_gathered || !row->gpu_ns || row->total_ns / LEAST_CALL_TO_COPY < row->gpu_ns)
            continue;
        uint64_t rest_ns = row->total_ns - row->gpu_ns;
        if (kernels_ns >= rest_ns / 2 && percent_of((double)rest_ns, evidence->wall_ns) >= LEAST_WALL_PERCENT &&
            finding_takes(finding, (double)rest_ns, evidence->wall_ns))
            finding_say(finding,
                        "A faster copy will not help. Make the kernels faster, or do the host's own work before it "
                        "asks for their result.",
                        "%s took %s, but its copies only %s. A blocking copy first waits for the kernels before it, "
                        "and kernels ran for %s.",
                        short_name_of(row).text, text_duration(row->total_ns).text, text_duration(row->gpu_ns).text,
                        text_duration(kernels_ns).text);
    }
}
