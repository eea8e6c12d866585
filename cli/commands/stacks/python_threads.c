#include "cli/commands/stacks/python_threads.h"

#include "cli/commands/stacks/machine_frames.h"
#include "report/base/array.h"
#include "report/base/text.h"
#include "report/python/source_scopes.h"

#include <stdio.h>
#include <string.h>

/* The offsets of these lists change between patch releases, so they are searched for, this many bytes in. */
enum { SEARCHED_OF_RUNTIME = 1024, SEARCHED_OF_INTERPRETER = 8192, MOST_THREADS = 1 << 16, WORD = sizeof(uintptr_t) };

enum export {
    RUNTIME,
    VERSION,
    SINCE_3_10,
    SINCE_3_9,
    FREE_THREADED,
    CODE_TYPE,
    STRING_TYPE,
    BYTES_TYPE,
    LOOP,
    EXPORT_COUNT
};

static const char *const export_names[EXPORT_COUNT] = {[RUNTIME] = "_PyRuntime",
                                                       [VERSION] = "Py_Version",
                                                       [SINCE_3_10] = "Py_NewRef",
                                                       [SINCE_3_9] = "PyCMethod_New",
                                                       [FREE_THREADED] = "_Py_DecRefShared",
                                                       [CODE_TYPE] = "PyCode_Type",
                                                       [STRING_TYPE] = "PyUnicode_Type",
                                                       [BYTES_TYPE] = "PyBytes_Type",
                                                       [LOOP] = "_PyEval_EvalFrameDefault"};

struct exports {
    uintptr_t addresses[EXPORT_COUNT];
    uintptr_t bias; /* of the object being searched */
};

static void note_export(const struct elf_symbol *symbol, void *context)
{
    struct exports *exports = context;
    const char *name = symbol->name + (*symbol->name == '_');
    unsigned index = strncmp(name, "Py", 2) == 0 ? text_find(export_names, EXPORT_COUNT, symbol->name) : EXPORT_COUNT;
    if (index < EXPORT_COUNT && !exports->addresses[index] && ELF64_ST_BIND(symbol->entry->st_info) != STB_LOCAL)
        exports->addresses[index] = exports->bias + symbol->entry->st_value;
}

/* The executable comes first: if it names a library's variable, it has the copy that is in use. */
static const struct mapped_object *find_exports(struct address_space *space, struct exports *exports)
{
    for (int is_second_pass = 0; is_second_pass <= 1; is_second_pass++) {
        ARRAY_EACH(object, space->objects) {
            bool is_wanted = is_second_pass ? strstr(basename(object->path), "python") != NULL : object->is_program;
            const struct object_file *file = is_wanted && object->has_code ? address_space_file(space, object) : NULL;
            if (!file)
                continue;
            exports->bias = object->bias;
            symbol_files_visit(&file->symbols, note_export, exports);
            if (exports->addresses[LOOP])
                return object;
        }
    }
    return NULL;
}

static bool has_same_fields(struct address_space *space, const struct python_layout *layout, uintptr_t code_type)
{
    return address_space_word(space, code_type + layout->object.header + PYTHON_SIZE_OF_INSTANCE) == layout->code.size;
}

static bool is_state_of(struct address_space *space, uintptr_t state, uintptr_t interpreter)
{
    return state % WORD == 0 && address_space_word(space, state + PYTHON_INTERPRETER_OF_THREAD) == interpreter;
}

/* A pthread_t points at glibc's record of the thread. On some processors that begins with its own address, and on all
 * it has its place in a list just before the id. */
static bool is_thread(struct address_space *space, uintptr_t thread)
{
    uintptr_t links = thread + machine_facts.tid_of_pthread - 2 * WORD;
    return address_space_word(space, thread) == thread ||
           address_space_word(space, address_space_word(space, links) + WORD) == links;
}

static int tid_of_state(struct python_threads *python, uintptr_t state)
{
    struct address_space *space = python->reader.memory;
    uintptr_t thread = address_space_word(space, state + python->reader.layout->id_of_thread);
    int tid;
    if (!is_thread(space, thread) ||
        !address_space_read(space, thread + machine_facts.tid_of_pthread, &tid, sizeof tid))
        return 0;
    return tid;
}

/* Adds the whole list that `state` is in. */
static void add_states(struct python_threads *python, uintptr_t state, uintptr_t interpreter)
{
    struct address_space *space = python->reader.memory;
    for (unsigned steps = 0; steps < MOST_THREADS; steps++) {
        uintptr_t previous = address_space_word(space, state + PYTHON_PREVIOUS_THREAD);
        if (!is_state_of(space, previous, interpreter))
            break;
        state = previous;
    }
    for (unsigned steps = 0; steps < MOST_THREADS && is_state_of(space, state, interpreter); steps++) {
        struct python_thread *thread = ARRAY_APPEND(&python->threads);
        if (thread)
            *thread = (struct python_thread){tid_of_state(python, state), state};
        state = address_space_word(space, state + PYTHON_NEXT_THREAD);
    }
}

/* An interpreter is known by this: it points at the state of a running thread, which points back. */
static void search_interpreter(struct python_threads *python, uintptr_t interpreter)
{
    struct address_space *space = python->reader.memory;
    for (size_t offset = 0; offset < SEARCHED_OF_INTERPRETER; offset += WORD) {
        uintptr_t state = address_space_word(space, interpreter + offset);
        if (is_state_of(space, state, interpreter) && tid_of_state(python, state) > 0) {
            add_states(python, state, interpreter);
            return;
        }
    }
}

static void search_runtime(struct python_threads *python, uintptr_t runtime)
{
    struct address_space *space = python->reader.memory;
    struct map seen = {0};
    for (size_t offset = 0; offset < SEARCHED_OF_RUNTIME; offset += WORD) {
        uintptr_t pointer = address_space_word(space, runtime + offset);
        if (pointer % WORD == 0 && address_space_view(space, pointer, WORD) &&
            map_add(&seen, NUMBER_KEY(pointer), 1) == 1)
            search_interpreter(python, pointer);
    }
    map_free(&seen);
}

void python_threads_find(struct python_threads *python, struct address_space *space)
{
    struct exports exports = {0};
    const uintptr_t *at = exports.addresses;
    *python = (struct python_threads){0};
    const struct mapped_object *object = find_exports(space, &exports);
    if (!object)
        return;
    unsigned long version = at[VERSION] ? address_space_word(space, at[VERSION])
                                        : python_layout_version_before_3_11(at[SINCE_3_10], at[SINCE_3_9]);
    const struct python_layout *layout = python_layout_of_release(version, at[FREE_THREADED]);
    if (!layout || !at[RUNTIME] || !has_same_fields(space, layout, at[CODE_TYPE])) {
        python->problem = memory_format("it has only native frames, because libprof cannot read the CPython in %s. It "
                                        "reads the releases from " PYTHON_KNOWN_VERSIONS,
                                        object->file->name);
        return;
    }
    python->reader =
        (struct python_reader){layout, at[CODE_TYPE], at[STRING_TYPE], at[BYTES_TYPE], address_space_view, space};
    python->object = object;
    python->loop = at[LOOP];
    search_runtime(python, at[RUNTIME]);
}

void python_threads_free(struct python_threads *python)
{
    memory_free(python->threads.items);
    memory_free(python->problem);
}

void python_calls_free(struct python_calls *calls)
{
    ARRAY_EACH(call, calls->calls) {
        memory_free(call->name);
        memory_free(call->file);
    }
    memory_free(calls->calls.items);
    *calls = (struct python_calls){0};
}

static void read_state(struct python_reader *reader, uintptr_t state, struct python_calls *calls)
{
    struct python_chain chain;
    python_chain_read(&chain, reader, state);
    calls->is_cut = chain.is_cut;
    for (const struct python_frame *frame = chain.frames; frame < chain.frames + chain.depth; frame++) {
        struct python_code_names names;
        struct python_call *call =
            python_code_read_names(reader, frame->place.code, &names) ? ARRAY_APPEND(&calls->calls) : NULL;
        if (!call) {
            calls->is_cut = true;
            return;
        }
        *call = (struct python_call){memory_copy_text(names.name), memory_copy_text(names.file), names.first_line,
                                     python_code_line(reader, frame->place.code, frame->place.offset), frame->anchor};
    }
}

/* A state that has just been made for a new thread still has the id of its maker, but no frames. */
void python_threads_read(struct python_threads *python, int own_tid, struct python_calls *calls)
{
    python_calls_free(calls);
    ARRAY_EACH(thread, python->threads) {
        if (!calls->calls.count && thread->own_tid == own_tid && tid_of_state(python, thread->state) == own_tid)
            read_state(&python->reader, thread->state, calls);
    }
}

void python_threads_qualify(const struct python_threads *python, const char *root, struct python_calls *calls)
{
    ARRAY_EACH(call, calls->calls) {
        if (python->reader.layout->minor >= 11 || !call->name || !call->file || *call->file != '/')
            continue;
        struct python_code_names names = {.first_line = call->first_line};
        snprintf(names.name, sizeof names.name, "%s", call->name);
        snprintf(names.file, sizeof names.file, "%s%s", root, call->file);
        python_source_qualify(&names);
        text_replace(&call->name, names.name);
    }
}
