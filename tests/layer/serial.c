// Lets one thread at a time into a driver that is not thread-safe, as Oclgrind is not.
#include <pthread.h>
#include <stdint.h>
#include <string.h>

#include "tests/layer/layer.h"

// No OpenCL function has more parameters, and each is an integer or a pointer. The caller removes
// arguments on every ABI that we build for, so one signature can forward them all.
#define PARAMETERS                                                                                 \
    intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e, intptr_t f, intptr_t g,            \
        intptr_t h, intptr_t i, intptr_t j, intptr_t k, intptr_t l, intptr_t m, intptr_t n
typedef intptr_t any_function(PARAMETERS);

static any_function *next[0x100];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// clang-format off
#define SIXTEEN(X, high) \
    X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7) \
    X(high##8) X(high##9) X(high##a) X(high##b) X(high##c) X(high##d) X(high##e) X(high##f)
#define EACH_ENTRY(X) \
    SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3) SIXTEEN(X, 0x4) \
    SIXTEEN(X, 0x5) SIXTEEN(X, 0x6) SIXTEEN(X, 0x7) SIXTEEN(X, 0x8) SIXTEEN(X, 0x9)
// clang-format on

#define DEFINE(entry)                                                                              \
    static intptr_t serial_##entry(PARAMETERS)                                                     \
    {                                                                                              \
        pthread_mutex_lock(&lock);                                                                 \
        intptr_t result = next[entry](a, b, c, d, e, f, g, h, i, j, k, l, m, n);                   \
        pthread_mutex_unlock(&lock);                                                               \
        return result;                                                                             \
    }
#define LIST(entry) serial_##entry,

EACH_ENTRY(DEFINE)

void add_serial(cl_icd_dispatch *table)
{
    static any_function *const serial[] = {EACH_ENTRY(LIST)};
    _Static_assert(sizeof(serial) >= sizeof(*table), "EACH_ENTRY is too short");
    if (!setting("SERIAL"))
        return;
    memcpy(next, table, sizeof(*table));
    memcpy(table, serial, sizeof(*table));
}
