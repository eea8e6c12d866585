#ifndef LIBPROF_TENSORS_H
#define LIBPROF_TENSORS_H

#include "preload/arguments/group_text.h"
#include "preload/arguments/peek.h"

/* Hook code. Adds a string such as "float32[1, 784], float32[784, 10]" for the tensors among `count` arguments of a
 * call in TVM's packed convention. Returns false, having added only part, if they cannot be read. */
bool tensors_describe(struct group_text *text, struct peek *peek, uintptr_t arguments, int64_t count);

#endif
