#include "report/io/json_tables.h"

#include "report/model/profile.h"

#define ALWAYS .is_always = true
#define IF_SET .is_always = false
#define KEYWORDS(names) .keywords = (names), .keyword_count = COUNT_OF(names)
#define RECORD(type, list) .size = sizeof(type), .remainder_offset = offsetof(type, remainder), .members = (list)

static const struct member thread_members[] = {
    {"thread", offsetof(struct process_thread, id), MEMBER_INTEGER, ALWAYS},
    {"name", offsetof(struct process_thread, name), MEMBER_TEXT, IF_SET},
    {"threads", offsetof(struct process_thread, threads), MEMBER_COUNT, ALWAYS},
    {0},
};
static const struct record record_of_thread = {RECORD(struct process_thread, thread_members)};

static const struct member open_call_members[] = {
    {"thread", offsetof(struct open_call, thread), MEMBER_INTEGER, ALWAYS},
    {"depth", offsetof(struct open_call, depth), MEMBER_COUNT_OR_NULL, ALWAYS},
    {"name", offsetof(struct open_call, name), MEMBER_TEXT, IF_SET},
    {"kind", offsetof(struct open_call, kind), MEMBER_KEYWORD, IF_SET, KEYWORDS(profile_kind_names)},
    {"min_age_ns", offsetof(struct open_call, min_age_ns), MEMBER_COUNT, ALWAYS},
    {0},
};
static const struct record record_of_open_call = {RECORD(struct open_call, open_call_members)};

static const struct member device_members[] = {
    {"device", offsetof(struct device_usage, name), MEMBER_TEXT, IF_SET},
    {"model", offsetof(struct device_usage, model), MEMBER_TEXT, IF_SET},
    {0},
};
static const struct record record_of_device = {RECORD(struct device_usage, device_members),
                                               .must_be_number = device_knows_key,
                                               .numbers_offset = offsetof(struct device_usage, values)};

static const struct member timeline_members[] = {
    {"dropped", offsetof(struct timeline_extent, dropped), MEMBER_COUNT, ALWAYS},
    {"complete_from_ns", offsetof(struct timeline_extent, complete_from_ns), MEMBER_COUNT, ALWAYS},
    {0},
};
static const struct record record_of_timeline = {RECORD(struct timeline_extent, timeline_members)};

static const struct member rates_members[] = {
    {"peak_f64_flops_per_second", offsetof(struct peak_rates, rates[PEAK_F64]), MEMBER_COUNT, IF_SET},
    {"peak_f32_flops_per_second", offsetof(struct peak_rates, rates[PEAK_F32]), MEMBER_COUNT, IF_SET},
    {"peak_f16_flops_per_second", offsetof(struct peak_rates, rates[PEAK_F16]), MEMBER_COUNT, IF_SET},
    {"peak_bytes_per_second", offsetof(struct peak_rates, rates[PEAK_BYTES]), MEMBER_COUNT, IF_SET},
    {0},
};
static const struct record record_of_rates = {RECORD(struct peak_rates, rates_members)};

static const struct member host_peaks_members[] = {
    {"processor", offsetof(struct host_peaks, processor), MEMBER_TEXT, IF_SET},
    {"vectors", offsetof(struct host_peaks, vectors), MEMBER_TEXT, IF_SET},
    {"threads", offsetof(struct host_peaks, threads), MEMBER_COUNT, IF_SET},
    {"peak_f64_flops_per_second", offsetof(struct host_peaks, rates[PEAK_F64]), MEMBER_COUNT, IF_SET},
    {"peak_f32_flops_per_second", offsetof(struct host_peaks, rates[PEAK_F32]), MEMBER_COUNT, IF_SET},
    {"peak_f16_flops_per_second", offsetof(struct host_peaks, rates[PEAK_F16]), MEMBER_COUNT, IF_SET},
    {"peak_bytes_per_second", offsetof(struct host_peaks, rates[PEAK_BYTES]), MEMBER_COUNT, IF_SET},
    {"one_thread", offsetof(struct host_peaks, one_thread), MEMBER_RECORD, IF_SET, .record = &record_of_rates},
    {0},
};
const struct record record_of_host_peaks = {RECORD(struct host_peaks, host_peaks_members)};

static const struct member process_members[] = {
    {"id", offsetof(struct profile_process, id), MEMBER_TEXT, IF_SET},
    {"run", offsetof(struct profile_process, run), MEMBER_TEXT, IF_SET},
    {"pid", offsetof(struct profile_process, pid), MEMBER_COUNT, ALWAYS},
    {"host", offsetof(struct profile_process, host), MEMBER_TEXT, IF_SET},
    {"rank", offsetof(struct profile_process, rank), MEMBER_COUNT_OR_NULL, ALWAYS},
    {"command", offsetof(struct profile_process, command), MEMBER_TEXTS, ALWAYS},
    {"start_unix_ns", offsetof(struct profile_process, start_unix_ns), MEMBER_COUNT, ALWAYS},
    {"wall_ns", offsetof(struct profile_process, wall_ns), MEMBER_COUNT, ALWAYS},
    {"ending", offsetof(struct profile_process, ending), MEMBER_KEYWORD, IF_SET, KEYWORDS(process_ending_names)},
    {"extent", offsetof(struct profile_process, extent), MEMBER_KEYWORD, IF_SET, KEYWORDS(process_extent_names)},
    {"signal", offsetof(struct profile_process, signal), MEMBER_COUNT, IF_SET},
    {"settings", offsetof(struct profile_process, settings), MEMBER_NAMED_TEXTS, ALWAYS},
    {"threads", offsetof(struct profile_process, threads), MEMBER_RECORDS, ALWAYS, .record = &record_of_thread},
    {"open_calls", offsetof(struct profile_process, open_calls), MEMBER_RECORDS, ALWAYS,
     .record = &record_of_open_call},
    {"report", offsetof(struct profile_process, report), MEMBER_TEXT, IF_SET},
    {"launcher", offsetof(struct profile_process, launcher), MEMBER_TEXT, IF_SET},
    {"job_size", offsetof(struct profile_process, job_size), MEMBER_COUNT, IF_SET},
    {"clock_error_ns", offsetof(struct profile_process, clock_error_ns), MEMBER_COUNT, IF_SET},
    {"peaks", offsetof(struct profile_process, peaks), MEMBER_RECORD, IF_SET, .record = &record_of_host_peaks},
    {"devices", offsetof(struct profile_process, devices), MEMBER_RECORDS, IF_SET, .record = &record_of_device},
    {"start_monotonic_ns", offsetof(struct profile_process, start_monotonic_ns), MEMBER_OPTIONAL_COUNT, IF_SET},
    {"timeline", offsetof(struct profile_process, timeline), MEMBER_RECORD, IF_SET, .record = &record_of_timeline},
    {"open_calls_omitted", offsetof(struct profile_process, open_calls_omitted), MEMBER_COUNT, IF_SET},
    {"call_cost_ns", offsetof(struct profile_process, call_cost_ns), MEMBER_COUNT, ALWAYS},
    {"paused_ns", offsetof(struct profile_process, paused_ns), MEMBER_OPTIONAL_COUNT, IF_SET},
    {"starting_ns", offsetof(struct profile_process, starting_ns), MEMBER_OPTIONAL_COUNT, IF_SET},
    {"communication_ns", offsetof(struct profile_process, communication_ns), MEMBER_OPTIONAL_COUNT, IF_SET},
    {"working_ns", offsetof(struct profile_process, working_ns), MEMBER_OPTIONAL_COUNT, IF_SET},
    {0},
};
const struct record record_of_process = {RECORD(struct profile_process, process_members)};

static const struct member metric_members[] = {
    {"unit", offsetof(struct profile_metric, unit), MEMBER_TEXT, IF_SET},
    {"combine", offsetof(struct profile_metric, combine), MEMBER_KEYWORD, IF_SET, KEYWORDS(metric_combine_names)},
    {"scope", offsetof(struct profile_metric, scope), MEMBER_KEYWORD, IF_SET, KEYWORDS(metric_scope_names)},
    {"estimate", offsetof(struct profile_metric, is_estimate), MEMBER_FLAG, IF_SET},
    {0},
};
const struct record record_of_metric = {RECORD(struct profile_metric, metric_members)};

static const struct member location_members[] = {
    {"path", offsetof(struct code_location, path), MEMBER_TEXT, IF_SET},
    {"identity", offsetof(struct code_location, identity), MEMBER_TEXT, IF_SET},
    {"address", offsetof(struct code_location, address), MEMBER_COUNT, ALWAYS},
    {"file", offsetof(struct code_location, file), MEMBER_TEXT, IF_SET},
    {"line", offsetof(struct code_location, line), MEMBER_COUNT, IF_SET},
    {0},
};
const struct record record_of_location = {RECORD(struct code_location, location_members)};

static const struct member pattern_members[] = {
    {"pattern", offsetof(struct profile_pattern, pattern), MEMBER_TEXT, IF_SET},
    {"wrapped", offsetof(struct profile_pattern, wrapped), MEMBER_COUNT, ALWAYS},
    {"message", offsetof(struct profile_pattern, message), MEMBER_TEXT, IF_SET},
    {0},
};
const struct record record_of_pattern = {RECORD(struct profile_pattern, pattern_members)};

static const struct member uncovered_members[] = {
    {"name", offsetof(struct uncovered, name), MEMBER_TEXT, IF_SET},
    {"object", offsetof(struct uncovered, object), MEMBER_TEXT, IF_SET},
    {"reason", offsetof(struct uncovered, reason), MEMBER_TEXT, IF_SET},
    {0},
};
const struct record record_of_uncovered = {RECORD(struct uncovered, uncovered_members)};

static const struct member collector_members[] = {
    {"name", offsetof(struct profile_collector, name), MEMBER_TEXT, IF_SET},
    {"state", offsetof(struct profile_collector, state), MEMBER_KEYWORD, IF_SET, KEYWORDS(coverage_state_names)},
    {"reason", offsetof(struct profile_collector, reason), MEMBER_TEXT, IF_SET},
    {"details", offsetof(struct profile_collector, details), MEMBER_NAMED_TEXTS, IF_SET},
    {"counts", offsetof(struct profile_collector, counts), MEMBER_NAMED_NUMBERS, IF_SET},
    {0},
};
const struct record record_of_collector = {RECORD(struct profile_collector, collector_members)};
