#include "preload/process/variables.h"

#include "preload/process/process.h"
#include "report/base/list.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { AUXILIARY_TYPES = 64 };

/* Some programs find the auxiliary vector by walking past the end of the environment. `vector` is zeroed. */
static void copy_auxiliary_vector(unsigned long *vector)
{
    for (unsigned long type = AT_IGNORE + 1; type < AUXILIARY_TYPES; type++) {
        errno = 0;
        unsigned long value = getauxval(type);
        if (value || errno == 0) {
            *vector++ = type;
            *vector++ = value;
        }
    }
}

/* bash replaces setenv with one that works only after main has begun. The old array is left as it was. */
bool variables_set(const char *name, const char *value)
{
    enum { AUXILIARY_SIZE = AUXILIARY_TYPES * sizeof(Elf64_auxv_t) };
    static const unsigned long *earlier_vector;
    /* The program is using its environment, and its children are not to be profiled. */
    if (process.is_attached)
        return true;
    size_t count = 0, kept = 0, length = strlen(name);
    while (environ[count])
        count++;
    char *entry = memory_format("%s=%s", name, value);
    char **grown = entry ? memory_alloc((count + 2) * sizeof *grown + AUXILIARY_SIZE) : NULL;
    if (!grown) {
        memory_free(entry);
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (strncmp(environ[i], entry, length + 1) != 0)
            grown[kept++] = environ[i];
    }
    grown[kept] = entry;
    unsigned long *vector = (unsigned long *)(grown + kept + 2);
    if (earlier_vector)
        memcpy(vector, earlier_vector, AUXILIARY_SIZE);
    else
        copy_auxiliary_vector(vector);
    earlier_vector = vector;
    environ = grown;
    return true;
}

/* NULL if it cannot be found. `inherited` is what an earlier process of the run found, if anything. */
static const char *own_path(const char *inherited)
{
    static const char *found;
    Dl_info self;
    char path[PATH_MAX];
    if (found || !dladdr(&found, &self))
        return found;
    if (inherited && inherited[0] == '/' && strcmp(inherited, self.dli_fname) == 0)
        return found = self.dli_fname;
    return found = realpath(self.dli_fname, path) ? memory_copy_text(path) : NULL;
}

int variables_claim(const char *name, const char **other_tool)
{
    unsigned failures = memory_failures();
    const char *value = list_find_variable(environ, name), *path = own_path(value);
    if (!path)
        return memory_failures() == failures ? 0 : -ENOMEM;
    if (value && *value && strcmp(basename(value), basename(path)) != 0 && strcmp(basename(value), "libprof.so") != 0) {
        *other_tool = value;
        return -EEXIST;
    }
    /* Another copy of libprof, named by an outer run, would keep a second profile of this process. */
    bool is_set = (value && strcmp(value, path) == 0) || variables_set(name, path);
    return is_set ? 0 : -ENOMEM;
}

static bool ends_in_file(const char *path, size_t length, const char *file)
{
    const char *slash = memrchr(path, '/', length), *last_part = slash ? slash + 1 : path;
    return (size_t)(path + length - last_part) == strlen(file) && memcmp(last_part, file, strlen(file)) == 0;
}

bool variables_add_to_list(const char *name, const char *file)
{
    unsigned failures = memory_failures();
    const char *value = list_find_variable(environ, name) ?: "", *own = own_path(NULL);
    char *list = own ? memory_alloc(strlen(value) + strlen(own) + strlen(file) + 2) : NULL, *end = list;
    if (!list)
        return memory_failures() == failures;
    for (const char *item = value; *item; item += strspn(item, ":")) {
        size_t length = strcspn(item, ":");
        if (length && !ends_in_file(item, length, file))
            end = stpcpy(mempcpy(end, item, length), ":");
        item += length;
    }
    stpcpy(mempcpy(end, own, (size_t)(basename(own) - own)), file);
    bool is_set = strcmp(list, value) == 0 || variables_set(name, list);
    memory_free(list);
    return is_set;
}

char *variables_path_beside_library(const char *file)
{
    const char *own = own_path(NULL);
    return own ? memory_format("%.*s%s", (int)(basename(own) - own), own, file) : NULL;
}
