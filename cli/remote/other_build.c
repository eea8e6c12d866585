#include "cli/remote/other_build.h"

#include "cli/common/command.h"
#include "cli/common/own_files.h"
#include "report/base/path.h"
#include "report/base/sys.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* As own_files.h lays them out. */
static const struct layout {
    const char *command, *library;
} layouts[] = {{"libprof", OWN_LIBRARY}, {"bin/libprof", "lib/" OWN_LIBRARY}, {"bin/libprof", "libexec/" OWN_LIBRARY}};

static bool look_in(const char *folder, char command[PATH_MAX], char library[PATH_MAX])
{
    for (const struct layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++) {
        if (path_format(command, "%s/%s", folder, layout->command) == 0 && access(command, R_OK) == 0 &&
            path_format(library, "%s/%s", folder, layout->library) == 0 && access(library, R_OK) == 0)
            return true;
    }
    return false;
}

static void name_users_folder(char folder[PATH_MAX], const char *architecture)
{
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    if (data && data[0] == '/')
        path_format(folder, "%s/libprof/%s", data, architecture);
    else
        path_format(folder, "%s/.local/share/libprof/%s", home ? home : "", architecture);
}

static bool holds_text(struct elf_bytes bytes, const char *text)
{
    return bytes.size == strlen(text) && memcmp(bytes.data, text, bytes.size) == 0;
}

/* payload.S has put the agent into a section of the command, and what it is for into another. */
static bool read_agent(struct other_build *build, const char *command, const char *architecture)
{
    struct stat status;
    struct elf_file file;
    int fd = sys_open(command, O_RDONLY, 0);
    void *data = fd >= 0 && fstat(fd, &status) == 0 ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                                                    : MAP_FAILED;
    if (fd >= 0)
        close(fd);
    char wanted[PATH_MAX];
    path_format(wanted, LIBPROF_VERSION " %s", architecture);
    if (data != MAP_FAILED && !elf_file_parse_any(&file, data, (size_t)status.st_size) &&
        holds_text(elf_file_section(&file, ".libprof.build"), wanted))
        build->agent = elf_file_section(&file, ".libprof.agent");
    if (!build->agent.size)
        command_say("the remote host needs libprof " LIBPROF_VERSION " for %s, and %s is not that", architecture,
                    command);
    return build->agent.size > 0;
}

bool other_build_find(struct other_build *build, const char *architecture)
{
    char own[PATH_MAX], beside[PATH_MAX] = "", users[PATH_MAX] = "", command[PATH_MAX];
    *build = (struct other_build){0};
    if (!own_files_find(OWN_LIBRARY, own))
        return false;
    path_format(beside, "%.*s%s", (int)(basename(own) - own), own, architecture);
    name_users_folder(users, architecture);
    if (look_in(beside, command, build->library) || look_in(users, command, build->library))
        return read_agent(build, command, architecture);
    command_say("the remote host is %s, and this libprof is built for " CPU_ARCHITECTURE
                ". Unpack the tarball for %s so "
                "that it has %s/bin/libprof",
                architecture, architecture, users);
    return false;
}
