#include "support.h"

#include <string>

namespace ns
{
struct Thing {
    OPAQUE std::string name()
    {
        return std::to_string(mix(1));
    }
    OPAQUE long add(double number) const
    {
        return mix(static_cast<long>(number));
    }
    OPAQUE long add(int number) const
    {
        return mix(number);
    }
};
template <typename Value> struct Box {
    OPAQUE long operator<(long other) const
    {
        return mix(other);
    }
};
template <typename Value> OPAQUE Value twice(Value value)
{
    return value + static_cast<Value>(mix(2));
}
} // namespace ns

int main()
{
    ns::Thing thing;
    volatile long sum = thing.add(1.0) + thing.add(1) + (ns::Box<ns::Box<int>>() < 1) + ns::twice(1) + ns::twice(1L);
    return sum == 0 || thing.name().empty() || ok();
}
