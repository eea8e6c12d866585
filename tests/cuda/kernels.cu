// The workload of `make gpu-check`: kernels of known count and length. scripts/gpu_check.py holds what to expect.
// Its argument is how it ends: "sync", "reset", "fork" or "running". With no GPU it says so, and exits with 77.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define CHECK(call) \
    if (cudaError_t error = (call)) { \
        printf("%s: %s\n", #call, cudaGetErrorName(error)); \
        exit(1); \
    }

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
KERNEL(from_thread, 1000000)
KERNEL(tiny, 0)
KERNEL(left_running, 300000000)

static void launch_on_two_streams(const cudaStream_t *streams)
{
    nvtxRangePushA("streams");
    for (int i = 0; i < 20; i++)
        two_ms<<<1, 1, 0, streams[i % 2]>>>();
    nvtxRangePop();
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
    nvtxRangePushA("graph");
    for (int i = 0; i < 4; i++)
        CHECK(cudaGraphLaunch(executable, stream));
    nvtxRangePop();
}

static void copy_and_fill()
{
    static char host[1 << 20];
    void *device;
    CHECK(cudaMalloc(&device, sizeof host));
    nvtxRangePushA("copies");
    CHECK(cudaMemset(device, 1, sizeof host));
    CHECK(cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost));
    nvtxRangePop();
}

int main(int argc, char **argv)
{
    const char *ending = argc > 1 ? argv[1] : "sync";
    cudaStream_t streams[2];
    if (cudaError_t error = cudaFree(nullptr)) {
        printf("no GPU: %s\n", cudaGetErrorName(error));
        return 77;
    }
    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreate(&stream));

    nvtxRangePushA("default");
    for (int i = 0; i < 10; i++)
        one_ms<<<1, 1>>>();
    nvtxRangePop();
    launch_on_two_streams(streams);
    replay_graph(streams[0]);
    copy_and_fill();
    std::thread([] { from_thread<<<1, 1>>>(); }).join();
    for (int i = 0; i < 10000; i++)
        tiny<<<1, 1>>>();
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());

    if (strcmp(ending, "reset") == 0)
        CHECK(cudaDeviceReset());
    if (strcmp(ending, "running") == 0)
        left_running<<<1, 1>>>();
    if (strcmp(ending, "fork") == 0 && fork() == 0)
        exit(0);
    wait(nullptr);
    puts("ok");
}
