#include "report/peaks.h"

#include "report/json_values.h"

#include <cpuid.h>
#include <stdio.h>
#include <string.h>

const char *const peak_keys[PEAK_COUNT] = {"peak_f64_flops_per_second", "peak_f32_flops_per_second",
                                           "peak_f16_flops_per_second", "peak_bytes_per_second"};

bool peaks_path(char path[PATH_MAX], const char *chosen, const char *cache, const char *home, const char *host)
{
    if (chosen)
        snprintf(path, PATH_MAX, "%s", chosen);
    else if (cache && cache[0] == '/')
        snprintf(path, PATH_MAX, "%s/libprof/peaks.%s.json", cache, host);
    else if (home && home[0] == '/')
        snprintf(path, PATH_MAX, "%s/.cache/libprof/peaks.%s.json", home, host);
    else
        return false;
    return true;
}

void peaks_name_processor(char name[PEAKS_PROCESSOR_SIZE])
{
    const unsigned first_name_leaf = 0x80000002;
    unsigned words[3][4] = {{0}};
    for (unsigned i = 0; i < 3; i++)
        __get_cpuid(first_name_leaf + i, &words[i][0], &words[i][1], &words[i][2], &words[i][3]);
    const char *text = (const char *)words;
    size_t length = strnlen(text, sizeof words);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    for (; length > 0 && text[0] == ' '; length--)
        text++;
    snprintf(name, PEAKS_PROCESSOR_SIZE, "%.*s", (int)length, text);
}

static bool has_figures(const json_t *object)
{
    return values_number(object, peak_keys[PEAK_F64]) && values_number(object, peak_keys[PEAK_F32]) &&
           values_number(object, peak_keys[PEAK_BYTES]);
}

bool peaks_are_whole(const json_t *peaks)
{
    return values_number(peaks, "threads") && has_figures(peaks) && has_figures(json_object_get(peaks, "one_thread"));
}
