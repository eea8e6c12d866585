#include "report/views/formats.h"

#include "report/io/format_json.h"
#include "report/views/format_writers.h"

static int format_json(const struct profile *profile, const struct terminal *terminal)
{
    return report_write_json(profile, fileno(terminal->stream));
}

const struct format formats[] = {
    {"table", "a row for each function (the default)", format_table,
     FORMAT_READS_PIECES | FORMAT_FOLDS_IMPORTS | FORMAT_SHOWS_ROWS | FORMAT_SHOWS_WARNINGS, NULL},
    {"tree", "the call paths of each thread", format_tree,
     FORMAT_WEAVES_SAMPLES | FORMAT_SHOWS_PATH_COUNTERS | FORMAT_SHOWS_PATHS | FORMAT_SHOWS_THREADS |
         FORMAT_SHOWS_WARNINGS,
     NULL},
    {"json", "the report itself", format_json,
     FORMAT_STORES_SAMPLES | FORMAT_SHOWS_TIMELINE | FORMAT_SHOWS_PATH_COUNTERS | FORMAT_SHOWS_ROWS |
         FORMAT_SHOWS_PATHS | FORMAT_SHOWS_THREADS | FORMAT_SHOWS_WARNINGS,
     NULL},
    {"csv", "the rows, for a spreadsheet", format_csv, FORMAT_WEAVES_SAMPLES | FORMAT_PREFERS_EXACT | FORMAT_SHOWS_ROWS,
     format_csv_omission},
    {"tvm", "the rows, as a report of Apache TVM's profiler", format_tvm,
     FORMAT_WEAVES_SAMPLES | FORMAT_PREFERS_EXACT | FORMAT_SHOWS_ROWS, format_tvm_omission},
    {"folded", "stacks with host time, for a flame graph", format_folded, FORMAT_WEAVES_SAMPLES | FORMAT_SHOWS_PATHS,
     format_folded_omission},
    {"folded-gpu", "stacks with the GPU time that they caused", format_folded_gpu,
     FORMAT_WEAVES_SAMPLES | FORMAT_SHOWS_PATHS, format_folded_gpu_omission},
    {"pprof", "stacks with calls, times and counters, for pprof", format_pprof,
     FORMAT_WEAVES_SAMPLES | FORMAT_SHOWS_LINES | FORMAT_SHOWS_PATH_COUNTERS | FORMAT_SHOWS_PATHS | FORMAT_IS_BINARY,
     NULL},
    {"perfetto", "the timeline, for Perfetto", format_perfetto,
     FORMAT_SHOWS_TIMELINE | FORMAT_SHOWS_ROWS | FORMAT_SHOWS_PATHS | FORMAT_SHOWS_THREADS, format_perfetto_omission},
    {"hta", "the same with the CUDA runtime's names, for Holistic Trace Analysis", format_hta,
     FORMAT_SHOWS_TIMELINE | FORMAT_SHOWS_ROWS | FORMAT_SHOWS_PATHS | FORMAT_SHOWS_THREADS, format_perfetto_omission},
    {"html", "one page with every view, for a browser", format_html,
     FORMAT_STORES_SAMPLES | FORMAT_SHOWS_TIMELINE | FORMAT_SHOWS_ROWS | FORMAT_SHOWS_PATHS | FORMAT_SHOWS_THREADS |
         FORMAT_SHOWS_WARNINGS,
     NULL},
    {0},
};
