#include "preload/life/final_report.h"

#include "preload/hooks/coverage.h"
#include "preload/life/descendants.h"
#include "preload/life/samples_only.h"
#include "preload/life/unprofiled.h"
#include "preload/process/debug.h"
#include "preload/process/process.h"
#include "preload/process/run.h"
#include "preload/stacks/sampler.h"
#include "preload/store/capture_file.h"
#include "preload/store/destination.h"
#include "preload/store/facts.h"
#include "preload/store/jail.h"
#include "preload/store/messages.h"
#include "preload/store/store.h"
#include "report/base/sys.h"
#include "report/format/capture_samples.h"
#include "report/io/capture_read.h"
#include "report/io/report_file.h"
#include "report/model/sampled/unreported.h"

#include <stdio.h>

static void explain_pattern(const char *message)
{
    messages_print("%s", message);
    messages_journal(JOURNAL_NOTHING, "%s", message);
}

static void pass_on_warning(const char *warning)
{
    messages_journal(JOURNAL_NOTHING, "%s", warning);
}

static void explain_absence(void)
{
    facts_visit_warnings(pass_on_warning);
    char folder[PATH_MAX];
    bool is_launcher = process.first && descendants_exist();
    size_t reports = is_launcher && !capture_header->losses[LOSS_UNRECORDED] ? descendants_count_reports(folder) : 0;
    if (reports) {
        messages_print("%s itself recorded nothing. Reports from the processes that it started: %zu; read them with: "
                       "libprof report %s",
                       program_invocation_short_name, reports, folder);
        return;
    }
    facts_visit_pattern_messages(explain_pattern);
    char reason[256];
    if (capture_header->losses[LOSS_UNRECORDED])
        snprintf(reason, sizeof reason, "there was no memory to record its calls");
    else if (coverage_wrapped_count())
        snprintf(reason, sizeof reason, "it called none of the functions that were wrapped (%zu)",
                 coverage_wrapped_count());
    else
        snprintf(reason, sizeof reason, "it ran no wrapped function, range or GPU launch%s",
                 run_names_functions() ? ""
                                       : ". Name functions to time in LIBPROF_FUNCTIONS, or survey them all with: "
                                         "libprof run --functions '*' --budget 10%");
    messages_print("no report from %s: %s%s", program_invocation_short_name, reason,
                   is_launcher ? ". The processes that it started are searched apart, and may write their own" : "");
    messages_journal(JOURNAL_NOTHING, "no report from %s: %s", program_invocation_short_name, reason);
}

static void explain_failure(const char *cause)
{
    char text[2 * PATH_MAX + 512];
    bool is_kept = capture_file_check() == 0;
    if (process.finished)
        capture_file_trim();
    snprintf(text, sizeof text, "cannot write the report %s: %s%s%s", destination_path(), cause,
             is_kept ? ". The profile is kept; read it with: libprof report " : "", is_kept ? capture_file_path() : "");
    if (process.first || store_has_calls())
        messages_report_loss(text);
    else
        messages_journal(JOURNAL_ERROR, "%s", text);
}

/* `libprof run` cannot be told from a jail, but it knows of the capture, and makes the report. */
static int leave_to_reader(void)
{
    DEBUG_LOG(DEBUG_REPORT, "none is written, because the root folder has changed");
    if (!messages_journal_key() || capture_file_check() != 0)
        explain_failure("the process has changed its root folder");
    return -EXDEV;
}

/* Those that arose while the program ran were printed then. */
static void print_new_warnings(const struct profile *profile)
{
    struct warnings warnings = profile_all_warnings(profile);
    ARRAY_EACH(warning, warnings) {
        if (!facts_has_warning(warning->text))
            messages_print("%s", warning->text);
    }
    warnings_free(&warnings);
    size_t skipped = profile->coverage.skipped.count;
    if (skipped)
        messages_print("functions that matched but were skipped: %zu; the report's coverage says why", skipped);
}

bool final_report_is_needed(void)
{
    /* A collector that was asked for by name may record for the first time when it is flushed. */
    return capture_is_open() || messages_have_reader() ||
           (process.first && (sampler_is_on || coverage_skipped_count())) || settings.raw[SETTING_COLLECTORS] ||
           debug_is_on();
}

/* What the descendants of a first process with only samples have done is most of the answer. */
static void tell_of_descendants(const struct profile *profile, size_t reports, const char *folder)
{
    uint64_t children_ns = sampled_unreported_cpu_ns(profile);
    if (reports)
        messages_print("the processes that it started used %s of CPU time. Reports from them: %zu; read all with: "
                       "libprof report %s",
                       text_duration(children_ns).text, reports, folder);
    else if (children_ns >= SAMPLES_WORTH_KEEPING_NS)
        messages_print("the processes that it started used %s of CPU time, but wrote no report beside it. Short ones "
                       "write none; `libprof run` gathers more of them",
                       text_duration(children_ns).text);
}

static void explain_lack_of_calls(bool may_print)
{
    if (!run_names_functions())
        return;
    facts_visit_pattern_messages(pass_on_warning);
    if (may_print && coverage_wrapped_count())
        messages_print("%s has only samples: it called none of the functions that were wrapped (%zu)",
                       program_invocation_short_name, coverage_wrapped_count());
}

static void note_written(void)
{
    capture_header->is_reported = process.finished;
    if (process.finished)
        capture_file_remove();
}

static void announce(const char *path)
{
    messages_journal(JOURNAL_REPORT, "%s", path);
    note_written();
    messages_print("wrote %s", path);
}

static int publish_samples(const struct profile *profile)
{
    char path[PATH_MAX], folder[PATH_MAX];
    bool is_launcher = process.first && !messages_journal_path() && descendants_exist();
    size_t reports = is_launcher ? descendants_count_reports(folder) : 0;
    explain_lack_of_calls(!reports);
    if (samples_only_hand_over(profile)) {
        note_written();
        return 0;
    }
    /* That a pattern matched nothing in a launcher says nothing of the program. */
    if (!reports)
        print_new_warnings(profile);
    int error = samples_only_publish(profile, path);
    if (error)
        return error;
    announce(path);
    tell_of_descendants(profile, reports, folder);
    return 0;
}

static int publish(const struct profile *profile, const char *wanted)
{
    DEBUG_LOG(DEBUG_REPORT, "the capture has %zu rows and %zu call paths", profile->rows.count, profile->nodes.count);
    if (!wanted && !store_has_calls())
        return publish_samples(profile);
    char path[PATH_MAX];
    print_new_warnings(profile);
    int error = report_file_publish(profile, wanted ?: destination_path(), process.pid, path);
    if (!error)
        announce(path);
    return error;
}

static int read_and_publish(const char *wanted)
{
    size_t count;
    const struct capture_segment *segments = capture_segments(&count);
    char cause[PROFILE_ERROR_SIZE] = "";
    struct profile profile;
    profile_init(&profile);
    int error = capture_read(&profile, segments, count, CAPTURE_OWN_MEMORY, cause);
    if (!error && facts_are_incomplete())
        profile_warn(&profile, "the coverage, settings or warnings in this report are incomplete: out of memory");
    if (!error)
        error = publish(&profile, wanted);
    if (error)
        explain_failure(*cause ? cause : sys_error_text(error));
    /* At exit that would only take time. */
    if (capture_header->ending != CAPTURE_EXIT && capture_header->ending != CAPTURE_RAW_EXIT)
        profile_free(&profile);
    return error;
}

static int write_under_lock(const char *wanted)
{
    /* What was skipped is worth a report in itself, but not from each command of a script. */
    if (process.first && coverage_skipped_count())
        store_open();
    if (!capture_is_open()) {
        DEBUG_LOG(DEBUG_REPORT, "none is written, because nothing was recorded");
        explain_absence();
        return -ENODATA;
    }
    if (!process.finished)
        capture_note_time();
    store_check_file();
    unprofiled_add_warnings();
    if (!wanted && jail_is_entered() && !report_file_is_stream(destination_path()))
        return leave_to_reader();
    if (!wanted && process.finished && !store_has_calls() && !samples_only_are_wanted()) {
        DEBUG_LOG(DEBUG_REPORT, "none is written, because this descendant has too few samples");
        capture_file_remove();
        return -ENODATA;
    }
    return read_and_publish(wanted);
}

int final_report_write(const char *wanted)
{
    process_lock();
    int error = write_under_lock(wanted);
    process_unlock();
    return error;
}
