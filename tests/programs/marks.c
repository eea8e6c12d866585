#include "support.h"

#include <libprof.h>
#include <nvtx3/nvToolsExt.h>

TARGET long t_work(long n)
{
    return mix(n);
}

static nvtxEventAttributes_t event(nvtxMessageType_t type, nvtxMessageValue_t message)
{
    return (nvtxEventAttributes_t){
        .version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE, .messageType = type, .message = message};
}

static void nested(long count)
{
    for (long i = 0; i < count; i++) {
        char name[] = "outer";
        CHECK(nvtxRangePushA(name) == 0);
        name[0] = 'X';
        CHECK(nvtxRangePushW(L"größe €") == 1 && t_work(i) == mix(i));
        nvtxMarkA("instant");
        CHECK(nvtxRangePop() == 1);
        CHECK(nvtxRangePop() == 0);
    }
    CHECK(nvtxRangePop() < 0);
}

static void *end_range(void *range)
{
    nvtxRangeEnd(*(nvtxRangeId_t *)range);
    return NULL;
}

static void overlapping(long length_ns)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxStringHandle_t name = nvtxDomainRegisterStringA(domain, "registered");
    nvtxEventAttributes_t registered = event(NVTX_MESSAGE_TYPE_REGISTERED, (nvtxMessageValue_t){.registered = name});
    nvtxRangeId_t request = nvtxRangeStartA("request");
    nvtxRangePushA("first");
    nvtxDomainRangePushEx(domain, &registered);
    spin_ns(length_ns);
    nvtxRangePop();
    spin_ns(length_ns);
    nvtxDomainRangePop(domain);
    on_new_thread(end_range, &request);
}

static void header(long count)
{
    LIBPROF_FUNCTION();
    for (long i = 0; i < count; i++) {
        LIBPROF_SCOPE("scope");
        if (i % 2)
            continue;
        libprof_begin("even");
        libprof_end();
    }
}

static void odd_names(long long_length)
{
    char *long_name = memset(calloc((size_t)long_length + 1, 1), 'n', (size_t)long_length);
    const char *names[] = {
        "\033[2J\033]0;title\a", "line\nbreak \"quoted\" %s%n", "bad \xff\xfe bytes", "", NULL, long_name};
    for (size_t i = 0; i < 2 * COUNT_OF(names); i++) {
        nvtxRangePushA(names[i / 2]);
        nvtxRangePop();
        if (names[i / 2] == long_name)
            long_name[long_length - 1] = 'm';
    }
    free(long_name);
}

static void many_names(long count)
{
    for (long i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "step %ld", i);
        nvtxRangePushA(name);
        nvtxRangePop();
    }
    CHECK(system("grep VmHWM /proc/$PPID/status") == 0);
}

MAIN(JOB(nested), JOB(overlapping), JOB(header), JOB(odd_names), JOB(many_names))
