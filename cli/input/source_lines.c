#include "cli/input/source_lines.h"

#include "report/base/sys.h"
#include "report/elf/symbol_files.h"

#include <elfutils/libdw.h>
#include <fcntl.h>

typedef ARRAY_OF(struct code_location *) location_list;

/* A walk over the units, because clang writes no index of addresses. */
static void add_lines_of_unit(Dwarf_Die *unit, const location_list *locations)
{
    for (size_t i = 0; i < locations->count; i++) {
        struct code_location *location = locations->items[i];
        Dwarf_Addr address = location->address;
        Dwarf_Line *line = dwarf_haspc(unit, address) > 0 ? dwarf_getsrc_die(unit, address) : NULL;
        const char *file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
        int number = 0;
        if (file && dwarf_lineno(line, &number) == 0 && number > 0) {
            memory_free(location->file);
            location->file = text_as_utf8(file);
            location->line = (uint64_t)number;
        }
    }
}

int source_lines_open(const char *path, const char *identity)
{
    struct symbol_files files;
    int fd = -1;
    if (!symbol_files_reopen(&files, path, identity))
        fd = sys_open(files.debug.data ? files.debug_path : path, O_RDONLY, 0);
    symbol_files_close(&files);
    return fd;
}

/* All `locations` are in one file. */
static void add_lines(const location_list *locations)
{
    const struct code_location *first = locations->items[0];
    int fd = source_lines_open(text_or_empty(first->path), text_or_empty(first->identity));
    if (fd < 0)
        return;
    Dwarf *dwarf = dwarf_begin(fd, DWARF_C_READ);
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
        add_lines_of_unit(&unit, locations);
    dwarf_end(dwarf);
    close(fd);
}

void source_lines_add(struct profile *profile)
{
    ARRAY_OF(location_list) by_file = {0};
    struct map places = {0}; /* of each file's list, plus one */
    ARRAY_EACH(node, profile->nodes) {
        struct code_location *location = node->location;
        if (!location || location->line || location->file)
            continue;
        struct map_key file = {.texts = {location->path, location->identity}};
        size_t place = map_get(&places, &file);
        location_list *locations = place ? &by_file.items[place - 1] : ARRAY_APPEND(&by_file);
        if (!locations)
            break;
        if (!place)
            map_set(&places, &file, by_file.count);
        /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers */
        struct code_location **added = ARRAY_APPEND(locations);
        if (added)
            *added = location;
    }
    ARRAY_EACH(locations, by_file) {
        if (locations->count)
            add_lines(locations);
        memory_free(locations->items);
    }
    memory_free(by_file.items);
    map_free(&places);
}
