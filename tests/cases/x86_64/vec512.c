// what: AVX-512 arguments and results survive, on the first call too.
// build: gcc -O2 $SRC/vec512.c -o vec512 -mavx512f
// functions: t_*
// expect: t_add=20
// exit: 0
#include "../check.h"

typedef long vector __attribute__((vector_size(64)));

TARGET vector t_add(vector a, vector b) { return a + b * 3; }

int main(void)
{
    for (long n = 0; n < 20; n++) {
        vector a = {0, 1, 2, 3, 4, 5, 6, 7}, sum = t_add(a + n, a);
        for (int i = 0; i < 8; i++)
            CHECK(sum[i] == 4L * i + n);
    }
    return ok();
}
