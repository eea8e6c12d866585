// what: Exceptions pass wrapped calls under LLVM's unwinder and under libunwind, on several threads.
// build: g++ -O2 $SRC/exc_other_unwinders.cc -o exc_other_unwinders -pthread -Wl,--no-as-needed -l:libunwind.so.8 && g++ -O2 $SRC/exc_other_unwinders.cc -o llvm -pthread -Wl,--no-as-needed -l:libunwind.so.1
// functions: t_*
// expect: t_throw=800 t_clean=800 t_catch=800
// exit: 0
#include "check.h"
#include <thread>

static thread_local long cleaned;

struct guard {
    ~guard() { cleaned++; }
};

TARGET long t_throw(long n)
{
    if (n % 2)
        throw static_cast<int>(n);
    return mix(n);
}

TARGET long t_clean(long n)
{
    guard counted;
    return t_throw(n) + 1;
}

TARGET long t_catch(long n)
{
    try {
        return t_clean(n);
    } catch (int thrown) {
        return -thrown;
    }
}

static void work()
{
    for (long n = 0; n < 200; n++)
        CHECK(t_catch(n) == (n % 2 ? -n : mix(n) + 1) && cleaned == n + 1);
}

int main(int argc, char **)
{
    std::thread other(work);
    work();
    other.join();
    return argc == 1 ? execl("./llvm", "llvm", "again", nullptr) : ok();
}
