#include "cli/input/in_order.h"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

/* More would only wait for their turns, and each holds a report meanwhile. */
enum { MOST_THREADS = 16 };
/* The usual limit of the first thread. Where that is unlimited, as on many clusters, glibc would give 2 MiB. */
enum { STACK_BYTES = 8 << 20 };
/* Under `ulimit -v`, each further thread needs this much of the limit. malloc reserves 64 MiB for each. */
enum { LIMIT_BYTES_PER_THREAD = 1 << 30 };

struct in_order {
    in_order_job *job;
    void *context;
    size_t count, begun, turn;
    pthread_mutex_t lock;
    pthread_cond_t turn_has_ended;
};

void in_order_await_turn(struct in_order *order, size_t index)
{
    pthread_mutex_lock(&order->lock);
    while (order->turn != index)
        pthread_cond_wait(&order->turn_has_ended, &order->lock);
    pthread_mutex_unlock(&order->lock);
}

void in_order_end_turn(struct in_order *order)
{
    pthread_mutex_lock(&order->lock);
    order->turn++;
    pthread_cond_broadcast(&order->turn_has_ended);
    pthread_mutex_unlock(&order->lock);
}

static void *run_jobs(void *argument)
{
    struct in_order *order = argument;
    for (size_t index; (index = __atomic_fetch_add(&order->begun, 1, __ATOMIC_RELAXED)) < order->count;)
        order->job(order, index, order->context);
    return NULL;
}

static size_t count_threads(size_t jobs)
{
    cpu_set_t allowed;
    /* It fails where there are more processors than the set has room for. */
    size_t processors = sched_getaffinity(0, sizeof allowed, &allowed) ? MOST_THREADS : (size_t)CPU_COUNT(&allowed);
    size_t most = processors < MOST_THREADS ? processors : MOST_THREADS;
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur / LIMIT_BYTES_PER_THREAD < most)
        most = space.rlim_cur / LIMIT_BYTES_PER_THREAD + 1;
    return jobs < most ? jobs : most;
}

void in_order_run(size_t count, in_order_job *job, void *context)
{
    struct in_order order = {job, context, count, .lock = PTHREAD_MUTEX_INITIALIZER,
                             .turn_has_ended = PTHREAD_COND_INITIALIZER};
    pthread_t others[MOST_THREADS];
    size_t wanted = count_threads(count), started = 0;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    while (started + 1 < wanted && pthread_create(&others[started], &attributes, run_jobs, &order) == 0)
        started++;
    pthread_attr_destroy(&attributes);
    run_jobs(&order);
    while (started > 0)
        pthread_join(others[--started], NULL);
}
