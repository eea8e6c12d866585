/* Copies between host and GPU during which the host can do nothing else. */
#include "report/advice/rules.h"

enum { LEAST_GPU_PERCENT = 10 };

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

void rule_blocking_copies(const struct evidence *evidence, struct finding *finding)
{
    struct copies pageable = {0}, synchronous = {0}, blocking = {0};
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
            else if (touches(arguments, "pinned") && is_blocking)
                add_group(&synchronous, group);
            else if (touches(arguments, "host") && is_blocking)
                add_group(&blocking, group);
        }
    }
    judge(evidence, finding, &pageable, "Copies from or to pageable memory",
          "Pin the host buffers (cudaMallocHost, or pin_memory in PyTorch) and copy asynchronously, so that copies are "
          "faster and overlap kernels.");
    judge(evidence, finding, &synchronous, "Synchronous copies of pinned memory",
          "Use cudaMemcpyAsync on a stream of its own (non_blocking in PyTorch), so that copies overlap kernels.");
    judge(evidence, finding, &blocking, "Blocking reads and writes",
          "Keep data on the device between kernels. Enqueue the remaining copies without blocking, on a queue of their "
          "own, so that they overlap kernels.");
}
