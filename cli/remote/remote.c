#include "cli/remote/remote.h"

#include "cli/common/command.h"
#include "cli/remote/bootstrap.h"
#include "cli/remote/other_build.h"
#include "cli/remote/relay.h"
#include "report/base/sys.h"
#include "report/settings/list_syntax.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>

/* The files were gathered for this machine's processor, so that a wrong one is refused before any connection. */
static bool turn_to_other_build(struct remote *remote, const char *architecture, bool is_for_running,
                                struct elf_bytes *agent)
{
    struct other_build build;
    if (!other_build_find(&build, architecture))
        return false;
    *agent = build.agent;
    configuration_free(&remote->configuration);
    remote->configuration = (struct configuration){0};
    return !is_for_running || configuration_gather(&remote->configuration, build.library);
}

bool remote_connect(struct remote *remote, const char *transport, bool is_for_running)
{
    *remote = (struct remote){.transport = {.lent_terminal = -1, .link = {.in = -1, .out = -1}}};
    file_bundle_list *bundles = &remote->configuration.bundles;
    struct elf_bytes agent = bootstrap_own_agent();
    char architecture[BOOTSTRAP_ARCHITECTURE_SIZE];
    if ((is_for_running && !configuration_gather(&remote->configuration, NULL)) ||
        !transport_open(&remote->transport, transport) || !bootstrap_identify(&remote->transport, architecture))
        return false;
    if (strcmp(architecture, CPU_ARCHITECTURE) != 0 &&
        !turn_to_other_build(remote, architecture, is_for_running, &agent))
        return false;
    return bootstrap_agent(&remote->transport, agent, bundles) && file_bundles_send(bundles, &remote->transport);
}

static void print_option(FILE *line, const char *option, const char *value)
{
    fprintf(line, " %s '", option);
    for (; *value; value++)
        fputs(*value == '\'' ? "'\\''" : (char[]){*value, '\0'}, line);
    fputc('\'', line);
}

static void say_how_to_fetch(const struct remote *remote, const struct remote_request *request, uint64_t position,
                             const char *lead)
{
    const char *output = getenv(settings_table[SETTING_OUTPUT].variable);
    char text[2 * PATH_MAX] = "";
    FILE *line = fmemopen(text, sizeof text - 1, "w");
    if (line) {
        print_option(line, "--via", remote->transport.command);
        if (output)
            print_option(line, "--output", output);
        if (position)
            fprintf(line, " --from %llu", (unsigned long long)position);
        fclose(line);
    }
    command_say("%s: libprof fetch%s %.*s", lead, text, REMOTE_RUN_NAME_LENGTH, request->run);
}

static void explain_interruption(struct remote *remote, enum relay_end end)
{
    bool is_garbled = remote->transport.link.is_garbled;
    if (end == RELAY_SILENT)
        transport_abandon(&remote->transport);
    const char *command = remote->transport.command, *ending = transport_end(&remote->transport);
    if (is_garbled)
        command_say("the connection is lost: '%s' passed on something other than libprof's data", command);
    else if (end != RELAY_CANNOT_WRITE)
        command_say("the connection is lost: '%s' %s", command, ending);
}

/* These are said even to a user who asked for quiet. */
static void say_errors_now(struct outcome *outcome)
{
    outcome_say_errors(outcome, 0);
    list_free(&outcome->errors);
    outcome->errors = (string_list){0};
}

static int follow(struct remote *remote, const struct remote_request *request, struct relay *relay)
{
    struct outcome *outcome = relay->outcome;
    *outcome = (struct outcome){.transport = remote->transport.command};
    enum relay_end end = relay_follow(relay);
    if (end == RELAY_REFUSED)
        return W_EXITCODE(STATUS_REFUSED, 0);
    if (end != RELAY_FINISHED) {
        explain_interruption(remote, end);
        if (relay->has_cut_input && !isatty(STDIN_FILENO))
            command_say("the program's input ends there, so it may not have got all of it");
        say_how_to_fetch(remote, request, relay->position,
                         "the remote host keeps the run. For the rest of its output, its status and its reports");
        return W_EXITCODE(STATUS_DISCONNECTED, 0);
    }
    const struct remote_ending *ending = &relay->ending;
    remote->program.type = ending->program_type < PROGRAM_SEALED ? PROGRAM_DYNAMIC : PROGRAM_SEALED;
    outcome->starts = ending->starts;
    outcome->wall_ns = ending->wall_ns;
    outcome->is_accounted_for = ending->has_run && !ending->leaves_processes && relay->has_all_results;
    if (!relay->has_all_results || !ending->has_run)
        say_errors_now(outcome);
    if (!relay->has_all_results)
        say_how_to_fetch(remote, request, relay->position,
                         "the remote host keeps what was not downloaded. To try again");
    else if (ending->leaves_processes && !relay->is_quiet)
        say_how_to_fetch(remote, request, relay->position,
                         "the program has left processes running. For their output and reports, later");
    return WIFSIGNALED(ending->status) ? W_EXITCODE(0, WTERMSIG(ending->status))
                                       : W_EXITCODE(WEXITSTATUS(ending->status), 0);
}

static bool are_streams_joined(void)
{
    struct stat out, err;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 && out.st_dev == err.st_dev &&
           out.st_ino == err.st_ino;
}

/* The run is named here, so its name is known however early the connection drops. */
int remote_run(struct remote *remote, struct outcome *outcome, char **argv, bool is_quiet)
{
    struct channel *link = &remote->transport.link;
    struct remote_request request = {.joins_streams = are_streams_joined()};
    char name[REMOTE_RUN_NAME_LENGTH + 1];
    snprintf(name, sizeof name, "%08x",
             (unsigned)hash_number(hash_mix(sys_clock_ns(CLOCK_REALTIME), (uint64_t)getpid()), 32));
    memcpy(request.run, name, sizeof request.run);
    configuration_send(&remote->configuration, link);
    for (; *argv; argv++)
        channel_send(link, PACKET_ARGUMENT, *argv, strlen(*argv));
    channel_send(link, PACKET_START, &request, sizeof request);
    return follow(remote, &request,
                  &(struct relay){.link = link, .outcome = outcome, .is_quiet = is_quiet, .carries_input = true});
}

int remote_fetch(struct remote *remote, struct outcome *outcome, const char *run, uint64_t position, bool is_quiet)
{
    struct channel *link = &remote->transport.link;
    struct remote_request request = {.position = position};
    memcpy(request.run, run, sizeof request.run);
    channel_send(link, PACKET_FETCH, &request, sizeof request);
    return follow(remote, &request,
                  &(struct relay){.link = link, .outcome = outcome, .is_quiet = is_quiet, .position = position});
}

void remote_close(struct remote *remote)
{
    transport_close(&remote->transport);
    configuration_free(&remote->configuration);
}
