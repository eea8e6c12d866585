#include "preload/hooks/patches.h"

#include "preload/process/probe.h"
#include "preload/stacks/own_code.h"
#include "preload/store/messages.h"
#include "report/base/sys.h"

#include <string.h>
#include <sys/mman.h>

bool patches_are_held_back;

static const char *refusal_for(long error)
{
    return error == -ENOMEM ? "there was no memory to change the protection of its code"
                            : "the system forbids making code writable or executable (SELinux, seccomp or "
                              "MemoryDenyWriteExecute)";
}

/* Without MAP_FIXED the address is a hint, which the kernel follows if it is free. */
static void *map_if_near(uintptr_t hint, size_t size, uintptr_t start, uintptr_t end, uintptr_t reach)
{
    long result = SYS(mmap, hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1L, 0L);
    uintptr_t address = (uintptr_t)result;
    if (result < 0)
        return NULL;
    if ((address + size > end ? address + size : end) - (address < start ? address : start) < reach)
        return (void *)address;
    SYS(munmap, address, size);
    return NULL;
}

/* Below first: above an executable its heap grows, and above the libraries the stack. */
bool patches_map_near(struct patches *patches, size_t size, uintptr_t start, uintptr_t end, uintptr_t reach)
{
    uintptr_t page = machine_page_size();
    size = (size + page - 1) & -page;
    start &= -page;
    reach -= page;
    if (end - start + size >= reach)
        return false;
    void *area = map_if_near(0, size, start, end, reach);
    for (uintptr_t distance = size; !area && distance < reach && distance < start; distance += distance / 8 + page)
        area = map_if_near((start - distance) & -page, size, start, end, reach);
    for (uintptr_t distance = reach - size - page; !area && start + distance > end && distance > reach / 32;
         distance -= reach / 32)
        area = map_if_near((start + distance) & -page, size, start, end, reach);
    *patches = (struct patches){.trampolines = area, .size = size};
    return area != NULL;
}

void patches_seal(struct patches *patches, struct selection *selection)
{
    __builtin___clear_cache((char *)patches->trampolines, (char *)patches->trampolines + patches->size);
    long error = SYS(mprotect, patches->trampolines, patches->size, PROT_READ | PROT_EXEC);
    if (error)
        selection_skip_rest(selection, refusal_for(error));
    if (error || !patches->edits.count)
        patches_release(patches);
}

static int protection_of(const Elf64_Phdr *segment)
{
    return (segment->p_flags & PF_R ? PROT_READ : 0) | (segment->p_flags & PF_W ? PROT_WRITE : 0) | PROT_EXEC;
}

/* The code stays executable while it is written, since it may be libc's, which is running. */
static long protect_segment(const struct patches *patches, const struct object *object, const Elf64_Phdr *segment,
                            int added)
{
    uintptr_t first = object->base + segment->p_vaddr, start = UINTPTR_MAX, end = 0;
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
        return 0;
    for (const struct code_edit *edit = patches->edits.items; edit < patches->edits.items + patches->edits.count;
         edit++) {
        if (edit->address - first >= segment->p_memsz)
            continue;
        start = edit->address < start ? edit->address : start;
        end = edit->address + edit->size > end ? edit->address + edit->size : end;
    }
    start &= -machine_page_size();
    return end ? SYS(mprotect, start, end - start, protection_of(segment) | patches->extra_protection | added) : 0;
}

static void close_segments(const struct patches *patches, const struct object *object, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        long error = protect_segment(patches, object, &object->segments[i], 0);
        if (error)
            messages_warn(WARNING_COVERAGE, "the code of %s stays writable, because it cannot be protected again: %s",
                          object->name, sys_error_text(error));
    }
}

static const char *open_segments(const struct patches *patches, const struct object *object)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        long error = protect_segment(patches, object, &object->segments[i], PROT_WRITE);
        if (error) {
            close_segments(patches, object, i);
            return refusal_for(error);
        }
    }
    return NULL;
}

/* Not memcpy, which may be what is half patched. */
static void copy_code(volatile uint8_t *to, const volatile uint8_t *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        to[i] = from[i];
}

static void write_code(const struct code_edit *edit, const uint8_t *bytes)
{
    copy_code((uint8_t *)edit->address, bytes, edit->size);
    __builtin___clear_cache((char *)edit->address, (char *)edit->address + edit->size);
}

static uintptr_t mark_of(const struct patches *patches)
{
    return ~(uintptr_t)patches->trampolines;
}

/* The loader does not tell an object that has stayed from one that was closed and opened again at the same address,
 * and nor do the patches, which the program may overwrite. The rest of the object's last page belongs to nobody. */
static void leave_mark(struct patches *patches, const struct object *object)
{
    uintptr_t start, end;
    object_extent(object, &start, &end);
    uintptr_t *mark = (uintptr_t *)((end + machine_page_size() - 1) & -machine_page_size()) - 1;
    if ((uintptr_t)mark < end || !object_segment_at(object, end - 1, 1, PF_W) || !probe_is_writable((uintptr_t)mark))
        return;
    *mark = mark_of(patches);
    patches->mark = mark;
}

bool patches_mark_remains(const struct patches *patches)
{
    return patches->mark && probe_is_readable((uintptr_t)patches->mark) && *patches->mark == mark_of(patches);
}

const char *patches_commit(struct patches *patches, const struct object *object)
{
    const char *refusal = patches_are_held_back ? NULL : open_segments(patches, object);
    if (refusal)
        return refusal;
    for (size_t i = 0; i < patches->edits.count; i++) {
        struct code_edit *edit = &patches->edits.items[i];
        copy_code(edit->original, (const uint8_t *)edit->address, edit->size);
        if (!patches_are_held_back)
            write_code(edit, edit->patched);
    }
    if (!patches_are_held_back)
        close_segments(patches, object, object->segment_count);
    if (patches->trampolines) {
        own_code_add_trampolines(patches->trampolines, patches->size);
        leave_mark(patches, object);
    }
    return NULL;
}

/* A debugger's breakpoint may sit at the start. */
static bool holds(const struct code_edit *edit, const uint8_t *bytes)
{
    const uint8_t *code = (const uint8_t *)edit->address;
    size_t hidden = machine_is_breakpoint(code) ? MACHINE_BREAKPOINT_SIZE : 0;
    return memcmp(code + hidden, bytes + hidden, edit->size - hidden) == 0;
}

enum edit_state patches_state_of(const struct code_edit *edit)
{
    if (holds(edit, edit->patched))
        return EDIT_IN_PLACE;
    return memcmp((const void *)edit->address, edit->original, edit->size) == 0 ? EDIT_UNDONE : EDIT_OVERWRITTEN;
}

const char *patches_revert(struct patches *patches, const struct object *object)
{
    const char *refusal = open_segments(patches, object);
    if (refusal)
        return refusal;
    for (size_t i = patches->edits.count; i-- > 0;) {
        /* What the program has overwritten since is its own. */
        if (patches_state_of(&patches->edits.items[i]) == EDIT_IN_PLACE)
            write_code(&patches->edits.items[i], patches->edits.items[i].original);
    }
    close_segments(patches, object, object->segment_count);
    patches_abandon(patches);
    return NULL;
}

bool patches_remain(const struct patches *patches, const struct object *object)
{
    if (patches_mark_remains(patches))
        return true;
    for (size_t i = 0; i < patches->edits.count; i++) {
        const struct code_edit *edit = &patches->edits.items[i];
        /* A short jump could be in a rebuilt file by chance. */
        if (edit->size == MACHINE_LONGEST_JUMP && object_segment_at(object, edit->address, edit->size, PF_X) &&
            probe_is_readable(edit->address) && probe_is_readable(edit->address + edit->size - 1) &&
            patches_state_of(edit) == EDIT_IN_PLACE)
            return true;
    }
    return false;
}

void patches_release(struct patches *patches)
{
    if (patches->trampolines) {
        own_code_remove_trampolines(patches->trampolines);
        SYS(munmap, patches->trampolines, patches->size);
    }
    memory_free(patches->edits.items);
    memory_free(patches->moves.items);
    *patches = (struct patches){0};
}

void patches_abandon(struct patches *patches)
{
    patches->trampolines = NULL;
    patches_release(patches);
}
