#include "cli/command.h"

#include "preload/settings.h"
#include "report/views/terminal.h"

#include <getopt.h>
#include <stdarg.h>
#include <string.h>

enum { MAX_OPTIONS = 64 };

void command_say(const char *format, ...)
{
    char text[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    terminal_print(&(struct terminal){.stream = stderr}, STYLE_PLAIN, "libprof: %s", text);
    fputc('\n', stderr);
}

int command_refuse_option(int result, char **argv, const struct option *options)
{
    const char *typed = argv[optind - 1], *names[MAX_OPTIONS + 1] = {NULL};
    for (size_t i = 0; options[i].name && i < MAX_OPTIONS; i++)
        names[i] = options[i].name;
    if (result == ':') {
        command_say("%s needs a value; see: libprof %s --help", typed, argv[0]);
    } else if (strncmp(typed, "--", 2) != 0) {
        command_say("-%c is not an option; see: libprof %s --help", optopt, argv[0]);
    } else {
        char word[64];
        snprintf(word, sizeof word, "%.*s", (int)strcspn(typed + 2, "="), typed + 2);
        command_say("%s is not an option of libprof %s; did you mean --%s?", typed, argv[0],
                    settings_nearest(word, names));
    }
    return STATUS_REFUSED;
}
