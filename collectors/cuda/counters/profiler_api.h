/* CUPTI's range profiler and its host API, which are resolved only if GPU counters are asked for. Isolated. */
#ifndef LIBPROF_PROFILER_API_H
#define LIBPROF_PROFILER_API_H

#include "collectors/cuda/cupti_library.h"

#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#define PROFILER_FUNCTIONS(X) \
    X(DeviceGetChipName) \
    X(ProfilerInitialize) \
    X(ProfilerDeviceSupported) \
    X(ProfilerGetCounterAvailability) \
    X(ProfilerHostInitialize) \
    X(ProfilerHostDeinitialize) \
    X(ProfilerHostConfigAddMetrics) \
    X(ProfilerHostGetConfigImageSize) \
    X(ProfilerHostGetConfigImage) \
    X(ProfilerHostGetNumOfPasses) \
    X(ProfilerHostEvaluateToGpuValues) \
    X(RangeProfilerEnable) \
    X(RangeProfilerDisable) \
    X(RangeProfilerGetCounterDataSize) \
    X(RangeProfilerCounterDataImageInitialize) \
    X(RangeProfilerSetConfig) \
    X(RangeProfilerStart) \
    X(RangeProfilerStop) \
    X(RangeProfilerDecodeData) \
    X(RangeProfilerGetCounterDataInfo)

struct profiler_api {
    PROFILER_FUNCTIONS(CUPTI_MEMBER)
};

extern struct profiler_api profiler_api;

/* Returns NULL, or why not. Does its work once. */
const char *profiler_api_load(void);

/* The last field of each call's parameters in CUPTI 12.6. A release refuses a size that is greater than its own, and
 * takes a smaller one to mean that the later fields are absent, so the size in the headers of the build will not do. */
#define LAST_OF_Device_GetChipName pChipName
#define LAST_OF_Profiler_Initialize pPriv
#define LAST_OF_Profiler_DeviceSupported api
#define LAST_OF_Profiler_GetCounterAvailability pCounterAvailabilityImage
#define LAST_OF_Profiler_Host_Initialize pHostObject
#define LAST_OF_Profiler_Host_Deinitialize pHostObject
#define LAST_OF_Profiler_Host_ConfigAddMetrics numMetrics
#define LAST_OF_Profiler_Host_GetConfigImageSize configImageSize
#define LAST_OF_Profiler_Host_GetConfigImage pConfigImage
#define LAST_OF_Profiler_Host_GetNumOfPasses numOfPasses
#define LAST_OF_Profiler_Host_EvaluateToGpuValues pMetricValues
#define LAST_OF_RangeProfiler_Enable pRangeProfilerObject
#define LAST_OF_RangeProfiler_Disable pRangeProfilerObject
#define LAST_OF_RangeProfiler_GetCounterDataSize counterDataSize
#define LAST_OF_RangeProfiler_CounterDataImage_Initialize pCounterData
#define LAST_OF_RangeProfiler_SetConfig targetNestingLevel
#define LAST_OF_RangeProfiler_Start pRangeProfilerObject
#define LAST_OF_RangeProfiler_Stop isAllPassSubmitted
#define LAST_OF_RangeProfiler_DecodeData numOfRangeDropped
#define LAST_OF_RangeProfiler_GetCounterDataInfo numTotalRanges

#define PARAMETERS_SIZE(type) CUPTI_PROFILER_STRUCT_SIZE(CUpti_##type##_Params, LAST_OF_##type)

/* Declares the parameters of a call. */
#define PARAMETERS(type, name, ...) CUpti_##type##_Params name = {.structSize = PARAMETERS_SIZE(type), __VA_ARGS__}

/* Returns from the calling function, with the reason, if the call fails. */
#define CALL_OR_RETURN(function, parameters) \
    do { \
        const char *failure_ = cupti_library_check("cupti" #function, profiler_api.function(&(parameters))); \
        if (failure_) \
            return failure_; \
    } while (0)

#endif
