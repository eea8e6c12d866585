// Kernels of known count and length for `make gpu-check`; scripts/gpu_check/judge_kernels.py holds what to expect.
// Its argument is how it ends: "sync", "reset", "fork", "running", "threads" or "_exit".
#include "check.h"

#include <cstring>
#include <cuda.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

__device__ void spin(unsigned long long ns)
{
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < ns);
}

#define KERNEL(name, ns) \
    __global__ void name() \
    { \
        spin(ns); \
    }

KERNEL(one_ms, 1000000)
KERNEL(two_ms, 2000000)
KERNEL(in_graph, 1000000)
KERNEL(by_driver, 1000000)
KERNEL(cooperative, 1000000)
KERNEL(configured, 1000000)
KERNEL(from_thread, 1000000)
KERNEL(tiny, 0)
KERNEL(never_runs, 0)
KERNEL(background, 0)
KERNEL(left_running, 300000000)

// Each part waits for its kernels after its range has ended, so only the two streams ever overlap.
struct Part {
    explicit Part(const char *name)
    {
        nvtxRangePushA(name);
    }

    ~Part()
    {
        nvtxRangePop();
        CHECK(cudaGetLastError());
        CHECK(cudaDeviceSynchronize());
    }
};

static void launch_on_default_stream()
{
    Part part("default");
    for (int i = 0; i < 10; i++)
        one_ms<<<1, 1>>>();
}

extern "C" __attribute__((noinline)) void launch_on_two_streams(const cudaStream_t *streams)
{
    Part part("streams");
    for (int i = 0; i < 20; i++)
        two_ms<<<1, 1, 0, streams[i % 2]>>>();
}

static void launch_by_other_routes(cudaStream_t stream)
{
    decltype(&cuLaunchKernel) launch;
    cudaFunction_t runs, fails;
    CHECK(cudaGetDriverEntryPointByVersion("cuLaunchKernel", (void **)&launch, CUDART_VERSION, cudaEnableDefault));
    CHECK(cudaGetFuncBySymbol(&runs, (void *)by_driver));
    CHECK(cudaGetFuncBySymbol(&fails, (void *)never_runs));
    Part part("routes");
    cudaLaunchConfig_t config = {dim3(1), dim3(1), 0, stream};
    for (int i = 0; i < 4; i++) {
        CHECK(cudaError_t(launch(runs, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr)));
        CHECK(cudaLaunchCooperativeKernel((void *)cooperative, dim3(1), dim3(1), nullptr, 0, stream));
        CHECK(cudaLaunchKernelEx(&config, configured));
    }
    // No GPU takes a block this large.
    if (launch(fails, 1, 1, 1, 4096, 1, 1, 0, stream, nullptr, nullptr) == CUDA_SUCCESS)
        exit(1);
}

static void replay_graph(cudaStream_t stream)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 3; i++)
        in_graph<<<1, 1, 0, stream>>>();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    Part part("graph");
    for (int i = 0; i < 4; i++)
        CHECK(cudaGraphLaunch(executable, stream));
}

// The peak is 257 MiB, though 321 are allocated in all.
static void copy_and_fill()
{
    static char host[1 << 20];
    void *device, *large;
    CHECK(cudaMalloc(&device, sizeof host));
    for (size_t mib : {256, 64}) {
        CHECK(cudaMalloc(&large, mib << 20));
        CHECK(cudaFree(large));
    }
    Part part("copies");
    CHECK(cudaMemset(device, 1, sizeof host));
    CHECK(cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost));
}

static void launch_until_exit()
{
    do
        background<<<1, 1>>>();
    while (cudaGetLastError() == cudaSuccess);
    pause();
}

static void end(const char *ending)
{
    if (strcmp(ending, "reset") == 0)
        CHECK(cudaDeviceReset());
    if (strcmp(ending, "running") == 0)
        left_running<<<1, 1>>>();
    if (strcmp(ending, "threads") == 0) {
        std::thread(launch_until_exit).detach();
        std::thread(launch_until_exit).detach();
        usleep(100000);
    }
    if (strcmp(ending, "_exit") == 0)
        _exit(0);
    int status = 0;
    if (strcmp(ending, "fork") == 0 && fork() == 0)
        exit(0);
    if (wait(&status) > 0 && status != 0)
        exit(1);
}

int main(int argc, char **argv)
{
    cudaStream_t streams[2];
    require_gpu();
    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreate(&stream));
    launch_on_default_stream();
    // Some releases of CUPTI can lose the times of kernels that follow an idle spell.
    usleep(100000);
    launch_on_two_streams(streams);
    launch_by_other_routes(streams[0]);
    replay_graph(streams[0]);
    copy_and_fill();
    std::thread([] {
        from_thread<<<1, 1>>>();
        CHECK(cudaDeviceSynchronize());
    }).join();
    for (int i = 0; i < 200; i++)
        tiny<<<1, 1>>>();
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    end(argc > 1 ? argv[1] : "sync");
    puts("ok");
}
