/* Runs two of oneDNN's primitives, each large enough to be divided among threads. */
#include "libprof.h"

#include <dnnl.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) ((call) == dnnl_success ? (void)0 : abort())

enum { SIDE = 512 };

static float plain[SIDE * SIDE], turned[SIDE * SIDE];

int main(void)
{
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_memory_desc_t by_rows, by_columns;
    dnnl_memory_t from, to;
    dnnl_primitive_desc_t description;
    dnnl_primitive_t reorder, relu;
    dnnl_eltwise_desc_t operation;
    CHECK(dnnl_engine_create(&engine, dnnl_cpu, 0));
    CHECK(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
    CHECK(dnnl_memory_desc_init_by_tag(&by_rows, 2, (dnnl_dims_t){SIDE, SIDE}, dnnl_f32, dnnl_ab));
    CHECK(dnnl_memory_desc_init_by_tag(&by_columns, 2, (dnnl_dims_t){SIDE, SIDE}, dnnl_f32, dnnl_ba));
    CHECK(dnnl_memory_create(&from, &by_rows, engine, plain));
    CHECK(dnnl_memory_create(&to, &by_columns, engine, turned));
    CHECK(dnnl_reorder_primitive_desc_create(&description, &by_rows, engine, &by_columns, engine, NULL));
    CHECK(dnnl_primitive_create(&reorder, description));
    CHECK(dnnl_eltwise_forward_desc_init(&operation, dnnl_forward_inference, dnnl_eltwise_relu, &by_rows, 0, 0));
    CHECK(dnnl_primitive_desc_create(&description, &operation, NULL, engine, NULL));
    CHECK(dnnl_primitive_create(&relu, description));
    for (int i = 0; i < SIDE * SIDE; i++)
        plain[i] = (float)(i % 7 - 3);
    for (int step = 0; step < 10; step++) {
        libprof_begin("step");
        for (int i = 0; i < 2; i++)
            CHECK(dnnl_primitive_execute(relu, stream, 2,
                                         (dnnl_exec_arg_t[]){{DNNL_ARG_SRC, from}, {DNNL_ARG_DST, from}}));
        CHECK(
            dnnl_primitive_execute(reorder, stream, 2, (dnnl_exec_arg_t[]){{DNNL_ARG_SRC, from}, {DNNL_ARG_DST, to}}));
        libprof_end();
    }
    printf("%f %f\n", turned[SIDE], turned[6 * SIDE]);
    return 0;
}
