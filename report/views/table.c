/* The table: a section for the host, one for ranges outside the tree, one for the callers of launches, and one for each
 * GPU. */
#include "report/base/text.h"
#include "report/model/sections.h"
#include "report/views/advice_print.h"
#include "report/views/counter_columns.h"
#include "report/views/format_writers.h"
#include "report/views/notes.h"
#include "report/views/rank_lines.h"
#include "report/views/recorded_share.h"
#include "report/views/roofline_lines.h"
#include "report/views/row_details.h"
#include "report/views/sampled/screen.h"
#include "report/views/steps/step_lines.h"

#include "report/model/row_roles.h"
#include <string.h>

enum { PROCESSES_LISTED = 4, DETAIL_INDENT = 15 };

struct table {
    const struct profile *profile;
    const struct terminal *terminal;
    uint64_t wall_ns, call_cost_ns;
    bool marked_distorted, marked_incomplete, marked_approximate, marked_estimate;
    struct roofline_lines rooflines;
    /* Of the section that is being printed. */
    int calls_width;
    bool shows_errors, shows_gpu_time, shows_launch_times;
};

static struct short_text duration_if(bool is_known, uint64_t ns)
{
    return is_known ? text_duration(ns) : (struct short_text){"-"};
}

static void print_heading(const struct table *table, const struct section *section)
{
    const struct terminal *terminal = table->terminal;
    const char *device = section->device.name;
    if (section->place == PLACE_DETACHED)
        terminal_print(terminal, STYLE_BOLD, "Ranges and marks outside the tree, which may overlap");
    else
        terminal_print(terminal, STYLE_BOLD, "%s (%s)", section->place == PLACE_GPU ? "GPU" : "Host", device);
    const char *model = section->place == PLACE_GPU ? row_details_device_model(table->profile, device) : NULL;
    if (model)
        terminal_print(terminal, STYLE_PLAIN, ": %s", model);
    fputc('\n', terminal->stream);
    terminal_print(terminal, STYLE_DIM, "%8s %6s %8s %*s %8s %8s%s%s", "SELF", "SHARE", "TOTAL", table->calls_width,
                   "CALLS", "P50", "P99", table->shows_errors ? "  SELF +- TOTAL +-" : "",
                   table->shows_gpu_time ? "      GPU" : "");
    if (table->shows_launch_times)
        terminal_print(terminal, STYLE_DIM, " %8s %8s", "API", "QUEUE");
    if (section->place == PLACE_HOST) {
        counter_columns_print_derived_names(terminal, table->profile);
        notes_print_metric_names(terminal, table->profile);
    }
    terminal_print(terminal, STYLE_DIM, "    NAME");
    fputc('\n', terminal->stream);
}

static int print_totals(const struct table *table, const struct section *section, uint64_t self_ns,
                        struct short_text total, uint64_t calls)
{
    char share[32] = "-";
    if (section->time_ns)
        snprintf(share, sizeof share, "%.1f%%", 100.0 * (double)self_ns / (double)section->time_ns);
    return fprintf(table->terminal->stream, "%8s %6s %8s %*s",
                   duration_if(section->place != PLACE_DETACHED, self_ns).text, share, total.text, table->calls_width,
                   text_count(calls).text);
}

/* Prints the columns from the median on, up to the marks, for a row or a group, which has no name. */
static size_t print_columns(const struct table *table, const struct section *section, const struct profile_row *row)
{
    FILE *stream = table->terminal->stream;
    size_t used = (size_t)fprintf(stream, " %8s %8s",
                                  duration_if(sections_has_percentiles(row), profile_row_percentile(row, 50)).text,
                                  duration_if(sections_has_percentiles(row), profile_row_percentile(row, 99)).text);
    if (table->shows_errors)
        used += (size_t)fprintf(stream, " %8s %8s", duration_if(row->self_error_ns, row->self_error_ns).text,
                                duration_if(row->total_error_ns, row->total_error_ns).text);
    if (table->shows_gpu_time)
        used += (size_t)fprintf(stream, " %8s", duration_if(row->gpu_ns, row->gpu_ns).text);
    for (enum launch_time which = 0; table->shows_launch_times && row->key.name && which < LAUNCH_TIME_COUNT; which++) {
        const struct profile_row *times = profile_row_launch_time(row, which);
        used += (size_t)fprintf(stream, " %8s", duration_if(times->completed, profile_row_median(times)).text);
    }
    if (section->place == PLACE_HOST) {
        used += counter_columns_print_derived(table->terminal, table->profile, row);
        used += notes_print_counters(table->terminal, table->profile, row->counters);
    }
    return used;
}

static void print_groups(struct table *table, const struct section *section, const struct profile_row *row)
{
    const struct terminal *terminal = table->terminal;
    const struct row_group *groups[ROW_DETAILS_GROUPS];
    size_t count = row_details_longest_groups(row, groups);
    for (size_t i = 0; i < count; i++) {
        const struct profile_row *group = &groups[i]->measures;
        size_t used = (size_t)fprintf(terminal->stream, "%*s", DETAIL_INDENT, "");
        bool differs_from_row = count > 1 || group->calls != row->calls;
        if (differs_from_row) {
            used += (size_t)fprintf(terminal->stream, " %8s %*s",
                                    duration_if(group->total_ns || group->completed, group->total_ns).text,
                                    table->calls_width, text_count(group->calls).text);
            used += print_columns(table, section, group);
        }
        row_details_end_with_group(terminal, used, groups[i]);
        if (differs_from_row || !row->flops)
            roofline_lines_print(&table->rooflines, terminal, DETAIL_INDENT + 4, row, group);
    }
    if (count == 0 && row->bytes && !row->flops)
        row_details_print_bytes(terminal, DETAIL_INDENT + 2, row);
    if (row->groups.count > count)
        fprintf(terminal->stream, "%*s  and %zu more groups\n", DETAIL_INDENT, "", row->groups.count - count);
}

static void print_row(struct table *table, const struct section *section, const struct profile_row *row)
{
    bool is_distorted = profile_row_is_distorted(row), is_incomplete = row->completed + row->estimated < row->calls;
    table->marked_estimate |= profile_row_is_estimate(row);
    table->marked_distorted |= is_distorted;
    table->marked_incomplete |= is_incomplete;
    table->marked_approximate |= row->approximate > 0;
    size_t used = (size_t)print_totals(table, section, row->self_ns, text_duration(row->total_ns), row->calls);
    used += print_columns(table, section, row);
    bool is_estimate = profile_row_is_estimate(row);
    int first_mark = is_incomplete ? '+' : is_estimate ? '*' : ' ';
    int second_mark = row->approximate ? '?' : is_incomplete && is_estimate ? '*' : is_distorted ? '~' : ' ';
    used += (size_t)fprintf(table->terminal->stream, " %c%c ", first_mark, second_mark);
    terminal_end_with_name(table->terminal, used, profile_row_name(row), row->key.object);
    roofline_lines_print(&table->rooflines, table->terminal, DETAIL_INDENT + 2, row, row);
    print_groups(table, section, row);
    if (section->place == PLACE_GPU)
        row_details_print_gpu_counters(table->terminal, 2 * DETAIL_INDENT, row);
}

static void print_omitted(const struct terminal *terminal, size_t count)
{
    if (count) {
        terminal_print(terminal, STYLE_DIM, "%8s and %s more rows", "...", text_count(count).text);
        fputc('\n', terminal->stream);
    }
}

/* Of the devices that did the work; or, if none did any, the library that the calls were of. */
static const char *api_title(const struct profile *profile)
{
    const char *api = NULL, *library = device_apis_title(DEVICE_UNSTATED_API);
    ARRAY_EACH(row, profile->rows) {
        if (row_has_role(row, ROLE_DEVICE_CALL))
            library = row->key.object;
        if (!profile_kind_is_gpu(row->key.kind))
            continue;
        if (api && strcmp(api, row->key.device.api) != 0)
            return "GPU";
        api = row->key.device.api;
    }
    return api ? device_apis_title(api) : library;
}

static void print_callers(const struct table *table, const struct section *section, size_t shown)
{
    const struct terminal *terminal = table->terminal;
    const char *api = api_title(table->profile);
    struct short_text time, calls;
    snprintf(time.text, sizeof time.text, "IN %.20s", api);
    snprintf(calls.text, sizeof calls.text, "%.20s CALLS", api);
    terminal_print(terminal, STYLE_BOLD, "Callers of %s, from native stacks", api);
    fputc('\n', terminal->stream);
    terminal_print(terminal, STYLE_DIM, "%8s %9s %13s  NAME", "GPU", time.text, calls.text);
    fputc('\n', terminal->stream);
    for (size_t i = 0; i < shown; i++) {
        const struct profile_row *row = section->rows[i];
        int used = fprintf(terminal->stream, "%8s %9s %13s  ", duration_if(row->gpu_ns, row->gpu_ns).text,
                           text_duration(row->total_ns).text, text_count(row->calls).text);
        terminal_end_with_name(terminal, (size_t)used, profile_row_name(row), row->key.object);
    }
    print_omitted(terminal, section->count - shown);
    fputc('\n', terminal->stream);
}

static void print_recorded_share(const struct table *table, const struct section *section)
{
    char *note = recorded_share_note(table->profile, section);
    if (note)
        fprintf(table->terminal->stream, "%s\n", note);
    memory_free(note);
}

static void print_section(struct table *table, const struct section *section)
{
    const struct terminal *terminal = table->terminal;
    table->shows_errors = table->shows_gpu_time = table->shows_launch_times = false;
    for (size_t i = 0; i < section->count; i++) {
        table->shows_errors |= profile_row_is_estimate(section->rows[i]);
        table->shows_gpu_time |= section->rows[i]->gpu_ns > 0;
        table->shows_launch_times |= section->place == PLACE_GPU && (section->rows[i]->launch_times[LAUNCH_API] ||
                                                                     section->rows[i]->launch_times[LAUNCH_QUEUE]);
    }
    int digits = (int)strlen(text_count(section->calls).text);
    table->calls_width = digits > 6 ? digits : 6;
    size_t shown = terminal->max_rows && terminal->max_rows < section->count ? terminal->max_rows : section->count;

    if (section->place == PLACE_CALLERS) {
        print_callers(table, section, shown);
        return;
    }
    print_heading(table, section);
    for (size_t i = 0; i < shown; i++)
        print_row(table, section, section->rows[i]);
    print_omitted(terminal, section->count - shown);
    if (section->place != PLACE_DETACHED) {
        print_totals(table, section, section->time_ns, (struct short_text){""}, section->calls);
        terminal_print(terminal, STYLE_BOLD, "  total for %s", section->device.name);
        fprintf(terminal->stream, ", in %s of wall time\n", text_duration(table->wall_ns).text);
        print_recorded_share(table, section);
        row_details_print_device(terminal, table->profile, section->device.name);
    }
    fputc('\n', terminal->stream);
}

/* The samples of a script or a build are summed by program further down. */
static size_t most_processes_listed(const struct profile *profile)
{
    bool is_routine = !profile->rows.count && sampled_has_any(&profile->sampled);
    ARRAY_EACH(process, profile->processes)
        is_routine &= process->ending != ENDING_SIGNAL && !profile_process_is_unfinished(process);
    return is_routine && profile->processes.count > PROCESSES_LISTED ? 1 : PROCESSES_LISTED;
}

static void print_processes(struct table *table)
{
    size_t count = table->profile->processes.count, listed = most_processes_listed(table->profile);
    for (size_t index = 0; index < count; index++) {
        const struct profile_process *process = &table->profile->processes.items[index];
        if (index < listed)
            notes_print_process(table->terminal, process);
        uint64_t wall_ns = process->wall_ns, cost_ns = process->call_cost_ns;
        table->wall_ns = wall_ns > table->wall_ns ? wall_ns : table->wall_ns;
        table->call_cost_ns = cost_ns > table->call_cost_ns ? cost_ns : table->call_cost_ns;
    }
    if (count > listed)
        fprintf(table->terminal->stream, "and %s more processes\n", text_count(count - listed).text);
    fputc('\n', table->terminal->stream);
}

/* A device on which the program allocated memory, but ran nothing. */
static void print_unused_devices(const struct table *table, const struct sections *sections)
{
    struct map seen = {0};
    ARRAY_EACH(section, sections->list)
        map_set(&seen, TEXT_KEY(section->device.name), true);
    ARRAY_EACH(process, table->profile->processes) {
        ARRAY_EACH(figures, process->devices) {
            const char *device = text_or_empty(figures->name);
            if (map_get(&seen, TEXT_KEY(device)) ||
                !(device_figure(figures, DEVICE_PEAK_BYTES) || device_figure(figures, DEVICE_PEAK_MANAGED_BYTES)))
                continue;
            map_set(&seen, TEXT_KEY(device), true);
            terminal_print(table->terminal, STYLE_BOLD, "GPU (%s)", device);
            fputc('\n', table->terminal->stream);
            row_details_print_device(table->terminal, table->profile, device);
            fputc('\n', table->terminal->stream);
        }
    }
    map_free(&seen);
}

int format_table(const struct profile *profile, const struct terminal *terminal)
{
    struct table table = {.profile = profile, .terminal = terminal, .rooflines.roofs = roofline_find_roofs(profile)};
    struct sections sections;
    int error = sections_init(&sections, profile);
    if (error) {
        sections_free(&sections);
        return error;
    }
    print_processes(&table);
    if (profile->rows.count == 0 && !sampled_has_any(&profile->sampled))
        fputs("No call was recorded.\n\n", terminal->stream);
    step_lines_print(terminal, profile);
    ARRAY_EACH(section, sections.list) {
        if (section->count > 1 || !row_has_role(section->rows[0], ROLE_WHOLE_STEP))
            print_section(&table, section);
    }
    print_unused_devices(&table, &sections);
    screen_print_samples(terminal, profile);
    if (profile->rows.count || !sampled_has_any(&profile->sampled))
        rank_lines_print(terminal, profile, &sections);
    if (table.marked_incomplete)
        fputs("+ Some calls did not return or were not timed; P50 and P99 leave those out.\n", terminal->stream);
    if (table.marked_estimate)
        fputs("* Times are estimates from spot checks; +- gives the 95% confidence interval. Counts are exact.\n",
              terminal->stream);
    if (table.marked_approximate)
        fputs("? Timed with events, so approximate: these include some of the launch, often 10 to 30 us.\n",
              terminal->stream);
    if (table.marked_distorted)
        fprintf(terminal->stream,
                "~ Over a tenth of this self time is libprof's own cost (%s a call, more on a new path).\n",
                text_duration(table.call_cost_ns).text);
    roofline_lines_print_notes(&table.rooflines, terminal);
    notes_print(terminal, profile);
    screen_print_command(terminal, profile);
    advice_print(terminal, profile);
    sections_free(&sections);
    return 0;
}
