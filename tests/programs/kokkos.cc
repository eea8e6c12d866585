// usage: kokkos SCENE [Kokkos's options]
#include <Kokkos_Core.hpp>

#include <cstdio>
#include <impl/Kokkos_Profiling.hpp>
#include <string>

namespace physics
{
struct Tag {
};
struct Push {
    KOKKOS_FUNCTION void operator()(int) const
    {
    }
    KOKKOS_FUNCTION void operator()(Tag, int) const
    {
    }
};
} // namespace physics

static int own_tools_calls;

static void count_kernel(const char *, uint32_t, uint64_t *)
{
    own_tools_calls++;
}

static double work()
{
    Kokkos::View<double *> from("from", 1000), to("to", 1000);
    double sum = 0;
    uint32_t section;
    Kokkos::Profiling::createProfileSection("section", &section);
    for (int step = 0; step < 20; step++) {
        Kokkos::Profiling::pushRegion("step");
        Kokkos::Profiling::startSection(section);
        Kokkos::parallel_for(
            "5point", 1000, KOKKOS_LAMBDA(int i) { from(i) += i; });
        Kokkos::parallel_reduce(
            "sum", 1000, KOKKOS_LAMBDA(int i, double &part) { part += from(i); }, sum);
        Kokkos::parallel_scan(
            "prefix", 1000, KOKKOS_LAMBDA(int i, double &part, bool) { part += from(i); });
        Kokkos::parallel_for(10, physics::Push());
        Kokkos::parallel_for(Kokkos::RangePolicy<physics::Tag>(0, 10), physics::Push());
        Kokkos::deep_copy(to, from);
        Kokkos::Profiling::markEvent("event");
        Kokkos::Profiling::popRegion();
        Kokkos::Profiling::stopSection(section);
    }
    Kokkos::Profiling::destroyProfileSection(section);
    return sum + to(999);
}

int main(int argc, char **argv)
{
    std::string scene = argv[1];
    if (scene == "reads-variable")
        std::printf("%d\n", std::getenv("KOKKOS_PROFILE_LIBRARY") != nullptr);
    if (scene == "own-tool-before")
        Kokkos::Tools::Experimental::set_begin_parallel_for_callback(count_kernel);
    Kokkos::initialize(argc, argv);
    if (scene == "own-tool-after")
        Kokkos::Tools::Experimental::set_begin_parallel_for_callback(count_kernel);
    double result = work();
    Kokkos::finalize();
    std::printf("%f %d\n", result, own_tools_calls);
}
