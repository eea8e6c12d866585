/* Knows the _init of glibc's start files, which calls __gmon_start__, from one that a library brings itself. */
#ifndef LIBPROF_START_FILES_H
#define LIBPROF_START_FILES_H

#include "instructions.h"

enum { START_FILES_INIT_SIZE = 4 * INSTRUCTION_SIZE }; /* the most bytes that are read */

/* Where _init goes on: it makes a frame, and leaves the call to a helper. `init` itself if it is other code. */
static inline uintptr_t start_files_follow_init(uintptr_t init)
{
    for (uintptr_t address = init; address < init + START_FILES_INIT_SIZE; address += INSTRUCTION_SIZE) {
        uint32_t code = instruction_at((const void *)address);
        if (instruction_is_direct_call(code))
            return instruction_branch_target(code, address);
    }
    return init;
}

/* The slot whose function the code begins by calling unless it is null; or 0 if it is other code. */
static inline uintptr_t start_files_slot_called_by(uintptr_t code)
{
    const uint32_t skip_if_null = 0xB4000040; /* cbz x0, . + 8 */
    const uint8_t *bytes = (const uint8_t *)code;
    return instruction_at(bytes + 2 * INSTRUCTION_SIZE) == skip_if_null ? instruction_slot_loaded_by(bytes, code) : 0;
}

#endif
