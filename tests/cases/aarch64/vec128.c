// what: All lanes of eight NEON arguments and of a result in four registers survive, also on a thread's first call.
// build: gcc -O2 $SRC/vec128.c -o vec128 -pthread
// functions: t_*
// expect: t_combine=10000
// exit: 0
#include "../check.h"
#include <pthread.h>

typedef double vec __attribute__((vector_size(16)));
struct four {
    vec parts[4];
};

TARGET struct four t_combine(vec a, vec b, vec c, vec d, vec e, vec f, vec g, vec h)
{
    return (struct four){{a + b, c + d, e + f, g + h}};
}

static void *run(void *arg)
{
    for (long n = 0; n < 5000; n++) {
        vec v = {(double)n + 1, (double)n + 2};
        struct four r = t_combine(v, v * 2, v * 3, v * 4, v * 5, v * 6, v * 7, v * 8);
        for (int i = 0; i < 8; i++)
            CHECK(r.parts[i / 2][i % 2] == (3 + i / 2 * 4) * v[i % 2]);
    }
    return arg;
}

int main(void)
{
    pthread_t t;
    run(NULL);
    CHECK(!pthread_create(&t, NULL, run, NULL) && !pthread_join(t, NULL));
    return ok();
}
