#include "../check.h"

TARGET long t_leaf(long n) { return mix(n); }

TARGET long t_signing(long (*callee)(long), long n)
{
    long result = callee(n);
    KEEP(result);
    return result + 1;
}
