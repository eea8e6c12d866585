/* LIBPROF_PRESETS: the files of this folder, which are in the notation of LIBPROF_FUNCTIONS_FILE. */
#ifndef LIBPROF_PRESETS_H
#define LIBPROF_PRESETS_H

#include <stdbool.h>

/* Stands for each preset that fits the program, with no complaint about those that do not. */
#define PRESETS_AUTO "auto"

#define PRESET_OPENMP "openmp"
#define PRESET_TORCH "torch"
/* Stands for PRESET_TORCH, with operators grouped by their inputs. */
#define PRESET_TORCH_SHAPES "torch-shapes"

/* Each name; what a program must load for the preset to match; and whether PRESETS_AUTO takes it. */
#define FOR_EACH_PRESET(X) \
    X(blas, "BLAS", true) \
    X(cublas, "cuBLAS", true) \
    X(nccl, "NCCL", true) \
    X(torch, "PyTorch", true) \
    X(tvm, "TVM module that was exported as a library", true) \
    X(mpi, "Open MPI or MPICH", true) \
    X(gloo, "Gloo", true) \
    X(openmp, "OpenMP runtime", true) \
    X(io, "glibc", false) \
    X(alloc, "malloc", false)

struct preset {
    const char *name, *subject, *text;
    bool is_automatic;
};

/* What stands in for the part of a preset that needs its library's help; NULL for most presets. */
const char *presets_stand_ins(const struct preset *preset);

/* NULL if there is none of that name. */
const struct preset *presets_find(const char *name);

#endif
