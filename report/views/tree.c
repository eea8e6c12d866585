/* The tree: each thread's call paths, the longest first. */
#include "report/base/text.h"
#include "report/model/sections.h"
#include "report/views/format_writers.h"
#include "report/views/notes.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_INDENT = 24, LEAST_SAMPLED_ONE_IN = 1000 };

/* By node id. The roots are the children of id 0. */
struct links {
    size_t first_child, next_sibling;
};

static int compare_nodes(const void *left, const void *right)
{
    const struct profile_node *a = *(const struct profile_node *const *)left,
                              *b = *(const struct profile_node *const *)right;
    return COMPARE(a->process, b->process) ?: COMPARE(a->thread, b->thread) ?: COMPARE(b->total_ns, a->total_ns) ?: COMPARE(a, b);
}

static bool is_sampled(const struct profile *profile, const struct profile_node *node)
{
    return profile->rows.items[node->row].key.kind == KIND_SAMPLED;
}

/* Returns a new flag for each node id: whether it is worth a line. A long run has a path for nearly every sample. */
static bool *choose_nodes(const struct profile *profile, size_t *hidden)
{
    bool *is_shown = memory_alloc(profile->nodes.count + 1);
    struct map times = {0};
    ARRAY_EACH(node, profile->nodes) {
        if (profile->sampled.is_woven && !node->parent)
            map_add(&times, NUMBER_KEY(node->process, (uint64_t)node->thread), node->total_ns);
    }
    for (size_t id = profile->nodes.count; is_shown && id > 0; id--) {
        const struct profile_node *node = &profile->nodes.items[id - 1];
        is_shown[id] |=
            !is_sampled(profile, node) ||
            node->total_ns >= map_get(&times, NUMBER_KEY(node->process, (uint64_t)node->thread)) / LEAST_SAMPLED_ONE_IN;
        is_shown[node->parent] |= is_shown[id];
        *hidden += !is_shown[id];
    }
    map_free(&times);
    return is_shown;
}

static struct links *link_nodes(const struct profile *profile, size_t *hidden)
{
    size_t count = profile->nodes.count;
    const struct profile_node **sorted = memory_alloc((count + 1) * sizeof(void *));
    bool *is_shown = choose_nodes(profile, hidden);
    struct links *links = sorted && is_shown ? memory_alloc((count + 1) * sizeof *links) : NULL;
    if (links) {
        for (size_t i = 0; i < count; i++)
            sorted[i] = &profile->nodes.items[i];
        qsort(sorted, count, sizeof(void *), compare_nodes);
        for (size_t i = count; i-- > 0;) {
            size_t id = (size_t)(sorted[i] - profile->nodes.items) + 1;
            if (!is_shown[id])
                continue;
            links[id].next_sibling = links[sorted[i]->parent].first_child;
            links[sorted[i]->parent].first_child = id;
        }
    }
    memory_free(is_shown);
    memory_free(sorted);
    return links;
}

static void print_thread(const struct profile *profile, const struct terminal *terminal,
                         const struct profile_process *process, int64_t id)
{
    fputc('\n', terminal->stream);
    if (id)
        terminal_print(terminal, STYLE_BOLD, "Thread %" PRId64, id);
    else
        terminal_print(terminal, STYLE_BOLD, "%s",
                       process->pid ? "GPU work with no frame above it" : "Calls of no known thread");
    ARRAY_EACH(thread, process->threads) {
        if (thread->id != id)
            continue;
        terminal_print(terminal, STYLE_PLAIN, " (%s)", text_or_empty(thread->name));
        if (thread->threads > 1)
            fprintf(terminal->stream, ", with %s earlier threads", text_count(thread->threads - 1).text);
    }
    fputc('\n', terminal->stream);
    terminal_print(terminal, STYLE_DIM, "%8s %8s %13s", "TOTAL", "SELF", "CALLS");
    notes_print_metric_names(terminal, profile);
    terminal_print(terminal, STYLE_DIM, "  NAME");
    fputc('\n', terminal->stream);
}

/* Returns a new name with the device of GPU work or the source line of a caller; NULL if there is nothing to add. */
static char *decorated_name(const struct profile_row *row, const struct profile_node *node)
{
    if (profile_kind_is_gpu(row->key.kind))
        return memory_format("[%s] %s", row->key.device.name, profile_row_name(row));
    const char *file = node->location ? text_or_empty(node->location->file) : "";
    return *file ? memory_format("%s at %s:%" PRIu64, profile_row_name(row), basename(file), node->location->line)
                 : NULL;
}

static struct short_text calls_of(const struct profile *profile, const struct profile_node *node)
{
    struct short_text calls = {"-"};
    if (!is_sampled(profile, node))
        snprintf(calls.text, sizeof calls.text, "%s%.30s", node->is_shared_out ? "~" : "",
                 text_count(node->calls).text);
    return calls;
}

static void print_node(const struct profile *profile, const struct terminal *terminal, const struct profile_node *node,
                       size_t depth)
{
    const struct profile_row *row = &profile->rows.items[node->row];
    int used = fprintf(terminal->stream, "%8s %8s %13s", text_duration(node->total_ns).text,
                       text_duration(node->self_ns).text, calls_of(profile, node).text);
    used += (int)notes_print_counters(terminal, profile, node->counters);
    used += fprintf(terminal->stream, "  %*s", 2 * (int)(depth < DEEPEST_INDENT ? depth : DEEPEST_INDENT), "");
    if (depth > DEEPEST_INDENT)
        used += fprintf(terminal->stream, "(depth %zu) ", depth + 1);

    char note[64] = "";
    char *name = decorated_name(row, node);
    if (node->folded)
        snprintf(note, sizeof note, "callers not kept");
    else if (node->is_shared_out)
        snprintf(note, sizeof note, "estimated part of its calls");
    else if (node->is_inlined)
        snprintf(note, sizeof note, "inlined");
    else if (node->parent && profile->nodes.items[node->parent - 1].thread != node->thread)
        snprintf(note, sizeof note, "on thread %" PRId64, node->thread);
    else if (node->gpu_ns)
        snprintf(note, sizeof note, "caused %s on the GPU", text_duration(node->gpu_ns).text);
    terminal_end_with_name(terminal, (size_t)used, name ? name : profile_row_name(row), note);
    memory_free(name);
}

/* Without recursion, since a report can hold a chain of any depth. */
static void print_branch(const struct profile *profile, const struct terminal *terminal, const struct links *links,
                         size_t id)
{
    for (size_t depth = 0;;) {
        print_node(profile, terminal, &profile->nodes.items[id - 1], depth);
        if (links[id].first_child) {
            id = links[id].first_child;
            depth++;
            continue;
        }
        for (; depth > 0 && !links[id].next_sibling; depth--)
            id = profile->nodes.items[id - 1].parent;
        if (depth == 0)
            return;
        id = links[id].next_sibling;
    }
}

int format_tree(const struct profile *profile, const struct terminal *terminal)
{
    size_t hidden = 0;
    struct links *links = link_nodes(profile, &hidden);
    if (!links)
        return -ENOMEM;
    size_t root = links[0].first_child;
    for (size_t index = 0; index < profile->processes.count; index++) {
        const struct profile_process *process = &profile->processes.items[index];
        notes_print_process(terminal, process);
        for (size_t previous = 0; root && profile->nodes.items[root - 1].process == index;
             previous = root, root = links[root].next_sibling) {
            int64_t thread = profile->nodes.items[root - 1].thread;
            if (!previous || profile->nodes.items[previous - 1].thread != thread)
                print_thread(profile, terminal, process, thread);
            print_branch(profile, terminal, links, root);
        }
        fputc('\n', terminal->stream);
    }
    size_t detached = 0;
    for (size_t i = 0; i < profile->rows.count; i++)
        detached += profile->rows.items[i].detached_ns > 0;
    if (detached)
        fprintf(terminal->stream, "Ranges that do not nest, and are only in the table: %zu\n", detached);
    if (profile->sampled.is_woven)
        fprintf(terminal->stream, "Lines with no calls are estimates from samples. Times are %s.\n",
                profile->sampled.weight == WEIGHT_CPU ? "CPU time; --time wall adds waiting" : "wall time");
    if (hidden)
        fprintf(terminal->stream, "Sampled lines under 0.1%% of their thread, which only --format folded shows: %s\n",
                text_count(hidden).text);
    notes_print(terminal, profile);
    memory_free(links);
    return 0;
}
