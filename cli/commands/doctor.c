/* Each check profiles a small program with the real library, so the two cannot disagree. Each has a process of its own,
 * so a driver that crashes or hangs spoils only that answer. */
#include "cli/commands/probes/probe.h"
#include "cli/commands/probes/probe_names.h"
#include "cli/common/command.h"
#include "cli/input/inputs.h"
#include "cli/run/program.h"
#include "report/base/sys.h"
#include "report/format/journal.h"
#include "report/settings/settings.h"
#include "report/views/terminal.h"

#include "cli/commands/subcommands.h"
#include "cli/common/temporary_folder.h"
#include "report/settings/collector_list.h"
#include <getopt.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum { PATIENCE_SECONDS = 60, NAME_COLUMNS = 14, STATE_COLUMNS = 13, REASON_SIZE = 1024 };

static const char usage[] = "usage: libprof doctor\n\n"
                            "Tries each collector on this machine, and says why any does not work and what to do.\n"
                            "It honours the LIBPROF_* variables.\n\n"
                            "Exit status: 0, or 1 if a collector is unavailable, or 2 for an error.\n";

struct check {
    const char *name;
    enum collector_id collector;
    enum collector_subject subject;
};

#define CHECK_OF(id, name, definition, when_on, subject, lateness) {name, id, subject},
/* The first is of wrapping itself. */
static const struct check checks[] = {{"functions", COLLECTOR_TIMER, OF_CALLS}, FOR_EACH_COLLECTOR(CHECK_OF)};

static const struct {
    const char *row;    /* of the probe, which must have been timed */
    const char *others; /* to turn on or off beside the collector */
    const char *probe;
} trials[] = {
    [OF_CALLS] = {PROBE_FUNCTION, "", "cpu"},
    [OF_RANGES] = {PROBE_RANGE, "", "cpu"},
    [OF_KERNELS] = {PROBE_KERNEL, ",-gpu-counters", "gpu"},
    [OF_KERNEL_COUNTERS] = {PROBE_KERNEL, ",cuda", "gpu"},
    [OF_OPENCL_KERNELS] = {PROBE_KERNEL, "", "opencl"},
    [OF_SAMPLES] = {"", "", "cpu"},
    [OF_LIBRARY_RANGES] = {"", "", "tools"},
};

static bool uses_gpu(const struct check *check)
{
    return check->subject == OF_KERNELS || check->subject == OF_KERNEL_COUNTERS;
}

static bool needs_counters(const struct check *check)
{
    return check->subject == OF_KERNEL_COUNTERS || (check->subject == OF_CALLS && check->collector != COLLECTOR_TIMER);
}

static void become_probe(const struct check *check, const char *folder, int out)
{
    static const enum setting_id ignored[] = {SETTING_FUNCTIONS_FILE, SETTING_CAPTURE_DIR, SETTING_STACKS,
                                              SETTING_TIMELINE};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        unsetenv(settings_table[ignored[i]].variable);
    unsetenv(RUN_ID_VARIABLE);
    unsetenv(RUN_JOURNAL_VARIABLE);
    char collectors[128];
    snprintf(collectors, sizeof collectors, "%s%s", settings_collector_name(check->collector),
             trials[check->subject].others);
    setenv(settings_table[SETTING_COLLECTORS].variable, collectors, 1);
    setenv(settings_table[SETTING_FUNCTIONS].variable, PROBE_FUNCTION "@libc.so*", 1);
    setenv(settings_table[SETTING_OUTPUT].variable, "report.json", 1);
    setenv(settings_table[SETTING_QUIET].variable, "1", 1);
    setenv(settings_table[SETTING_CAPTURE_DIR].variable, folder, 1);
    setenv(RUN_FOLDER_VARIABLE, folder, 1);
    dup2(out, STDOUT_FILENO);

    if (program_preload_libprof() && (check->collector != COLLECTOR_EVENT_TIMER || program_preload_event_timer()))
        execl("/proc/self/exe", "libprof", "doctor", "--probe", trials[check->subject].probe, NULL);
    printf("its library cannot be loaded");
    exit(1);
}

/* Leaves in `reason` what the probe itself found wrong, or nothing. Returns false if there is no device to try. */
static bool run_probe(const struct check *check, const char *folder, char reason[REASON_SIZE])
{
    int ends[2], status = 0;
    fflush(stdout);
    pid_t child = pipe(ends) == 0 ? fork() : -1;
    if (child < 0) {
        snprintf(reason, REASON_SIZE, "the check cannot be started: %s", strerror(errno));
        return true;
    }
    if (child == 0)
        become_probe(check, folder, ends[1]);
    close(ends[1]);
    /* The probe cannot time itself out: the library blocks signals while it waits for CUPTI. */
    bool has_hung = poll(&(struct pollfd){.fd = ends[0]}, 1, PATIENCE_SECONDS * 1000) == 0;
    if (has_hung)
        kill(child, SIGKILL);
    long length = has_hung ? 0 : sys_read_all(ends[0], reason, REASON_SIZE - 1);
    reason[length > 0 ? length : 0] = '\0';
    close(ends[0]);
    waitpid(child, &status, 0);
    if (has_hung)
        snprintf(reason, REASON_SIZE, "the check hung for a minute. Leave this collector out of LIBPROF_COLLECTORS");
    else if (WIFSIGNALED(status))
        snprintf(reason, REASON_SIZE, "the check died (%s). Leave this collector out of LIBPROF_COLLECTORS",
                 strsignal(WTERMSIG(status)));
    return !WIFEXITED(status) || WEXITSTATUS(status) != PROBE_HAS_NO_DEVICE;
}

static const char *first_complaint(const struct profile *profile, const char *otherwise)
{
    if (profile->warnings.count)
        return profile->warnings.items[0].text;
    const char *message = profile->coverage.patterns.count ? profile->coverage.patterns.items[0].message : NULL;
    return message ? message : otherwise;
}

static bool has_cpu_samples(const struct profile *profile)
{
    return profile->sampled.threads.count && profile->sampled.threads.items[0].samples;
}

static const char *fault_in(const struct check *check, const struct profile *profile,
                            const struct profile_collector *collector)
{
    const struct profile_collector *cuda =
        coverage_find_collector(&profile->coverage, settings_collector_name(COLLECTOR_CUDA));
    if (uses_gpu(check) && cuda && cuda->reason)
        return cuda->reason;
    if (collector && collector->reason)
        return collector->reason;
    /* The libraries come with the programs that use them, so all that can be tried is libprof's side. */
    if (check->subject == OF_LIBRARY_RANGES && collector)
        return NULL;
    if (check->subject == OF_SAMPLES && has_cpu_samples(profile))
        return NULL;
    for (size_t i = 0; i < profile->rows.count; i++) {
        const struct profile_row *row = &profile->rows.items[i];
        if (strcmp(row->key.name, trials[check->subject].row) == 0 && row->completed &&
            (row->counters || !needs_counters(check)))
            return NULL;
    }
    return first_complaint(profile, "it started, but recorded nothing");
}

/* Fills an empty profile, or `reason`, or both. Returns as run_probe. */
static bool profile_probe(const struct check *check, struct profile *profile, char reason[REASON_SIZE])
{
    char folder[PATH_MAX], path[PATH_MAX + 16], error[PROFILE_ERROR_SIZE];
    int failure = temporary_folder_create(folder, "doctor");
    if (failure) {
        snprintf(reason, REASON_SIZE, "the check cannot create a temporary folder: %s. Set TMPDIR", strerror(-failure));
        return true;
    }
    bool has_device = run_probe(check, folder, reason);
    snprintf(path, sizeof path, "%s/report.json", folder);
    if (inputs_read(profile, path, error) != 0 && !*reason)
        snprintf(reason, REASON_SIZE, "the check left no report: %s", error);
    temporary_folder_remove(folder);
    return has_device;
}

static bool report_on(const struct check *check)
{
    char reason[REASON_SIZE] = "";
    struct profile profile;
    struct terminal terminal = terminal_for(stdout);
    profile_init(&profile);
    bool has_device = profile_probe(check, &profile, reason);
    const struct profile_collector *collector = coverage_find_collector(&profile.coverage, check->name);
    const char *fault = *reason ? reason : fault_in(check, &profile, collector);
    terminal_print(&terminal, STYLE_BOLD, "%-*s ", NAME_COLUMNS - 1, check->name);
    terminal_print(&terminal, fault && has_device ? STYLE_WARNING : STYLE_PLAIN, "%-*s", fault ? STATE_COLUMNS : 0,
                   !has_device ? "unneeded"
                   : fault     ? "unavailable"
                               : "works");
    terminal_print(&terminal, STYLE_PLAIN, "%s", fault ? fault : "");
    putchar('\n');
    for (size_t i = 0; collector && i < collector->details.count; i++) {
        const struct named_text *detail = &collector->details.items[i];
        terminal_print(&terminal, STYLE_DIM, "%*s%s: %s", NAME_COLUMNS + STATE_COLUMNS, "", detail->name,
                       text_or_empty(detail->text));
        putchar('\n');
    }
    profile_free(&profile);
    return !fault || !has_device;
}

static int run_checks(void)
{
    bool all_work = true;
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        all_work &= report_on(&checks[i]);
    return all_work ? 0 : STATUS_PARTIAL;
}

int doctor_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"help", no_argument, NULL, 'h'}, {"probe", required_argument, NULL, 'p'}, {0}};
    int option = getopt_long(argc, argv, ":h", options, NULL);
    bool is_quiet;
    if (option == 'p')
        return probe_run(optarg);
    if (option != -1 && option != 'h')
        return command_refuse_option(option, argv, options);
    if (option == 'h' || optind < argc) {
        fputs(usage, option == 'h' ? stdout : stderr);
        return option == 'h' ? 0 : STATUS_REFUSED;
    }
    return program_check_settings(&is_quiet) ? run_checks() : STATUS_REFUSED;
}
