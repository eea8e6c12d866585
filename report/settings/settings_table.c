#include "report/settings/settings_table.h"

#include "report/settings/collector_list.h"
#include "report/settings/debug_topics.h"
#include "report/settings/presets/presets.h"

#include <stddef.h>

#define PREFIX SETTINGS_PREFIX

#define COLLECTOR_NAME(id, name, ...) name,
static const char *const collector_names[] = {FOR_EACH_COLLECTOR(COLLECTOR_NAME) NULL};
#define COLLECTOR_IN_HELP(id, name, ...) name ", "
#define TOPIC_NAME(id, name) name,
static const char *const debug_names[] = {FOR_EACH_DEBUG_TOPIC(TOPIC_NAME) "all", NULL};
#define TOPIC_IN_HELP(id, name) name ", "
#define PRESET_NAME(name, ...) #name,
static const char *const preset_names[] = {FOR_EACH_PRESET(PRESET_NAME) PRESET_TORCH_SHAPES, PRESETS_AUTO, NULL};
static const char *const scope_names[] = {"thread", "process", NULL};
static const char *const clock_names[] = {"auto", "monotonic", NULL};
/* Off and on alternate. */
static const char *const switch_words[] = {"0", "1", "off", "on", "no", "yes", "false", "true", NULL};

const struct setting settings_table[SETTING_COUNT] = {
    [SETTING_OUTPUT] = {PREFIX "OUTPUT", "output", 'o', SETTING_IS_PATH, "PATH", NULL,
                        "where the report goes: %p pid, %h host, %r rank, %q{VAR} (libprof.%p.json)"},
    [SETTING_FUNCTIONS] = {PREFIX "FUNCTIONS", "functions", 'f', SETTING_IS_LIST, "GLOBS", NULL,
                           "functions to wrap: glob, glob@objectglob, glob@file.py, !glob; glob{n=int(arg1)} groups "
                           "calls by an argument"},
    [SETTING_FUNCTIONS_FILE] = {PREFIX "FUNCTIONS_FILE", "functions-file", 0, SETTING_IS_PATH, "FILE", NULL,
                                "the same from a file, one a line, with # comments"},
    [SETTING_PRESETS] =
        {PREFIX "PRESETS", "presets", 'p', SETTING_IS_LIST, "LIST", preset_names,
         "known functions, with arguments: blas, cublas, nccl, torch, torch-shapes, tvm, mpi, gloo, openmp, "
         "io, alloc, or auto"},
    [SETTING_BUDGET] =
        {PREFIX "BUDGET", "budget", 0, SETTING_IS_SHARE, "PERCENT", NULL,
         "spend about this much on timing, such as 10%: small, hot functions are counted, and seldom timed"},
    [SETTING_STEP] = {PREFIX "STEP", "step", 0, SETTING_IS_LIST, "GLOBS", NULL,
                      "a function or range that runs once in each step of a loop: report the time per step"},
    [SETTING_SKIP_CALLS] = {PREFIX "SKIP_CALLS", "skip-calls", 0, SETTING_IS_COUNT, "N", NULL,
                            "report the first N calls of each row apart, as its warm-up; with --step, skip N steps"},
    [SETTING_ONLY_IN] = {PREFIX "ONLY_IN", "only-in", 0, SETTING_IS_LIST, "GLOBS", NULL,
                         "record only while one of these ranges or functions is running"},
    [SETTING_PROFILER_API] = {PREFIX "CUDA_PROFILER_API", "cuda-profiler-api", 0, SETTING_IS_SWITCH, NULL, switch_words,
                              "record only between cudaProfilerStart and cudaProfilerStop"},
    [SETTING_DELAY] = {PREFIX "DELAY", "delay", 0, SETTING_IS_TIME, "TIME", NULL,
                       "record nothing for this long from the start, such as 30s"},
    [SETTING_DURATION] = {PREFIX "DURATION", "duration", 0, SETTING_IS_TIME, "TIME", NULL,
                          "record only for this long after the delay, such as 500ms"},
    [SETTING_COLLECTORS] = {PREFIX "COLLECTORS", "collectors", 0, SETTING_IS_LIST, "LIST", collector_names,
                            FOR_EACH_COLLECTOR(
                                COLLECTOR_IN_HELP) "PLUGIN.so; +papi adds to the default ones, -cuda removes"},
    [SETTING_PAPI_EVENTS] = {PREFIX "PAPI_EVENTS", "papi-events", 0, SETTING_IS_LIST, "LIST", NULL,
                             "CPU counters, such as perf::PAGE-FAULTS or PAPI_TOT_INS"},
    [SETTING_PAPI_LIBRARY] = {PREFIX "PAPI_LIBRARY", "papi-library", 0, SETTING_IS_PATH, "FILE", NULL,
                              "the libpapi to load (the one that the loader finds)"},
    [SETTING_COUNTER_SCOPE] = {PREFIX "COUNTER_SCOPE", "counter-scope", 0, SETTING_IS_KEYWORD, "NAME", scope_names,
                               "thread, or process to count a call's worker threads too (thread)"},
    [SETTING_PEAKS] = {PREFIX "PEAKS", "peaks", 0, SETTING_IS_PATH, "FILE", NULL,
                       "the peaks that libprof calibrate measured (~/.cache/libprof/peaks.HOST.json)"},
    [SETTING_GPU_METRICS] = {PREFIX "GPU_METRICS", "gpu-metrics", 0, SETTING_IS_LIST, "LIST", NULL,
                             "GPU counters, such as dram__bytes_read.sum"},
    [SETTING_STACKS] = {PREFIX "STACKS", "stacks", 0, SETTING_IS_SWITCH, NULL, switch_words,
                        "record the call stack of each GPU launch"},
    [SETTING_TIMELINE] = {PREFIX "TIMELINE", "timeline", 0, SETTING_IS_SIZE, "SIZE", NULL,
                          "keep the latest events, up to this size for each process, such as 16M"},
    [SETTING_CUPTI_LIBRARY] = {PREFIX "CUPTI_LIBRARY", "cupti-library", 0, SETTING_IS_PATH, "FILE", NULL,
                               "the libcupti to load (the program's own, else the toolkit's)"},
    [SETTING_CUPTI_API_RECORDS] = {PREFIX "CUPTI_API_RECORDS", "cupti-api-records", 0, SETTING_IS_SWITCH, NULL,
                                   switch_words, "have CUPTI record launch calls too, if kernels match no launch"},
    [SETTING_CLOCK] = {PREFIX "CLOCK", "clock", 0, SETTING_IS_KEYWORD, "NAME", clock_names,
                       "auto (the processor's counter if it is steady) or monotonic"},
    [SETTING_CAPTURE_DIR] = {PREFIX "CAPTURE_DIR", "capture-dir", 0, SETTING_IS_PATH, "FOLDER", NULL,
                             "where the live capture is kept (a private folder under /tmp)"},
    [SETTING_DEBUG] = {PREFIX "DEBUG", "debug", 0, SETTING_IS_LIST, "LIST", debug_names,
                       "say on stderr what libprof decides, and why: " FOR_EACH_DEBUG_TOPIC(TOPIC_IN_HELP) "all"},
    [SETTING_QUIET] = {PREFIX "QUIET", "quiet", 'q', SETTING_IS_SWITCH, NULL, switch_words, "print nothing"},
};
