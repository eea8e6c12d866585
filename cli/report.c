#include "cli/command.h"
#include "cli/inputs.h"
#include "preload/list_syntax.h"
#include "report/views/formats.h"

#include <errno.h>
#include <getopt.h>
#include <string.h>

enum { MAX_FORMATS = 16 };

static void print_usage(void)
{
    fputs("usage: libprof report [--format FORMAT] PATH...\n\n"
          "Merges reports, left-over captures and folders of either, and writes to standard output.\n"
          "A PATH of - is standard input.\n\n"
          "  --format FORMAT  one of:",
          stdout);
    for (const struct format *format = formats; format->name; format++)
        printf(" %s%s", format->name, format == formats ? " (the default)," : format[1].name ? "," : "\n");
    puts("\nExit status: 0, or 1 if some input was left out, or 2 if there is no output.");
}

static const struct format *find_format(const char *typed)
{
    const char *names[MAX_FORMATS + 1] = {NULL};
    const struct format *found = NULL;
    char *word = list_trimmed(typed, strlen(typed));
    for (size_t i = 0; formats[i].name && i < MAX_FORMATS; i++) {
        names[i] = formats[i].name;
        if (word && strcasecmp(word, names[i]) == 0)
            found = &formats[i];
    }
    if (!found)
        command_say("'%s' is not a format; did you mean '%s'?", typed, settings_nearest(typed, names));
    memory_free(word);
    return found;
}

static int write_output(const struct format *format, struct profile *profile)
{
    struct terminal terminal = terminal_for(stdout);
    profile_name_overloads(profile);
    int error = memory_failures() ? -ENOMEM : format->write(profile, &terminal);
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        error = -errno;
    if (error)
        command_say("cannot write the output: %s", strerror(-error));
    return error;
}

int report_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"format", required_argument, NULL, 'F'}, {"help", no_argument, NULL, 'h'}, {0}};
    const struct format *format = formats;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h') {
            print_usage();
            return 0;
        }
        if (option != 'F')
            return command_refuse_option(option, argv, options);
        if (!(format = find_format(optarg)))
            return STATUS_REFUSED;
    }
    if (optind == argc) {
        command_say("name a report, a capture or a folder of them, as in: libprof report .");
        return STATUS_REFUSED;
    }
    struct merge merge;
    unsigned failed = 0;
    merge_init(&merge);
    for (int i = optind; i < argc; i++)
        failed += inputs_merge(&merge, argv[i]);
    bool is_written =
        json_array_size(profile_part(&merge.sum, "processes")) > 0 && write_output(format, &merge.sum) == 0;
    merge_free(&merge);
    return !is_written ? STATUS_REFUSED : failed ? STATUS_PARTIAL : 0;
}
