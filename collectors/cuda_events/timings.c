#include "collectors/cuda_events/timings.h"

#include "collectors/cuda_events/driver.h"
#include "collectors/cuda_events/state.h"

#include <pthread.h>
#include <unistd.h>

enum {
    MAX_CONTEXTS = 64,  /* a bit for each in timings_hold */
    MAX_TIMINGS = 8192, /* in each context; the driver itself queues about 1,000 launches */
    READ_EVERY_LAUNCHES = 32,
    READ_EVERY_NS = 100000000,
    KNOWN_BUSY_STREAMS = 64,
    POLL_US = 200,
};

struct timing {
    struct timing *next;
    struct pool *pool;
    unsigned long long context_id;
    CUdevice device;
    CUevent start, end;
    bool is_stopped;
    struct libprof_device_work work;
};

struct queue {
    struct timing *first, *last;
};

/* A reset context keeps its handle, but gets a new id. The handle is NULL while the pool is vacant. */
struct context {
    CUcontext handle;
    unsigned long long id;
    CUdevice device;
};

static struct pool {
    struct context context;
    struct queue idle, waiting;
    size_t count, unread_launches;
    uint64_t read_ns;
    bool is_held; /* by the one thread that may read its events, or end them */
} pools[MAX_CONTEXTS];

/* Guards the pools. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void append(struct queue *queue, struct timing *timing)
{
    timing->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = timing;
    queue->last = timing;
}

static struct timing *pop(struct queue *queue)
{
    struct timing *timing = queue->first;
    if (timing)
        queue->first = timing->next;
    return timing;
}

static void prepend(struct queue *queue, struct queue front)
{
    if (!front.first)
        return;
    front.last->next = queue->first;
    *queue = (struct queue){front.first, queue->first ? queue->last : front.last};
}

static struct queue take_all(struct queue *queue)
{
    struct queue taken = *queue;
    queue->first = NULL;
    return taken;
}

static void deliver(const struct libprof_device_work *work, uint64_t duration_ns)
{
    struct libprof_device_work done = *work;
    /* A start of 1, since an end of zero would mean that there is no time. */
    if (duration_ns != LIBPROF_UNTIMED) {
        done.start = 1;
        done.end = 1 + duration_ns;
    }
    events_services->add_work(events_tracker, &done, 1);
}

/* Under the lock. Never touches the events, which may have ended with their context. */
static void vacate(struct pool *pool)
{
    for (struct timing *timing; (timing = pop(&pool->waiting)); events_services->release(timing))
        deliver(&timing->work, LIBPROF_UNTIMED);
    for (struct timing *timing; (timing = pop(&pool->idle));)
        events_services->release(timing);
    *pool = (struct pool){.is_held = pool->is_held};
}

/* Under the lock. */
static bool is_current(const struct timing *timing)
{
    return timing->pool->context.handle && timing->pool->context.id == timing->context_id;
}

static bool enter(CUcontext context, bool *is_pushed)
{
    CUcontext current = NULL;
    bool is_there = driver.CtxGetCurrent(&current) == CUDA_SUCCESS && current == context;
    *is_pushed = !is_there && driver.CtxPushCurrent_v2(context) == CUDA_SUCCESS;
    return is_there || *is_pushed;
}

static void leave(bool is_pushed)
{
    CUcontext popped;
    if (is_pushed)
        driver.CtxPopCurrent_v2(&popped);
}

static uint64_t elapsed_ns(const struct timing *timing)
{
    float ms = -1;
    bool is_read = driver.EventElapsedTime(&ms, timing->start, timing->end) == CUDA_SUCCESS;
    return is_read && ms >= 0 && ms < 1e12F ? (uint64_t)((double)ms * 2e6 + 1) / 2 : LIBPROF_UNTIMED;
}

/* A stream finishes in order, so its first unfinished launch answers for the rest. */
static void read_finished(struct queue *waiting, struct queue *finished)
{
    uint32_t busy_streams[KNOWN_BUSY_STREAMS];
    size_t busy_count = 0;
    struct queue unread = take_all(waiting);
    for (struct timing *timing; (timing = pop(&unread));) {
        size_t index = 0;
        while (index < busy_count && busy_streams[index] != timing->work.stream)
            index++;
        CUresult result = index < busy_count ? CUDA_ERROR_NOT_READY : driver.EventQuery(timing->end);
        if (result != CUDA_ERROR_NOT_READY)
            deliver(&timing->work, result == CUDA_SUCCESS ? elapsed_ns(timing) : LIBPROF_UNTIMED);
        else if (index == busy_count && busy_count < KNOWN_BUSY_STREAMS)
            busy_streams[busy_count++] = timing->work.stream;
        append(result == CUDA_ERROR_NOT_READY ? waiting : finished, timing);
    }
}

static void destroy(struct timing *timing)
{
    if (timing->start)
        driver.EventDestroy_v2(timing->start);
    if (timing->end)
        driver.EventDestroy_v2(timing->end);
    events_services->release(timing);
}

/* For the thread that holds the pool. Returns whether any launch is still waiting. */
static bool read_pool(struct pool *pool, bool destroys_idle)
{
    pthread_mutex_lock(&lock);
    struct context context = pool->context;
    struct queue waiting = take_all(&pool->waiting), idle = take_all(&pool->idle);
    pool->unread_launches = 0;
    pool->read_ns = events_services->now_ns();
    if (!destroys_idle)
        pool->idle = take_all(&idle);
    pthread_mutex_unlock(&lock);

    unsigned long long id;
    size_t destroyed = 0;
    bool is_pushed = false;
    bool is_alive = context.handle && driver.CtxGetId(context.handle, &id) == CUDA_SUCCESS && id == context.id;
    if (is_alive && enter(context.handle, &is_pushed)) {
        read_finished(&waiting, &idle);
        for (struct timing *timing; destroys_idle && (timing = pop(&idle)); destroyed++)
            destroy(timing);
        leave(is_pushed);
    }

    pthread_mutex_lock(&lock);
    prepend(&pool->waiting, waiting);
    prepend(&pool->idle, idle);
    pool->count -= destroyed;
    if (!is_alive)
        vacate(pool);
    bool has_waiting = pool->waiting.first != NULL;
    pthread_mutex_unlock(&lock);
    events_services->publish(events_tracker);
    return has_waiting;
}

static void let_go(struct pool *pool, bool has_ended)
{
    pthread_mutex_lock(&lock);
    if (has_ended)
        vacate(pool);
    pool->is_held = false;
    pthread_mutex_unlock(&lock);
}

static bool find_device(CUcontext context, CUdevice *device)
{
    bool is_pushed, is_found = enter(context, &is_pushed) && driver.CtxGetDevice(device) == CUDA_SUCCESS;
    leave(is_pushed);
    return is_found;
}

/* Under the lock. A pool whose context was reset behind our back is vacated on the way. */
static struct pool *find_pool(const struct context *context, bool may_add)
{
    struct pool *vacant = NULL;
    for (struct pool *pool = pools; pool < pools + MAX_CONTEXTS; pool++) {
        if (pool->context.handle == context->handle && pool->context.id == context->id)
            return pool;
        if (pool->context.handle == context->handle && !pool->is_held)
            vacate(pool);
        if (!vacant && !pool->context.handle && !pool->is_held)
            vacant = pool;
    }
    if (!vacant || !may_add)
        return NULL;
    vacant->context = *context;
    return vacant;
}

/* Finds an idle timing, or makes one without events. The reading that is due comes first, and outside any interval. */
static struct timing *take(const struct context *context, bool may_add, bool *has_pool)
{
    pthread_mutex_lock(&lock);
    struct pool *pool = find_pool(context, may_add);
    if (pool && !pool->is_held &&
        (++pool->unread_launches >= READ_EVERY_LAUNCHES ||
         events_services->now_ns() - pool->read_ns >= READ_EVERY_NS)) {
        pool->is_held = true;
        pthread_mutex_unlock(&lock);
        read_pool(pool, false);
        pthread_mutex_lock(&lock);
        pool->is_held = false;
        pool = find_pool(context, may_add);
    }
    struct timing *timing = pool ? pop(&pool->idle) : NULL;
    if (pool && !timing && pool->count < MAX_TIMINGS && (timing = events_services->allocate(sizeof *timing))) {
        *timing = (struct timing){.pool = pool, .context_id = context->id, .device = pool->context.device};
        pool->count++;
    }
    *has_pool = pool != NULL;
    pthread_mutex_unlock(&lock);
    return timing;
}

static bool create_event(CUevent *event)
{
    CUevent made;
    if (!*event && driver.EventCreate(&made, CU_EVENT_DEFAULT) == CUDA_SUCCESS)
        *event = made;
    return *event != NULL;
}

/* An event belongs to the context that is current, which need not be the stream's. */
static bool has_events(struct timing *timing, CUcontext context)
{
    if (timing->end)
        return true;
    bool is_pushed, has_both = enter(context, &is_pushed) && create_event(&timing->start) && create_event(&timing->end);
    leave(is_pushed);
    return has_both;
}

struct timing *timings_start(CUstream stream)
{
    struct context context = {0};
    bool has_pool;
    if (driver.StreamGetCtx(stream, &context.handle) != CUDA_SUCCESS || !context.handle ||
        driver.CtxGetId(context.handle, &context.id) != CUDA_SUCCESS)
        return NULL;
    struct timing *timing = take(&context, false, &has_pool);
    if (!has_pool && find_device(context.handle, &context.device))
        timing = take(&context, true, &has_pool);
    if (timing && has_events(timing, context.handle) && driver.EventRecord(timing->start, stream) == CUDA_SUCCESS)
        return timing;
    timings_cancel(timing);
    return NULL;
}

void timings_stop(struct timing *timing, CUstream stream)
{
    if (timing)
        timing->is_stopped = !events_are_over() && driver.EventRecord(timing->end, stream) == CUDA_SUCCESS;
}

CUdevice timings_device(const struct timing *timing, CUstream stream)
{
    CUcontext context;
    CUdevice device;
    if (timing)
        return timing->device;
    return driver.StreamGetCtx(stream, &context) == CUDA_SUCCESS && find_device(context, &device) ? device : 0;
}

void timings_cancel(struct timing *timing)
{
    if (!timing)
        return;
    pthread_mutex_lock(&lock);
    if (is_current(timing))
        append(&timing->pool->idle, timing);
    else
        events_services->release(timing);
    pthread_mutex_unlock(&lock);
}

void timings_submit(struct timing *timing, const struct libprof_device_work *work)
{
    pthread_mutex_lock(&lock);
    bool is_waiting = timing && timing->is_stopped && is_current(timing) && !events_are_over();
    if (is_waiting) {
        timing->work = *work;
        append(&timing->pool->waiting, timing);
    }
    pthread_mutex_unlock(&lock);
    if (!is_waiting) {
        timings_cancel(timing);
        deliver(work, LIBPROF_UNTIMED);
    }
}

/* False if the pool is not one of those wanted, or another thread still has it at the deadline. */
static bool hold(struct pool *pool, CUcontext context, CUdevice device, uint64_t deadline_ns)
{
    for (;; usleep(POLL_US)) {
        pthread_mutex_lock(&lock);
        bool is_wanted = context
                             ? pool->context.handle == context
                             : pool->context.handle && (device == TIMINGS_ANY_DEVICE || device == pool->context.device);
        bool is_taken = is_wanted && !pool->is_held;
        pool->is_held |= is_taken;
        pthread_mutex_unlock(&lock);
        if (is_taken || !is_wanted || events_services->now_ns() >= deadline_ns)
            return is_taken;
    }
}

/* Idle events are destroyed now, since afterwards nobody knows which of these contexts have survived. */
uint64_t timings_hold(CUcontext context, CUdevice device)
{
    uint64_t held = 0;
    for (size_t i = 0; i < MAX_CONTEXTS; i++) {
        if (hold(&pools[i], context, device, UINT64_MAX)) {
            held |= 1ULL << i;
            read_pool(&pools[i], true);
        }
    }
    return held;
}

void timings_let_go(uint64_t held, bool have_ended)
{
    for (size_t i = 0; i < MAX_CONTEXTS; i++) {
        if (held >> i & 1)
            let_go(&pools[i], have_ended);
    }
    events_services->publish(events_tracker);
}

void timings_finish(uint64_t deadline_ns)
{
    for (struct pool *pool = pools; pool < pools + MAX_CONTEXTS; pool++) {
        if (hold(pool, NULL, TIMINGS_ANY_DEVICE, deadline_ns)) {
            while (read_pool(pool, false) && events_services->now_ns() < deadline_ns)
                usleep(POLL_US);
            let_go(pool, true);
            continue;
        }
        pthread_mutex_lock(&lock);
        for (struct timing *timing; (timing = pop(&pool->waiting)); events_services->release(timing))
            deliver(&timing->work, LIBPROF_UNTIMED);
        pthread_mutex_unlock(&lock);
    }
}
