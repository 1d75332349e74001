#include "daemon/worker/memory/commons.h"

#include <nettle/sha2.h>
#include <pthread.h>
#include <search.h>
#include <string.h>

#include "daemon/base/util.h"

enum { LEAST_BYTES = 4 << 10 };

struct digest {
    uint8_t bytes[SHA256_DIGEST_SIZE];
};

struct common {
    struct digest digest;
    cl_mem buffer;
    size_t size;
    unsigned holders;
    int counted; // the executor's
};

struct common_use {
    struct common *common;
    buffer_id id;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree;

static int compare_digests(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct digest));
}

// With its size, so that no two lists of parts give the same bytes.
static void add_part(struct sha256_ctx *hash, const void *bytes, size_t size)
{
    sha256_update(hash, sizeof(size), (const uint8_t *)&size);
    if (size)
        sha256_update(hash, size, bytes);
}

#define ADD_VALUE(hash, value) add_part(hash, &(value), sizeof(value))

static void digest_dispatch(const struct plan *plan, const struct dispatch *dispatch,
                            struct digest *digests)
{
    const struct program *program = &plan->programs[dispatch->program];
    struct sha256_ctx hash;
    sha256_init(&hash);
    add_part(&hash, program->source, strlen(program->source));
    add_part(&hash, program->options, strlen(program->options));
    add_part(&hash, dispatch->kernel, strlen(dispatch->kernel));
    ADD_VALUE(&hash, dispatch->global);
    ADD_VALUE(&hash, dispatch->local);
    for (const struct arg *arg = dispatch->args; arg->kind != ARG_END; arg++) {
        if (arg->kind == ARG_VALUE)
            add_part(&hash, arg->value, arg->size);
        else
            ADD_VALUE(&hash, digests[arg->buffer]);
    }
    for (size_t i = 0; dispatch->args[i].kind != ARG_END; i++) {
        if (dispatch->args[i].kind != ARG_WRITE && dispatch->args[i].kind != ARG_UPDATE)
            continue;
        struct sha256_ctx own = hash;
        ADD_VALUE(&own, i);
        sha256_digest(&own, SHA256_DIGEST_SIZE, digests[dispatch->args[i].buffer].bytes);
    }
}

static void digest_buffers(const struct plan *plan, struct digest *digests)
{
    for (size_t id = 0; id < plan->buffer_count; id++) {
        const struct buffer *buffer = &plan->buffers[id];
        struct sha256_ctx hash;
        sha256_init(&hash);
        ADD_VALUE(&hash, buffer->size);
        add_part(&hash, buffer->data,
                 buffer->data && buffer->kind != BUFFER_UNUSED ? buffer->size : 0);
        sha256_digest(&hash, SHA256_DIGEST_SIZE, digests[id].bytes);
    }
    for (size_t i = 0; i < plan->dispatch_count; i++)
        if (plan->dispatches[i].setup)
            digest_dispatch(plan, &plan->dispatches[i], digests);
}

// NULL if memory ran out.
static struct common *hold(struct common offer)
{
    struct common *own = malloc(sizeof(*own));
    if (!own)
        return NULL;
    *own = offer;
    pthread_mutex_lock(&lock);
    struct common **found = tsearch(own, &tree, compare_digests), *common = found ? *found : NULL;
    if (common)
        common->holders++;
    pthread_mutex_unlock(&lock);
    if (common != own)
        free(own);
    return common;
}

uint64_t commons_join(struct commons *commons, const struct plan *plan, cl_mem *constants)
{
    AUTO_FREE struct digest *digests = calloc(plan->buffer_count, sizeof(*digests));
    commons->uses = digests ? calloc(plan->buffer_count, sizeof(struct common_use)) : NULL;
    if (!commons->uses)
        return 0;
    digest_buffers(plan, digests);
    uint64_t freed = 0;
    for (buffer_id id = 0; id < plan->buffer_count; id++) {
        const size_t size = plan->buffers[id].size;
        struct common *common =
            plan->buffers[id].kind == BUFFER_CONSTANT && size >= LEAST_BYTES
                ? hold((struct common){digests[id], constants[id], .size = size})
                : NULL;
        if (!common)
            continue;
        if (common->buffer != constants[id]) {
            opencl_release_buffer(constants[id]);
            constants[id] = common->buffer;
            freed += size;
        }
        commons->uses[commons->count++] = (struct common_use){common, id};
        commons->bytes += size;
    }
    return freed;
}

uint64_t commons_leave(struct commons *commons, cl_mem *constants)
{
    uint64_t staying = 0;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < commons->count; i++) {
        struct common *common = commons->uses[i].common;
        if (--common->holders) {
            constants[commons->uses[i].id] = NULL;
            staying += common->size;
        } else {
            tdelete(common, &tree, compare_digests);
            free(common);
        }
    }
    pthread_mutex_unlock(&lock);
    free(commons->uses);
    return staying;
}

uint64_t commons_count(const struct commons *commons, int change)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < commons->count; i++) {
        struct common *common = commons->uses[i].common;
        common->counted += change;
        bytes += common->counted == (change > 0) ? common->size : 0;
    }
    return bytes;
}
