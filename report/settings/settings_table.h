/* The one table of settings. The parser, the flags, `--help` and the manual's check all read it. */
#ifndef LIBPROF_SETTINGS_TABLE_H
#define LIBPROF_SETTINGS_TABLE_H

#define SETTINGS_PREFIX "LIBPROF_"

/* Switches for libprof's own tests, which are no settings. The first sends every call through the gate's C code. The
 * second is a number: under a budget, each function then leaves about that many calls untimed after each timed one,
 * from its first call on. The third is the nanoseconds between samples, which perf then takes from each thread's start.
 */
#define TEST_NO_QUICK_GATE_VARIABLE SETTINGS_PREFIX "TEST_NO_QUICK_GATE"
#define TEST_BUDGET_PERIOD_VARIABLE SETTINGS_PREFIX "TEST_BUDGET_PERIOD"
#define TEST_SAMPLE_PERIOD_VARIABLE SETTINGS_PREFIX "TEST_SAMPLE_PERIOD"

enum setting_id {
    SETTING_OUTPUT,
    SETTING_FUNCTIONS,
    SETTING_FUNCTIONS_FILE,
    SETTING_PRESETS,
    SETTING_BUDGET,
    SETTING_STEP,
    SETTING_SKIP_CALLS,
    SETTING_ONLY_IN,
    SETTING_PROFILER_API,
    SETTING_DELAY,
    SETTING_DURATION,
    SETTING_COLLECTORS,
    SETTING_PAPI_EVENTS,
    SETTING_PAPI_LIBRARY,
    SETTING_COUNTER_SCOPE,
    SETTING_PEAKS,
    SETTING_GPU_METRICS,
    SETTING_STACKS,
    SETTING_TIMELINE,
    SETTING_CUPTI_LIBRARY,
    SETTING_CUPTI_API_RECORDS,
    SETTING_CLOCK,
    SETTING_CAPTURE_DIR,
    SETTING_DEBUG,
    SETTING_QUIET,
    SETTING_COUNT,
};

enum setting_type {
    SETTING_IS_PATH,
    SETTING_IS_LIST,
    SETTING_IS_KEYWORD,
    SETTING_IS_SWITCH,
    SETTING_IS_SIZE,
    SETTING_IS_COUNT,
    SETTING_IS_TIME,
    SETTING_IS_SHARE,
};

struct setting {
    const char *variable;
    const char *flag; /* of `libprof run` */
    char short_flag;  /* or zero */
    enum setting_type type;
    const char *placeholder;     /* in the help; NULL for a switch */
    const char *const *keywords; /* the values or items allowed; NULL if any are */
    const char *help;
};

extern const struct setting settings_table[SETTING_COUNT];

#endif
