#include "support.h"

TARGET long t_plugin(long n)
{
    return mix(n);
}
