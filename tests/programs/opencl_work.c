/* usage: opencl_work MODE [COUNT]. Prints what it can see of OpenCL, or the times that its own events give. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "libprof.h"

#include <CL/cl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(call) \
    do { \
        if ((call) != CL_SUCCESS) \
            exit(__LINE__ % 100 + 100); \
    } while (0)

enum { ITEMS = 4096, BYTES = ITEMS * sizeof(float), THREADS = 4 };

static cl_device_id device;
static cl_context context;
static cl_program program;
static cl_mem buffer;
static float host[ITEMS];
static int count;

static void set_up(void)
{
    const char *source = "kernel void scale(global float *a) { a[get_global_id(0)] *= 2; }"
                         "kernel void shift(global float *a) { a[get_global_id(0)] += 1; }";
    cl_platform_id platform;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
}

static cl_command_queue new_queue(cl_queue_properties flags)
{
    return clCreateCommandQueueWithProperties(context, device, (cl_queue_properties[]){CL_QUEUE_PROPERTIES, flags, 0},
                                              NULL);
}

static cl_kernel new_kernel(const char *name)
{
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    return kernel;
}

static void launch(cl_command_queue queue, cl_kernel kernel, cl_event after, cl_event *event)
{
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, &(size_t){64}, after != NULL,
                                 after ? &after : NULL, event));
}

static unsigned long time_of(cl_event event, cl_profiling_info which)
{
    cl_ulong ns;
    CHECK(clGetEventProfilingInfo(event, which, sizeof ns, &ns, NULL));
    return ns;
}

static void timed(void)
{
    cl_command_queue queue = new_queue(CL_QUEUE_PROFILING_ENABLE);
    cl_kernel kernel = new_kernel("scale");
    cl_event *events = calloc((size_t)count, sizeof(cl_event));
    libprof_begin("step");
    for (int i = 0; i < count; i++)
        launch(queue, kernel, NULL, &events[i]);
    CHECK(clFinish(queue));
    libprof_end();
    for (int i = 0; i < count; i++)
        printf("%lu %lu\n", time_of(events[i], CL_PROFILING_COMMAND_START),
               time_of(events[i], CL_PROFILING_COMMAND_END));
    free(events);
}

static void copies(void)
{
    cl_command_queue queue = new_queue(0);
    cl_mem other = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
    cl_mem image =
        clCreateImage(context, CL_MEM_READ_WRITE, &(cl_image_format){CL_RGBA, CL_FLOAT},
                      &(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 8}, NULL, NULL);
    const size_t origin[3] = {0}, region[3] = {8, 4, 1};
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, BYTES, host, 0, NULL, NULL));
    CHECK(clEnqueueWriteImage(queue, image, CL_FALSE, origin, region, 0, 0, host, 0, NULL, NULL));
    CHECK(clEnqueueCopyBuffer(queue, buffer, other, 0, 0, 100, 0, NULL, NULL));
    CHECK(clEnqueueFillBuffer(queue, other, &(float){1}, sizeof(float), 0, 40, 0, NULL, NULL));
    CHECK(clEnqueueReadBufferRect(queue, other, CL_TRUE, origin, origin, region, 0, 0, 0, 0, host, 0, NULL, NULL));
    void *mapped = clEnqueueMapBuffer(queue, other, CL_TRUE, CL_MAP_READ, 0, 64, 0, NULL, NULL, NULL);
    CHECK(clEnqueueUnmapMemObject(queue, other, mapped, 0, NULL, NULL));
    CHECK(clFinish(queue));
    printf("%g\n", host[0]);
}

static void show(cl_command_queue queue)
{
    cl_command_queue_properties flags;
    cl_queue_properties list[8];
    size_t size;
    cl_event event;
    cl_ulong ns;
    CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
    CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size));
    printf("flags %lu, list", flags);
    for (size_t i = 0; i < size / sizeof *list; i++)
        printf(" %lu", list[i]);
    launch(queue, new_kernel("scale"), NULL, &event);
    CHECK(clFinish(queue));
    CHECK(clReleaseCommandQueue(queue));
    printf(", times %d\n", clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof ns, &ns, NULL));
    CHECK(clReleaseEvent(event));
}

/* Each queue is released, so the next may get its handle. */
static void properties(void)
{
    cl_int error;
    show(clCreateCommandQueueWithProperties(context, device, NULL, NULL));
    show(new_queue(CL_QUEUE_PROFILING_ENABLE));
    show(clCreateCommandQueueWithProperties(context, device, (cl_queue_properties[]){0}, NULL));
    show(clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL));
    show(new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE));
    show(clCreateCommandQueue(context, device, 0, NULL));
    printf("%p", (void *)clCreateCommandQueue(context, device, 1 << 20, &error));
    printf(" %d\n", error);
    printf("%d\n", clEnqueueNDRangeKernel(new_queue(0), new_kernel("scale"), 0, NULL, NULL, NULL, 0, NULL, NULL));
}

/* A kernel that never runs stands before those that do. The handle of each kernel is free for the next. */
static void blocked(cl_queue_properties flags)
{
    cl_command_queue queue = new_queue(flags);
    cl_event never = clCreateUserEvent(context, NULL), done;
    CHECK(clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL));
    for (int i = 0; i < count; i++) {
        cl_kernel kernel = new_kernel(i % 2 ? "shift" : "scale");
        if (flags ? i == 0 : i == count - 1)
            CHECK(clEnqueueTask(queue, kernel, 1, &never, NULL));
        else {
            launch(queue, kernel, NULL, &done);
            CHECK(clWaitForEvents(1, &done));
            CHECK(clReleaseEvent(done));
        }
        CHECK(clReleaseKernel(kernel));
    }
}

static void *launch_many(void *shared)
{
    cl_command_queue queues[] = {shared, new_queue(0)};
    cl_kernel kernel = new_kernel("scale");
    libprof_begin("worker");
    for (int i = 0; i < count; i++)
        launch(queues[i % 2], kernel, NULL, NULL);
    CHECK(clFinish(queues[0]));
    CHECK(clFinish(queues[1]));
    libprof_end();
    return NULL;
}

static void threads(void)
{
    pthread_t workers[THREADS];
    cl_command_queue shared = new_queue(0);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&workers[i], NULL, launch_many, shared);
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i], NULL);
}

static void launch_and_wait(void)
{
    launch_many(new_queue(0));
}

/* The child leaves through the exit handlers, with its parent's launches unread. */
static void forking(void)
{
    cl_command_queue queue = new_queue(0);
    cl_event gate = clCreateUserEvent(context, NULL);
    launch(queue, new_kernel("shift"), gate, NULL);
    if (fork() == 0) {
        libprof_begin("child");
        libprof_end();
        exit(0);
    }
    wait(NULL);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
}

static void say_destroyed(cl_context destroyed, void *unused)
{
    (void)destroyed, (void)unused;
    puts("destroyed");
}

static void releasing(void)
{
    cl_command_queue queue = new_queue(0);
    CHECK(clSetContextDestructorCallback(context, say_destroyed, NULL));
    for (int i = 0; i < count; i++) {
        CHECK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, host, 0, NULL, NULL));
    }
    /* The driver's thread lets go of its last command a moment after the call returns. */
    usleep(200000);
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseMemObject(buffer));
    CHECK(clReleaseProgram(program));
    CHECK(clReleaseContext(context));
    puts("released");
}

static void extension(void)
{
    cl_platform_id platform;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    printf("%d\n", clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueCommandBufferKHR") != NULL);
}

static void out_of_order(void)
{
    blocked(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

static void in_flight(void)
{
    blocked(0);
}

static void killed(void)
{
    cl_command_queue queue = new_queue(0);
    cl_kernel kernel = new_kernel("scale");
    for (int i = 0; i < count; i++)
        launch(queue, kernel, NULL, NULL);
    usleep(2000);
    CHECK(clFinish(queue));
    raise(SIGKILL);
}

/* It waits in a way that tells libprof nothing, and leaves one more kernel that can never run. */
static void raw_exit(void)
{
    cl_command_queue queue = new_queue(0);
    cl_event gate = clCreateUserEvent(context, NULL), last = NULL;
    cl_kernel kernel = new_kernel("scale");
    for (int i = 0; i < count; i++)
        launch(queue, kernel, gate, &last);
    launch(queue, new_kernel("shift"), clCreateUserEvent(context, NULL), NULL);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    for (cl_int status = CL_QUEUED; status != CL_COMPLETE; usleep(1000))
        CHECK(clGetEventInfo(last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    _exit(3);
}

static void leave(cl_event event, cl_int status, void *unused)
{
    (void)event, (void)status, (void)unused;
    _exit(3);
}

static void raw_exit_in_callback(void)
{
    cl_event gate = clCreateUserEvent(context, NULL), done;
    launch(new_queue(0), new_kernel("scale"), gate, &done);
    CHECK(clSetEventCallback(done, CL_COMPLETE, leave, NULL));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    for (;;)
        pause();
}

static void endless(void)
{
    for (cl_command_queue queue = new_queue(0);; usleep(10000))
        launch_many(queue);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"timed", timed},           {"copies", copies},
                 {"properties", properties}, {"out-of-order", out_of_order},
                 {"in-flight", in_flight},   {"threads", threads},
                 {"wait", launch_and_wait},  {"fork", forking},
                 {"release", releasing},     {"extension", extension},
                 {"killed", killed},         {"endless", endless},
                 {"_exit", raw_exit},        {"_exit-in-callback", raw_exit_in_callback}};
    count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1;
    if (getenv("WITHOUT_LAYERS"))
        unsetenv("OPENCL_LAYERS");
    set_up();
    for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof modes[0]; i++) {
        if (strcmp(argv[1], modes[i].name) == 0)
            modes[i].run();
    }
    return 0;
}
