#include "support.h"

#include <map>
#include <string>
#include <vector>

namespace shapes
{
OPAQUE long area(long side)
{
    return mix(side);
}
OPAQUE long area(long width, long height)
{
    return mix(width) + height;
}
template <typename Key, typename Value> OPAQUE long count(const Key &key)
{
    return mix(sizeof key + sizeof(Value));
}
} // namespace shapes

// gcc makes a copy of this for its one constant argument, and names it hot.constprop.0.
extern "C" {
static __attribute__((noinline)) long hot(long n, long factor)
{
    return mix(n) * factor + rand() % factor;
}
}

int main(int argc, char **)
{
    long sum = shapes::area(argc) + shapes::area(argc, 2) + shapes::area(argc, 3) + shapes::count<int, long>(argc);
    sum += shapes::count<std::string, std::map<std::string, std::vector<std::string>>>("a");
    for (long n = 0; n < 7; n++)
        sum += hot(n, 77);
    return sum == 0 || ok();
}
