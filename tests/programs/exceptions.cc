// Throws from inside libstdc++ and through its templates, on four threads.
#include <cstdio>
#include <future>
#include <map>
#include <regex>
#include <sstream>
#include <stdexcept>
#include <vector>

extern "C" __attribute__((noinline)) long provoke(int n)
{
    std::istringstream text("x");
    text.exceptions(std::ios::failbit);
    switch (n % 5) {
    case 0:
        return std::stoi("not a number");
    case 1:
        return std::map<int, int>{{0, 1}}.at(n);
    case 2:
        return std::regex("(unclosed").mark_count();
    case 3:
        return (text >> n).good();
    default:
        return n;
    }
}

static std::string work(int first)
{
    std::string log;
    for (int n = first; n < first + 100; n++) {
        try {
            try {
                log += std::to_string(provoke(n));
            } catch (const std::logic_error &) {
                std::throw_with_nested(std::runtime_error("nested"));
            }
        } catch (const std::exception &error) {
            log += error.what();
        }
    }
    throw std::range_error(log);
}

int main()
{
    std::vector<std::future<std::string>> results(4);
    for (int i = 0; i < 4; i++)
        results[i] = std::async(std::launch::async, work, 100 * i);
    for (auto &result : results) {
        try {
            result.get();
        } catch (const std::range_error &error) {
            puts(error.what());
        }
    }
}
