/* The range profiler, on a made-up GH100. A kernel's amounts are twice its nanoseconds, and its shares a hundredth. */
#include "tests/collectors/cuda/standin.h"

#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <stdlib.h>

enum { MAX_DEVICES = 4, MAX_RANGES = 1024 };

struct counter_data {
    bool is_initialized;
    size_t count;
    uint64_t durations[MAX_RANGES];
};

struct CUpti_RangeProfiler_Object {
    bool is_enabled, is_running;
    size_t max_ranges, dropped;
    struct counter_data *image, measured;
};

static CUpti_RangeProfiler_Object profilers[MAX_DEVICES];
static bool is_initialized;

/* A release refuses the size of a later one. These grew after 13.0, whose sizes are here. */
static CUptiResult check_size(const char *type, size_t given, size_t in_headers)
{
    static const struct {
        const char *type;
        size_t size;
    } grown[] = {{"Profiler_Host_Initialize", 48},
                 {"Profiler_DeviceSupported", 52},
                 {"Profiler_GetCounterAvailability", 40},
                 {"RangeProfiler_Enable", 32}};
    size_t known = in_headers;
    for (size_t i = 0; i < sizeof grown / sizeof grown[0]; i++)
        known = strcmp(grown[i].type, type) == 0 ? grown[i].size : known;
    return given == known ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

/* Begins a function of the API: checks its parameters, and lets it fail on request. */
#define ENTER(type) \
    standin_require(!given->pPriv, "a parameter is malformed"); \
    CUptiResult result = \
        standin_enter(__func__) ?: check_size(#type, given->structSize, CUpti_##type##_Params_STRUCT_SIZE); \
    if (result != CUPTI_SUCCESS) \
    return result

#define FUNCTION(name, type) CUptiResult cupti##name(CUpti_##type##_Params *given)

#define ASK_REAL(name) \
    if (standin_real(__func__)) \
    return ((__typeof__(cupti##name) *)standin_real(__func__))(given)

static CUpti_RangeProfiler_Object *profiler_in(CUcontext context)
{
    return &profilers[((uintptr_t)context - 1) % MAX_DEVICES];
}

bool standin_is_profiling(void)
{
    return profiler_in(standin_context())->is_enabled;
}

bool standin_measure(const CUpti_ActivityKernel10 *kernel)
{
    CUpti_RangeProfiler_Object *profiler = profiler_in(standin_context());
    if (profiler->is_running && profiler->measured.count < profiler->max_ranges)
        profiler->measured.durations[profiler->measured.count++] = kernel->end - kernel->start;
    else if (profiler->is_running)
        profiler->dropped++;
    return profiler->is_running;
}

void standin_add_stray_range(void)
{
    standin_measure(&(CUpti_ActivityKernel10){.end = 1});
}

FUNCTION(ProfilerInitialize, Profiler_Initialize)
{
    ENTER(Profiler_Initialize);
    is_initialized = true;
    return CUPTI_SUCCESS;
}

FUNCTION(ProfilerDeviceSupported, Profiler_DeviceSupported)
{
    ENTER(Profiler_DeviceSupported);
    given->isSupported = CUPTI_PROFILER_CONFIGURATION_SUPPORTED;
    return is_initialized ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_INITIALIZED;
}

FUNCTION(DeviceGetChipName, Device_GetChipName)
{
    ENTER(Device_GetChipName);
    given->pChipName = "GH100";
    return CUPTI_SUCCESS;
}

FUNCTION(ProfilerGetCounterAvailability, Profiler_GetCounterAvailability)
{
    ENTER(Profiler_GetCounterAvailability);
    if (given->pCounterAvailabilityImage)
        given->pCounterAvailabilityImage[given->counterAvailabilityImageSize - 1] = 1;
    given->counterAvailabilityImageSize = 8;
    return CUPTI_SUCCESS;
}

FUNCTION(ProfilerHostInitialize, Profiler_Host_Initialize)
{
    ENTER(Profiler_Host_Initialize);
    standin_require(given->pCounterAvailabilityImage && given->pCounterAvailabilityImage[7],
                    "availability was not read");
    given->pCounterAvailabilityImage = NULL;
    ASK_REAL(ProfilerHostInitialize);
    given->pHostObject = (CUpti_Profiler_Host_Object *)&is_initialized;
    return CUPTI_SUCCESS;
}

FUNCTION(ProfilerHostDeinitialize, Profiler_Host_Deinitialize)
{
    ENTER(Profiler_Host_Deinitialize);
    ASK_REAL(ProfilerHostDeinitialize);
    return CUPTI_SUCCESS;
}

FUNCTION(ProfilerHostConfigAddMetrics, Profiler_Host_ConfigAddMetrics)
{
    ENTER(Profiler_Host_ConfigAddMetrics);
    ASK_REAL(ProfilerHostConfigAddMetrics);
    return CUPTI_SUCCESS;
}

FUNCTION(ProfilerHostGetConfigImageSize, Profiler_Host_GetConfigImageSize)
{
    ENTER(Profiler_Host_GetConfigImageSize);
    ASK_REAL(ProfilerHostGetConfigImageSize);
    given->configImageSize = 8;
    return CUPTI_SUCCESS;
}

FUNCTION(ProfilerHostGetConfigImage, Profiler_Host_GetConfigImage)
{
    ENTER(Profiler_Host_GetConfigImage);
    ASK_REAL(ProfilerHostGetConfigImage);
    return CUPTI_SUCCESS;
}

FUNCTION(ProfilerHostGetNumOfPasses, Profiler_Host_GetNumOfPasses)
{
    ENTER(Profiler_Host_GetNumOfPasses);
    ASK_REAL(ProfilerHostGetNumOfPasses);
    given->numOfPasses = 1;
    return CUPTI_SUCCESS;
}

FUNCTION(ProfilerHostEvaluateToGpuValues, Profiler_Host_EvaluateToGpuValues)
{
    ENTER(Profiler_Host_EvaluateToGpuValues);
    const struct counter_data *data = (const void *)given->pCounterDataImage;
    standin_require(given->rangeIndex < data->count, "there is no such range");
    for (size_t i = 0; i < given->numMetrics; i++) {
        const char *name = given->ppMetricNames[i];
        double factor = strstr(name, "time_duration") ? 1 : strstr(name, ".pct") ? 0.01 : 2;
        given->pMetricValues[i] = factor * (double)data->durations[given->rangeIndex];
    }
    return CUPTI_SUCCESS;
}

FUNCTION(RangeProfilerEnable, RangeProfiler_Enable)
{
    ENTER(RangeProfiler_Enable);
    standin_require(!profiler_in(given->ctx)->is_enabled, "a context has two range profilers");
    given->pRangeProfilerObject = profiler_in(given->ctx);
    given->pRangeProfilerObject->is_enabled = true;
    return CUPTI_SUCCESS;
}

FUNCTION(RangeProfilerDisable, RangeProfiler_Disable)
{
    ENTER(RangeProfiler_Disable);
    *given->pRangeProfilerObject = (CUpti_RangeProfiler_Object){0};
    return CUPTI_SUCCESS;
}

FUNCTION(RangeProfilerGetCounterDataSize, RangeProfiler_GetCounterDataSize)
{
    ENTER(RangeProfiler_GetCounterDataSize);
    standin_require(given->maxNumOfRanges <= MAX_RANGES && given->numMetrics > 0, "the counter data is ill sized");
    given->counterDataSize = sizeof(struct counter_data);
    return CUPTI_SUCCESS;
}

FUNCTION(RangeProfilerCounterDataImageInitialize, RangeProfiler_CounterDataImage_Initialize)
{
    ENTER(RangeProfiler_CounterDataImage_Initialize);
    *(struct counter_data *)given->pCounterData = (struct counter_data){.is_initialized = true};
    return CUPTI_SUCCESS;
}

FUNCTION(RangeProfilerSetConfig, RangeProfiler_SetConfig)
{
    ENTER(RangeProfiler_SetConfig);
    CUpti_RangeProfiler_Object *profiler = given->pRangeProfilerObject;
    standin_require(given->range == CUPTI_AutoRange && given->replayMode == CUPTI_KernelReplay && given->pConfig &&
                        given->numNestingLevels == 1 && given->minNestingLevel == 1 && given->targetNestingLevel == 1,
                    "the configuration would not give a range for each kernel");
    profiler->image = (struct counter_data *)given->pCounterDataImage;
    profiler->max_ranges = given->maxRangesPerPass;
    return CUPTI_SUCCESS;
}

FUNCTION(RangeProfilerStart, RangeProfiler_Start)
{
    ENTER(RangeProfiler_Start);
    CUpti_RangeProfiler_Object *profiler = given->pRangeProfilerObject;
    standin_require(!profiler->is_running && profiler->image && profiler->image->is_initialized,
                    "it is not ready to start");
    standin_require(!standin_open_captures, "the range profiler was started during a capture");
    profiler->is_running = true;
    return CUPTI_SUCCESS;
}

FUNCTION(RangeProfilerStop, RangeProfiler_Stop)
{
    ENTER(RangeProfiler_Stop);
    standin_require(given->pRangeProfilerObject->is_running, "it is not running");
    given->pRangeProfilerObject->is_running = false;
    return CUPTI_SUCCESS;
}

/* Like the real one it waits for the GPU, through the driver. */
FUNCTION(RangeProfilerDecodeData, RangeProfiler_DecodeData)
{
    ENTER(RangeProfiler_DecodeData);
    CUpti_RangeProfiler_Object *profiler = given->pRangeProfilerObject;
    standin_require(!profiler->is_running && !standin_open_captures, "decoding would synchronise, and end a capture");
    standin_call(&(struct standin_call){.id = standin_id_of("cuCtxSynchronize")});
    *profiler->image = profiler->measured;
    given->numOfRangeDropped = profiler->dropped;
    profiler->measured.count = profiler->dropped = 0;
    return CUPTI_SUCCESS;
}

FUNCTION(RangeProfilerGetCounterDataInfo, RangeProfiler_GetCounterDataInfo)
{
    ENTER(RangeProfiler_GetCounterDataInfo);
    given->numTotalRanges = ((const struct counter_data *)given->pCounterDataImage)->count;
    return CUPTI_SUCCESS;
}
