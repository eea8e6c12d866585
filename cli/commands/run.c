#include "cli/common/command.h"
#include "cli/common/setting_options.h"
#include "cli/remote/remote.h"
#include "cli/run/child.h"
#include "cli/run/outcome.h"
#include "cli/run/program.h"
#include "cli/run/repeat.h"

#include "cli/commands/subcommands.h"
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REPEAT_OPTION = SETTING_OPTIONS_END, WARMUP_OPTION, VIA_OPTION };

struct run_options {
    unsigned warmups, runs; /* zero unless given */
    const char *transport;  /* or NULL */
};

static void print_usage(void)
{
    puts("usage: libprof run [OPTION...] [--] COMMAND [ARGUMENT...]\n\n"
         "Runs COMMAND under libprof and prints a table on standard error. Its output, signals and exit status are\n"
         "left alone. Each option overrides the variable named beside it.\n\n"
         "  --repeat N\n      run it N times, each with its own report, and print statistics over the runs\n"
         "  --warmup N\n      first run it N times that leave no report\n"
         "  --via TRANSPORT\n      run it at the other end of a command such as 'ssh HOST', where nothing need be "
         "installed");
    setting_options_print();
}

/* Returns KEEP_GOING, or the exit status. */
static int parse_options(int argc, char **argv, struct run_options *chosen)
{
    struct option options[SETTING_COUNT + 5] = {[SETTING_COUNT] = {"help", no_argument, NULL, 'h'},
                                                {"repeat", required_argument, NULL, REPEAT_OPTION},
                                                {"warmup", required_argument, NULL, WARMUP_OPTION},
                                                {"via", required_argument, NULL, VIA_OPTION}};
    struct setting_options settings;
    setting_options_init(&settings, options);
    for (int option; (option = getopt_long(argc, argv, settings.letters, options, NULL)) != -1;) {
        if (option == 'h') {
            print_usage();
            return 0;
        }
        if (setting_options_apply(&settings, option, optarg))
            continue;
        if (option == VIA_OPTION)
            chosen->transport = optarg;
        else if (option != REPEAT_OPTION && option != WARMUP_OPTION)
            return command_refuse_option(option, argv, options);
        else if (option == REPEAT_OPTION ? !repeat_parse_count("repeat", optarg, 1, &chosen->runs)
                                         : !repeat_parse_count("warmup", optarg, 0, &chosen->warmups))
            return STATUS_REFUSED;
    }
    if (optind < argc)
        return KEEP_GOING;
    command_say("name a command to run, as in: libprof run --functions 'deflate*' -- pigz -k FILE");
    return STATUS_REFUSED;
}

static void ignore(const char *problem)
{
    (void)problem;
}

/* It stands in front of the CUDA driver, so it is preloaded only when asked for. */
static bool preload_event_timer(void)
{
    struct settings settings = {0};
    settings_parse(&settings, environ, ".", ignore);
    bool is_wanted = settings_has_collector(&settings, COLLECTOR_EVENT_TIMER);
    settings_free(&settings);
    return !is_wanted || program_preload_event_timer();
}

static bool prepare_environment(const struct program *program)
{
    if (program->type == PROGRAM_FOREIGN)
        return true;
    const char *library = program_preload_libprof();
    return library && preload_event_timer() && child_inject(library);
}

static int run_once(const struct run_request *request)
{
    struct outcome outcome;
    int status = outcome_run(&outcome, request, true);
    if (status >= 0 && !request->is_quiet)
        outcome_show(&outcome, request->program, status);
    outcome_close(&outcome);
    return status;
}

static int run_as_often_as_asked(const struct run_request *request, const struct run_options *options)
{
    return options->runs || options->warmups ? repeat_runs(request, options->warmups, options->runs ?: 1)
                                             : run_once(request);
}

static int run_here(char **argv, const struct run_options *options, bool is_quiet)
{
    struct program program;
    const char *name = argv[0];
    if (!program_find(&program, name)) {
        command_say("%s: command not found%s", name, access(name, X_OK) == 0 ? "; put ./ before its name" : "");
        return STATUS_NOT_FOUND;
    }
    if (program.type >= PROGRAM_SEALED && !is_quiet)
        command_say("%s runs without being profiled: %s", name, program.obstacle);
    if (!prepare_environment(&program))
        return STATUS_REFUSED;
    int status =
        run_as_often_as_asked(&(struct run_request){.program = &program, .argv = argv, .is_quiet = is_quiet}, options);
    if (status >= 0)
        return child_repeat_ending(status);
    command_say("cannot run %s: %s", program.path, strerror(-status));
    return status == -ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
}

static int run_via_transport(const struct run_request *request, struct outcome *outcome)
{
    return remote_run(request->context, outcome, request->argv, request->is_quiet);
}

static int run_remotely(char **argv, const struct run_options *options, bool is_quiet)
{
    struct remote remote;
    int status = remote_connect(&remote, options->transport, true)
                     ? run_as_often_as_asked(
                           &(struct run_request){&remote.program, argv, is_quiet, run_via_transport, &remote}, options)
                     : W_EXITCODE(STATUS_REFUSED, 0);
    remote_close(&remote);
    return child_repeat_ending(status);
}

int run_main(int argc, char **argv)
{
    bool is_quiet;
    struct run_options options = {0};
    int status = parse_options(argc, argv, &options);
    if (status != KEEP_GOING)
        return status;
    if (!program_check_settings(&is_quiet))
        return STATUS_REFUSED;
    child_reserve_streams();
    return (options.transport ? run_remotely : run_here)(argv + optind, &options, is_quiet);
}
