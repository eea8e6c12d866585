// what: Calls from exit handlers, destructors and thread destructors count, when exit is called inside a wrapped call.
// build: gcc -O2 $SRC/exit_handlers.c -o exit_handlers -pthread
// functions: t_*
// expect: t_late=4 t_leave=1 t_end_thread=1
// exit: 7
#include "check.h"
#include <pthread.h>

static pthread_key_t key;

TARGET long t_late(long n) { return mix(n); }
TARGET void t_leave(int status) { exit(status); }
TARGET void t_end_thread(void) { pthread_exit(NULL); }

static void on_exit_call(void) { CHECK(t_late(1) == mix(1)); }
static void on_thread_end(void *value) { CHECK(value && t_late(2) == mix(2)); }
__attribute__((constructor)) static void first(void) { atexit(on_exit_call); }
__attribute__((destructor)) static void last(void) { CHECK(t_late(3) == mix(3) && !ok()); }

static void *work(void *value)
{
    pthread_setspecific(key, value);
    t_end_thread();
    return NULL;
}

int main(void)
{
    pthread_t thread;
    CHECK(!pthread_key_create(&key, on_thread_end) && !atexit(on_exit_call));
    CHECK(!pthread_create(&thread, NULL, work, &key) && !pthread_join(thread, NULL));
    t_leave(7);
}
