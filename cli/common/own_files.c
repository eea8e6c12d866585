#include "cli/common/own_files.h"

#include "cli/common/command.h"
#include "report/base/path.h"
#include "report/settings/list_syntax.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool find_command(char path[PATH_MAX])
{
    if (realpath("/proc/self/exe", path))
        return true;
    command_say("cannot find the libprof command through /proc/self/exe: %s", strerror(errno));
    return false;
}

static void drop_last_part(char *path)
{
    *(strrchr(path, '/') ?: path) = '\0';
}

static bool is_absent(const char *path)
{
    return access(path, R_OK) != 0 && errno == ENOENT;
}

bool own_files_find(const char *name, char path[PATH_MAX])
{
    char folder[PATH_MAX];
    if (!find_command(folder))
        return false;
    drop_last_part(folder);
    int error = path_format(path, "%s/%s", folder, name);
    if (!error && is_absent(path)) {
        drop_last_part(folder);
        error = path_format(path, "%s/libexec/%s", folder, name);
    }
    if (!error && is_absent(path))
        error = path_format(path, "%s/lib/%s", folder, name);
    if (error) {
        command_say("cannot name %s in %s: %s", name, folder, strerror(-error));
        return false;
    }
    if (access(path, R_OK) == 0)
        return true;
    command_say("cannot read %s: %s. Keep it there, or beside the libprof command", path, strerror(errno));
    return false;
}

static int is_library(const struct dirent *entry)
{
    return strstr(entry->d_name, ".so") != NULL;
}

static int is_decoder(const struct dirent *entry)
{
    return strncmp(entry->d_name, "libZydis.so", strlen("libZydis.so")) == 0;
}

static bool list_files(string_list *paths, const char *folder, int (*is_wanted)(const struct dirent *entry))
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_wanted, alphasort);
    for (int i = 0; i < count; i++) {
        list_append(paths, memory_format("%s/%s", folder, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return count >= 0;
}

static void list_dependencies(string_list *paths, const char *folder)
{
    char private_folder[PATH_MAX + sizeof "/libprof"];
    snprintf(private_folder, sizeof private_folder, "%s/libprof", folder);
    if (!list_files(paths, private_folder, is_library))
        list_files(paths, folder, is_decoder);
}

static const char *const companions[] = {OWN_EVENT_TIMER, OWN_OPENCL_LAYER, OWN_ITT_ENTRY};

void own_files_list_beside(string_list *paths, const char *library)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", library);
    drop_last_part(folder);
    for (size_t i = 0; i < COUNT_OF(companions); i++)
        list_append(paths, memory_format("%s/%s", folder, companions[i]));
    list_dependencies(paths, folder);
}

bool own_files_list(string_list *paths)
{
    char command[PATH_MAX], library[PATH_MAX], companion[PATH_MAX];
    if (!find_command(command) || !own_files_find(OWN_LIBRARY, library))
        return false;
    unsigned failures = memory_failures();
    list_append(paths, memory_copy_text(command));
    list_append(paths, memory_copy_text(library));
    for (size_t i = 0; i < COUNT_OF(companions); i++) {
        if (!own_files_find(companions[i], companion))
            return false;
        list_append(paths, memory_copy_text(companion));
    }
    drop_last_part(library);
    list_dependencies(paths, library);
    if (memory_failures() != failures)
        command_say("out of memory");
    return memory_failures() == failures;
}
