#include "cli/commands/stacks/address_space.h"

#include "cli/live/proc_files.h"
#include "report/base/array.h"
#include "report/base/path.h"
#include "report/base/sys.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define VDSO "[vdso]"
#define DELETED " (deleted)"

enum { PAGE = 4096, LARGEST_PAGE = 65536 };

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* To read a device's registers could change them. */
static bool is_of_device(const char *path)
{
    if (starts_with(path, "/dev/"))
        return !starts_with(path, "/dev/zero") && !starts_with(path, "/dev/shm/");
    return starts_with(path, "/sys/") || starts_with(path, "anon_inode:");
}

static void add_to_object(struct address_space *space, struct mapped_range range, uint64_t offset, const char *path)
{
    struct mapped_object *object = space->objects.count ? &space->objects.items[space->objects.count - 1] : NULL;
    bool is_same_file = object && strcmp(object->path, path) == 0;
    /* lld starts several segments in a small file's first page. */
    bool shares_first_page = is_same_file && object->end - object->start == (uintptr_t)getpagesize() &&
                             range.start - object->start <= LARGEST_PAGE &&
                             (object->end == range.start || (range.is_code && !object->has_code));
    if (offset == 0 && !shares_first_page) {
        if (!(object = ARRAY_APPEND(&space->objects)))
            return;
        *object = (struct mapped_object){.start = range.start, .end_of_first_range = range.end, .path = path};
    } else if (!is_same_file) {
        return;
    }
    object->end = range.end;
    object->has_code |= range.is_code;
}

static char *after_field(char *text)
{
    text += strcspn(text, " ");
    return text + strspn(text, " ");
}

/* START-END RIGHTS OFFSET DEVICE INODE PATH */
static void add_line(struct address_space *space, char *line)
{
    char *rights = after_field(line), *offset = after_field(rights), *dash;
    const char *path = after_field(after_field(after_field(offset)));
    if (!*offset)
        return;
    struct mapped_range range = {.start = strtoull(line, &dash, 16), .is_code = rights[2] == 'x'};
    range.end = strtoull(dash + 1, NULL, 16);
    if (is_of_device(path))
        return;
    struct mapped_range *added = rights[0] == 'r' ? ARRAY_APPEND(&space->ranges) : NULL;
    if (added)
        *added = range;
    if (*path == '/' || strcmp(path, VDSO) == 0)
        add_to_object(space, range, strtoull(offset, NULL, 16), path);
}

static void mark_program(struct address_space *space)
{
    char link[32], program[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", space->pid);
    if (readlink(link, program, sizeof program - 1) < 0)
        return;
    ARRAY_EACH(object, space->objects)
        object->is_program = strcmp(object->path, program) == 0;
}

int address_space_open(struct address_space *space, int pid, struct object_files *files)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", pid);
    *space = (struct address_space){.pid = pid, .memory_fd = sys_open(path, O_RDONLY, 0), .files = files};
    snprintf(space->root, sizeof space->root, "/proc/%d/root", pid);
    if (space->memory_fd < 0)
        return space->memory_fd;
    if (!(space->maps = proc_files_read(pid, "maps", NULL)))
        return -errno;
    for (char *rest = space->maps, *line; (line = strsep(&rest, "\n"));)
        add_line(space, line);
    mark_program(space);
    return space->ranges.count ? 0 : -ESRCH;
}

void address_space_forget(struct address_space *space)
{
    map_free(&space->pages);
    list_free(&space->copies);
    space->copies = (string_list){0};
}

void address_space_close(struct address_space *space)
{
    address_space_forget(space);
    if (space->memory_fd >= 0)
        close(space->memory_fd);
    memory_free(space->objects.items);
    memory_free(space->ranges.items);
    memory_free(space->maps);
}

static int compare_to_range(const void *key, const void *item)
{
    const struct mapped_range *range = item;
    uintptr_t address = *(const uintptr_t *)key;
    return (address >= range->end) - (address < range->start);
}

static const struct mapped_range *find_range(const struct address_space *space, uintptr_t address)
{
    return bsearch(&address, space->ranges.items, space->ranges.count, sizeof *space->ranges.items, compare_to_range);
}

bool address_space_is_code(const struct address_space *space, uintptr_t address)
{
    const struct mapped_range *range = find_range(space, address);
    return range && range->is_code;
}

static char *new_copy(struct address_space *space, size_t size)
{
    char *copy = memory_alloc(size), **place = copy ? ARRAY_APPEND(&space->copies) : NULL;
    if (place)
        return *place = copy;
    memory_free(copy);
    return NULL;
}

static const char *view_page(struct address_space *space, uintptr_t start)
{
    if (!find_range(space, start))
        return NULL;
    char *copy = (char *)map_get(&space->pages, NUMBER_KEY(start));
    if (copy)
        return copy;
    copy = new_copy(space, PAGE);
    if (!copy || pread(space->memory_fd, copy, PAGE, (off_t)start) != PAGE)
        return NULL;
    map_set(&space->pages, NUMBER_KEY(start), (uintptr_t)copy);
    return copy;
}

bool address_space_read(struct address_space *space, uintptr_t address, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % PAGE, part = size - done < PAGE - offset ? size - done : PAGE - offset;
        const char *page = view_page(space, address + done - offset);
        if (!page)
            return false;
        memcpy((char *)bytes + done, page + offset, part);
        done += part;
    }
    return true;
}

const void *address_space_view(void *space, uintptr_t address, size_t size)
{
    size_t offset = address % PAGE;
    if (size <= PAGE - offset) {
        const char *page = view_page(space, address - offset);
        return page ? page + offset : NULL;
    }
    char *copy = new_copy(space, size + sizeof address);
    return copy && address_space_read(space, address, copy, size) ? copy : NULL;
}

uintptr_t address_space_word(struct address_space *space, uintptr_t address)
{
    uintptr_t word;
    return address_space_read(space, address, &word, sizeof word) ? word : 0;
}

struct mapped_object *address_space_object(const struct address_space *space, uintptr_t address)
{
    ARRAY_EACH(object, space->objects) {
        if (object->has_code && address >= object->start && address < object->end)
            return object;
    }
    return NULL;
}

/* The same path may hold another file, in this namespace or by now. The first page has the build id. */
static int open_if_mapped(struct address_space *space, const struct mapped_object *object, const char *path)
{
    enum { COMPARED = 1024 };
    char on_disk[COMPARED], mapped[COMPARED];
    struct stat status;
    int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? sys_open(path, O_RDONLY, 0) : -1;
    if (fd < 0)
        return -1;
    ssize_t size = pread(fd, on_disk, sizeof on_disk, 0);
    if (size > 0 && address_space_read(space, object->start, mapped, (size_t)size) &&
        memcmp(on_disk, mapped, (size_t)size) == 0)
        return fd;
    close(fd);
    return -1;
}

/* The maps give the process's own path if it is in a container, but ours if it has only called chroot. */
static int open_file(struct address_space *space, const struct mapped_object *object, char path[PATH_MAX])
{
    path_format(path, "%s%s", space->root, object->path);
    int fd = open_if_mapped(space, object, path);
    if (fd >= 0)
        return fd;
    path_format(path, "%s", object->path);
    if ((fd = open_if_mapped(space, object, path)) >= 0)
        return fd;
    if (object->is_program)
        path_format(path, "/proc/%d/exe", space->pid);
    else
        path_format(path, "/proc/%d/map_files/%" PRIxPTR "-%" PRIxPTR, space->pid, object->start,
                    object->end_of_first_range);
    return open_if_mapped(space, object, path);
}

/* The kernel maps the whole of its image. */
static int copy_vdso(struct address_space *space, const struct mapped_object *object)
{
    const void *image = address_space_view(space, object->start, object->end - object->start);
    int fd = image ? (int)SYS(memfd_create, "vdso", 0) : -1;
    if (fd < 0 || sys_write_all(fd, image, object->end - object->start) == 0)
        return fd;
    close(fd);
    return -1;
}

struct object_file *address_space_file(struct address_space *space, struct mapped_object *object)
{
    if (object->file)
        return object->file;
    char path[PATH_MAX] = "", name[NAME_MAX + 1];
    int fd = strcmp(object->path, VDSO) == 0 ? copy_vdso(space, object) : open_file(space, object, path);
    const char *base = basename(object->path), *mark = strstr(base, DELETED);
    snprintf(name, sizeof name, "%.*s", (int)(mark ? (size_t)(mark - base) : strlen(base)), base);
    object->file = object_files_add(space->files, fd, name, path, space->root);
    const Elf64_Phdr *first =
        object->file && object->file->fd >= 0 ? elf_file_segment(&object->file->symbols.own, PT_LOAD) : NULL;
    object->bias = object->start - (first ? first->p_vaddr / PAGE * PAGE : 0);
    return object->file;
}
