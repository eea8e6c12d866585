// what: C++20 coroutines resume inside wrapped calls, and throw through them.
// build: g++ -O2 -std=c++20 $SRC/coro_cpp20.cc -o coro_cpp20
// only: gcc, because clang 14 crashes on it
// functions: *@coro_cpp20
// expect: t_resume=51 t_step=51
// exit: 0
#include "check.h"
#include <coroutine>

struct task {
    struct promise_type {
        task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { throw; }
    };
    std::coroutine_handle<promise_type> handle;
};

TARGET long t_step(long n)
{
    if (n == 50)
        throw 50L;
    return mix(n);
}

static task count()
{
    for (long n = 0; t_step(n) == mix(n); n++)
        co_await std::suspend_always{};
}

TARGET void t_resume(task *counter) { counter->handle.resume(); }

int main()
{
    task counter = count();
    try {
        for (;;)
            t_resume(&counter);
    } catch (long last) {
        CHECK(last == 50);
    }
    return ok();
}
