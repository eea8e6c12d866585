/* NVTX's side of ranges.h. A domain's handle is its index, and a registered string's is its site. */
/* The nvtx collector: NVTX's ranges and marks, by injection. */
#include "collectors/collector.h"
#include "preload/marks/ranges.h"
#include "report/base/memory.h"
#include "report/elf/demangle.h"
#include "report/format/recording_limits.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

static bool is_enabled;

static uint32_t domain_of(nvtxDomainHandle_t handle)
{
    return (uintptr_t)handle < LIMIT_DOMAINS ? (uint32_t)(uintptr_t)handle : DOMAIN_DEFAULT;
}

struct wide_lookup {
    const wchar_t *name;
    bool is_domain;
    uint32_t domain;
    const struct libprof_site *site;
};

/* wcstombs would follow the program's locale, and in the C locale refuses all but ASCII. */
static char *append_utf8(char *out, uint32_t code)
{
    static const unsigned char leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
        code = 0xFFFD;
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[following] | code >> 6 * following);
    while (following-- > 0)
        *out++ = (char)(0x80 | (code >> 6 * following & 0x3F));
    return out;
}

static void look_up_wide(void *context)
{
    struct wide_lookup *lookup = context;
    char name[LIMIT_NAME_LENGTH + 8], *end = name;
    for (const wchar_t *next = lookup->name; next && *next && end <= name + LIMIT_NAME_LENGTH; next++)
        end = append_utf8(end, (uint32_t)*next);
    *end = '\0';
    if (lookup->is_domain)
        lookup->domain = ranges_domain(name);
    else
        lookup->site = ranges_site(lookup->domain, name);
}

static const struct libprof_site *wide_site(uint32_t domain, const wchar_t *name)
{
    struct wide_lookup lookup = {.name = name, .domain = domain};
    isolate(look_up_wide, &lookup);
    return lookup.site;
}

static const struct libprof_site *site_of(uint32_t domain, const nvtxEventAttributes_t *event)
{
    bool has_message = event && event->size >= offsetof(nvtxEventAttributes_t, message) + sizeof event->message;
    switch (has_message ? event->messageType : NVTX_MESSAGE_UNKNOWN) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return ranges_site(domain, event->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE:
        return wide_site(domain, event->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return event->message.registered ? (const struct libprof_site *)event->message.registered
                                         : ranges_site(domain, NULL);
    default:
        return ranges_site(domain, NULL);
    }
}

static void domain_mark(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    ranges_mark(site_of(domain_of(domain), event));
}

static nvtxRangeId_t domain_start(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    return ranges_start(site_of(domain_of(domain), event));
}

static void domain_end(nvtxDomainHandle_t domain, nvtxRangeId_t range)
{
    (void)domain;
    ranges_end(range);
}

static int domain_push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    return ranges_push(domain_of(domain), site_of(domain_of(domain), event));
}

static int domain_pop(nvtxDomainHandle_t domain)
{
    return ranges_pop(domain_of(domain));
}

static nvtxStringHandle_t register_ascii(nvtxDomainHandle_t domain, const char *name)
{
    return (nvtxStringHandle_t)ranges_site(domain_of(domain), name);
}

static nvtxStringHandle_t register_wide(nvtxDomainHandle_t domain, const wchar_t *name)
{
    return (nvtxStringHandle_t)wide_site(domain_of(domain), name);
}

static nvtxDomainHandle_t create_ascii(const char *name)
{
    return (nvtxDomainHandle_t)(uintptr_t)ranges_domain(name);
}

static nvtxDomainHandle_t create_wide(const wchar_t *name)
{
    struct wide_lookup lookup = {.name = name, .is_domain = true};
    isolate(look_up_wide, &lookup);
    return (nvtxDomainHandle_t)(uintptr_t)lookup.domain;
}

static void mark_event(const nvtxEventAttributes_t *event)
{
    domain_mark(NULL, event);
}

static void mark_ascii(const char *name)
{
    ranges_mark(ranges_site(DOMAIN_DEFAULT, name));
}

static void mark_wide(const wchar_t *name)
{
    ranges_mark(wide_site(DOMAIN_DEFAULT, name));
}

static nvtxRangeId_t start_event(const nvtxEventAttributes_t *event)
{
    return domain_start(NULL, event);
}

static nvtxRangeId_t start_ascii(const char *name)
{
    return ranges_start(ranges_site(DOMAIN_DEFAULT, name));
}

static nvtxRangeId_t start_wide(const wchar_t *name)
{
    return ranges_start(wide_site(DOMAIN_DEFAULT, name));
}

static int push_event(const nvtxEventAttributes_t *event)
{
    return domain_push(NULL, event);
}

static int push_ascii(const char *name)
{
    return ranges_push_name(DOMAIN_DEFAULT, name);
}

static int push_wide(const wchar_t *name)
{
    return ranges_push(DOMAIN_DEFAULT, wide_site(DOMAIN_DEFAULT, name));
}

static int pop(void)
{
    return ranges_pop(DOMAIN_DEFAULT);
}

#define HANDLER(module, id, function) \
    { \
        NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##id, (NvtxFunctionPointer)(function) \
    }

/* NVTX makes the rest do nothing. */
static const struct {
    NvtxCallbackModule module;
    unsigned id;
    NvtxFunctionPointer function;
} handlers[] = {
    HANDLER(CORE, MarkEx, mark_event),
    HANDLER(CORE, MarkA, mark_ascii),
    HANDLER(CORE, MarkW, mark_wide),
    HANDLER(CORE, RangeStartEx, start_event),
    HANDLER(CORE, RangeStartA, start_ascii),
    HANDLER(CORE, RangeStartW, start_wide),
    HANDLER(CORE, RangeEnd, ranges_end),
    HANDLER(CORE, RangePushEx, push_event),
    HANDLER(CORE, RangePushA, push_ascii),
    HANDLER(CORE, RangePushW, push_wide),
    HANDLER(CORE, RangePop, pop),
    HANDLER(CORE2, DomainMarkEx, domain_mark),
    HANDLER(CORE2, DomainRangeStartEx, domain_start),
    HANDLER(CORE2, DomainRangeEnd, domain_end),
    HANDLER(CORE2, DomainRangePushEx, domain_push),
    HANDLER(CORE2, DomainRangePop, domain_pop),
    HANDLER(CORE2, DomainRegisterStringA, register_ascii),
    HANDLER(CORE2, DomainRegisterStringW, register_wide),
    HANDLER(CORE2, DomainCreateA, create_ascii),
    HANDLER(CORE2, DomainCreateW, create_wide),
};

EXPORTED int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export_table);

/* Called once by each module of the program that contains NVTX, possibly by several at a time. */
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export_table)
{
    const NvtxExportTableCallbacks *callbacks = is_enabled ? get_export_table(NVTX_ETID_CALLBACKS) : NULL;
    if (!callbacks)
        return 0;
    for (size_t i = 0; i < COUNT_OF(handlers); i++) {
        NvtxFunctionTable table = NULL;
        unsigned size = 0;
        if (callbacks->GetModuleFunctionTable(handlers[i].module, &table, &size) && table && handlers[i].id < size &&
            table[handlers[i].id])
            *table[handlers[i].id] = handlers[i].function;
    }
    return 1;
}

static const char *nvtx_init(const struct libprof_services *services)
{
    static char reason[512];
    const char *other_tool = services->claim_variable("NVTX_INJECTION64_PATH");
    is_enabled = !other_tool;
    if (is_enabled)
        return NULL;
    snprintf(reason, sizeof reason, "NVTX_INJECTION64_PATH names another tool (%.300s); unset it to record ranges here",
             other_tool);
    return reason;
}

struct libprof_collector nvtx_collector = {
    .size = sizeof nvtx_collector,
    .version = LIBPROF_COLLECTOR_VERSION,
    .name = "nvtx",
    .flags = LIBPROF_COLLECTOR_ASYNC_SAFE,
    .init = nvtx_init,
};
