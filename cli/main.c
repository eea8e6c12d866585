#include "cli/calibrate/calibrate.h"
#include "cli/command.h"
#include "preload/settings.h"
#include "report/profile.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", "run a program under libprof, and show where its time went", run_main},
    {"report", "show, merge or export reports and left-over captures", report_main},
    {"diff", "compare two sets of runs, and fail on a regression", diff_main},
    {"list", "list the functions of a program or library that can be wrapped", list_main},
    {"calibrate", "measure this machine's peak FLOP/s and bandwidth, for the roofline", calibrate_main},
    {"doctor", "say which collectors work on this machine, and what the others need", doctor_main},
};

static void print_usage(FILE *stream)
{
    fputs("usage: libprof COMMAND [OPTION...]\n\n", stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-11s%s\n", commands[i].name, commands[i].summary);
    fputs("\nTry: libprof run --functions 'deflate*' -- pigz -k FILE\n"
          "Each command has its own --help.\n",
          stream);
}

int main(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "", *names[COUNT_OF(commands) + 1] = {NULL};
    profile_set_up();
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        names[i] = commands[i].name;
        if (strcasecmp(word, names[i]) == 0)
            return commands[i].run(argc - 1, argv + 1);
    }
    if (strcmp(word, "--version") == 0) {
        puts("libprof " LIBPROF_VERSION);
        return 0;
    }
    bool wants_help = strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
    if (wants_help || argc < 2)
        print_usage(wants_help ? stdout : stderr);
    else
        command_say("'%s' is not a command; did you mean '%s'? See: libprof --help", word,
                    settings_nearest(word, names));
    return wants_help ? 0 : STATUS_REFUSED;
}
