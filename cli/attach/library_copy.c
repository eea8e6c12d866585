#include "cli/attach/library_copy.h"

#include "cli/common/own_files.h"
#include "report/base/sys.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/sendfile.h>

static const char *const names[] = {
    OWN_LIBRARY,
#ifdef ZYDIS_SONAME
    ZYDIS_SONAME,
#endif
};

bool library_copy_is_needed(const struct subject *subject, const char *own_library)
{
    struct stat ours, theirs;
    int fd = subject_open_path(subject, own_library, O_RDONLY);
    bool is_same = fd >= 0 && fstat(fd, &theirs) == 0 && stat(own_library, &ours) == 0 &&
                   ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
    if (fd >= 0)
        close(fd);
    return !is_same;
}

static bool copy_file(const char *path, int folder)
{
    int from = sys_open(path, O_RDONLY, 0);
    if (from < 0)
        return false;
    int to = openat(folder, basename(path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t sent = to >= 0 && fchmod(to, 0755) == 0 ? 1 : -1;
    while (sent > 0)
        sent = sendfile(to, from, NULL, 1 << 30);
    close(from);
    return to >= 0 && close(to) == 0 && sent == 0;
}

static bool copy_files(int folder)
{
    string_list paths = {0};
    bool is_copied = own_files_list(&paths);
    for (size_t i = 0; i < paths.count && is_copied; i++) {
        for (size_t name = 0; name < COUNT_OF(names) && is_copied; name++)
            is_copied = strcmp(basename(paths.items[i]), names[name]) != 0 || copy_file(paths.items[i], folder);
    }
    list_free(&paths);
    return is_copied;
}

static int open_folder(const struct library_copy *copy)
{
    return openat(copy->parent, basename(copy->path), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool make_in(struct library_copy *copy, const struct subject *subject, const char *parent)
{
    unsigned long long number;
    if (getrandom(&number, sizeof number, 0) != sizeof number ||
        (copy->parent = subject_open_path(subject, parent, O_RDONLY | O_DIRECTORY)) < 0)
        return false;
    snprintf(copy->path, sizeof copy->path, "%s/libprof-attach-%016llx", parent, number);
    int folder = mkdirat(copy->parent, basename(copy->path), 0700) == 0 ? open_folder(copy) : -1;
    if (folder < 0)
        return false;
    bool is_made = copy_files(folder) && fchmod(folder, 0755) == 0;
    close(folder);
    return is_made;
}

bool library_copy_make_next(struct library_copy *copy, const struct subject *subject)
{
    static const char *const parents[] = {"/tmp", "/var/tmp", "/dev/shm"};
    while (copy->tried < COUNT_OF(parents)) {
        library_copy_remove(copy);
        if (make_in(copy, subject, parents[copy->tried++]))
            return true;
    }
    return false;
}

void library_copy_remove(struct library_copy *copy)
{
    if (!*copy->path)
        return;
    int folder = open_folder(copy);
    for (size_t i = 0; folder >= 0 && i < COUNT_OF(names); i++)
        unlinkat(folder, names[i], 0);
    if (folder >= 0)
        close(folder);
    unlinkat(copy->parent, basename(copy->path), AT_REMOVEDIR);
    close(copy->parent);
    *copy->path = '\0';
}
