#include "report/views/row_details.h"

#include "report/base/text.h"

#include <stdlib.h>
#include <string.h>

static struct short_text bytes_text(uint64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    struct short_text result;
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 999.5; unit++)
        amount /= 1000;
    int decimals = unit == 0 || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
    snprintf(result.text, sizeof result.text, "%.*f %s", decimals, amount, units[unit]);
    return result;
}

static void print_traffic(FILE *stream, uint64_t bytes, uint64_t per_second)
{
    fputs(bytes_text(bytes).text, stream);
    if (per_second)
        fprintf(stream, " at %s/s", bytes_text(per_second).text);
}

size_t row_details_longest_groups(const struct profile_row *row, const struct row_group *groups[ROW_DETAILS_GROUPS])
{
    size_t count = 0;
    ARRAY_EACH(group, row->groups) {
        size_t place = count < ROW_DETAILS_GROUPS ? count++ : count;
        for (; place > 0 && groups[place - 1]->measures.total_ns < group->measures.total_ns; place--) {
            if (place < ROW_DETAILS_GROUPS)
                groups[place] = groups[place - 1];
        }
        if (place < ROW_DETAILS_GROUPS)
            groups[place] = group;
    }
    return count;
}

/* A list is a size, such as a grid's, and is written 128x4 without the ones at its end. */
static void print_value(FILE *stream, const struct argument *argument)
{
    size_t count = argument->items.count;
    while (count > 1 && strcmp(argument->items.items[count - 1], "1") == 0)
        count--;
    for (size_t i = 0; i < count; i++)
        fprintf(stream, "%s%s", i ? "x" : "", argument->items.items[i]);
    if (count == 0)
        fputs(argument->text, stream);
}

void row_details_end_with_group(const struct terminal *terminal, size_t used, const struct row_group *group)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (stream) {
        fputc(' ', stream);
        if (group->measures.bytes) {
            fputc(' ', stream);
            print_traffic(stream, group->measures.bytes, profile_row_bytes_per_second(&group->measures));
            fputc(':', stream);
        }
        ARRAY_EACH(argument, group->arguments) {
            fprintf(stream, " %s=", argument->name);
            print_value(stream, argument);
        }
        fclose(stream);
    }
    terminal_end_with_name(terminal, used, text ? text : "", "");
    free(text);
}

void row_details_print_bytes(const struct terminal *terminal, size_t indent, const struct profile_row *row)
{
    fprintf(terminal->stream, "%*s", (int)indent, "");
    print_traffic(terminal->stream, row->bytes, profile_row_bytes_per_second(row));
    fputc('\n', terminal->stream);
}

void row_details_print_gpu_counters(const struct terminal *terminal, size_t indent, const struct profile_row *row)
{
    COUNTERS_EACH(counter, row->counters) {
        const char *unit = text_or_empty(counter->metric->unit);
        uint64_t whole = counter_whole(counter);
        struct short_text text = (!strcmp(unit, "bytes") ? bytes_text
                                  : !strcmp(unit, "ns")  ? text_duration
                                                         : text_count)(whole);
        if (counter->value_count)
            snprintf(text.text, sizeof text.text, "mean %.3g%s", counter->mean, strcmp(unit, "percent") ? "" : "%");
        int used = fprintf(terminal->stream, "%*s  ", (int)indent, text.text);
        terminal_end_with_name(terminal, (size_t)used, counter->metric->name, "");
    }
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

const char *row_details_device_model(const struct profile *profile, const char *device)
{
    const char *model = NULL;
    ARRAY_EACH(process, profile->processes) {
        const struct device_usage *usage = profile_process_find_device(process, device);
        if (!usage || !usage->model)
            continue;
        if (model && strcmp(model, usage->model) != 0)
            return "different models in different processes";
        model = usage->model;
    }
    return model;
}

void row_details_print_device(const struct terminal *terminal, const struct profile *profile, const char *device)
{
    uint64_t busy_ns = 0, idle_ns = 0, longest_ns = 0, peak = 0, managed_peak = 0;
    size_t users = 0;
    ARRAY_EACH(process, profile->processes) {
        const struct device_usage *figures = profile_process_find_device(process, device);
        if (!figures)
            continue;
        users++;
        busy_ns += device_figure(figures, DEVICE_BUSY_NS);
        idle_ns += device_figure(figures, DEVICE_IDLE_NS);
        longest_ns = larger(longest_ns, device_figure(figures, DEVICE_LONGEST_IDLE_NS));
        peak = larger(peak, device_figure(figures, DEVICE_PEAK_BYTES));
        managed_peak = larger(managed_peak, device_figure(figures, DEVICE_PEAK_MANAGED_BYTES));
    }
    FILE *stream = terminal->stream;
    if (busy_ns) {
        fprintf(stream, "Busy for %s (%.1f%%) and idle for %s between its first and last work; the longest gap was %s",
                text_duration(busy_ns).text, 100.0 * (double)busy_ns / ((double)busy_ns + (double)idle_ns),
                text_duration(idle_ns).text, text_duration(longest_ns).text);
        fputs(users > 1 ? ". Each process sees only its own work, and these are sums\n" : "\n", stream);
    }
    if (peak || managed_peak) {
        fprintf(stream, "Peak memory allocated%s: %s", users > 1 ? " by one process" : "", bytes_text(peak).text);
        if (managed_peak)
            fprintf(stream, ", and %s managed", bytes_text(managed_peak).text);
        fputc('\n', stream);
    }
}
