#include "cli/remote/dependencies.h"

#include "report/elf/elf_file.h"
#include "report/settings/list_syntax.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <link.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char of_the_machine[] = "@(lib@(c|m|mvec|dl|pthread|rt|resolv|util|anl|cuda|nvidia-*).so*|ld-linux*)";

/* The names of symbol versions are among the dynamic strings. */
unsigned dependencies_glibc_minor(const void *data, size_t size)
{
    static const char prefix[] = "\0GLIBC_2.";
    struct elf_file file;
    struct elf_bytes strings =
        elf_file_parse_any(&file, data, size) ? (struct elf_bytes){0} : elf_file_section(&file, ".dynstr");
    if (!strings.data || !strings.size || strings.data[strings.size - 1])
        return 0;
    unsigned highest = 0;
    const char *next = (const char *)strings.data, *end = next + strings.size;
    while ((next = memmem(next, (size_t)(end - next), prefix, sizeof prefix - 1))) {
        next += sizeof prefix - 1;
        unsigned minor = (unsigned)strtoul(next, NULL, 10);
        highest = minor > highest ? minor : highest;
    }
    return highest;
}

/* Each line of interest is "\tNAME => PATH (ADDRESS)". */
static void read_listing(string_list *paths, FILE *listing)
{
    for (char line[2 * PATH_MAX]; fgets(line, sizeof line, listing);) {
        char *arrow = strstr(line, " => /"), *end = strrchr(line, '(');
        if (!arrow || !end || end < arrow + strlen(" => /"))
            continue;
        end[-1] = '\0';
        if (fnmatch(of_the_machine, basename(arrow), FNM_EXTMATCH) != 0)
            list_append(paths, memory_copy_text(arrow + strlen(" => ")));
    }
}

void dependencies_list(string_list *paths, const char *library)
{
    int ends[2];
    pid_t pid;
    posix_spawn_file_actions_t actions;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    int error = posix_spawnp(&pid, "ldd", &actions, NULL, (char *[]){"ldd", (char *)library, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    FILE *listing = fdopen(ends[0], "r");
    if (listing) {
        read_listing(paths, listing);
        fclose(listing);
    }
    if (!error)
        waitpid(pid, NULL, 0);
}

bool dependencies_locate(const char *name, char path[PATH_MAX])
{
    struct link_map *map = NULL;
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return false;
    if (dlinfo(library, RTLD_DI_LINKMAP, &map) == 0)
        snprintf(path, PATH_MAX, "%s", map->l_name);
    dlclose(library);
    return map != NULL;
}
