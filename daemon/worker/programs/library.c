#include "daemon/worker/programs/library.h"

#include <string.h>

#include "daemon/base/log.h"
#include "daemon/base/util.h"
#include "kernels/embedded.h"
#include "proto/worker_board.h"

// Graphs keep their own references, so forgetting a program takes nothing from them.
enum { MAX_REMEMBERED = 256, MAX_THREADS = 8 };

struct program_entry {
    struct program_entry *next;
    struct cache_key key;
    cl_program program; // NULL while a thread is loading or building it
    bool is_building;
};

// One call of library_get, shared by its threads.
struct batch {
    struct library *library;
    const struct plan *plan;
    cl_program *built;
    struct progress progress;
    struct status *status;
    pthread_mutex_t lock;
    size_t next;
    unsigned done;
};

void library_init(struct library *library, const struct device *device, struct cache *cache,
                  const struct driver_cache *driver_cache)
{
    *library = (struct library){.device = device,
                                .cache = cache,
                                .driver_cache = driver_cache,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .built = PTHREAD_COND_INITIALIZER};
}

static void remove_entry(struct library *library, struct program_entry **link)
{
    struct program_entry *entry = *link;
    *link = entry->next;
    library->in_memory -= entry->program != NULL;
    opencl_release_program(entry->program);
    free(entry);
}

static const char *source_text(const struct program *program)
{
    for (const struct embedded_kernel *kernel = embedded_kernels; kernel->path; kernel++)
        if (!strcmp(kernel->path, program->source))
            return kernel->text;
    return "#error \"this file is not embedded\"\n";
}

struct cache_key library_key(const struct library *library, const struct program *program)
{
    return CACHE_KEY("program", library->device->identity, source_text(program), program->options);
}

static struct program_entry **find_entry(struct library *library, struct cache_key key)
{
    struct program_entry **link = &library->entries;
    while (*link && memcmp(&(*link)->key, &key, sizeof(key)) != 0)
        link = &(*link)->next;
    return link;
}

static bool may_build(struct progress progress, struct status *status)
{
    if (!progress.needs_build)
        return true;
    *progress.needs_build = true;
    return status_fail(status, STATUS_CANCELLED, "it needs a build");
}

// Returns the program, or NULL: with a status, or if the caller is the one to get it and then call
// publish().
static cl_program take_or_claim(struct library *library, struct cache_key key,
                                struct progress progress, struct status *status)
{
    pthread_mutex_lock(&library->lock);
    struct program_entry **link;
    while (*(link = find_entry(library, key)) && !(*link)->program) {
        if (((*link)->is_building && !may_build(progress, status)) ||
            !builder_wait(progress.builder, &library->built, &library->lock, status)) {
            pthread_mutex_unlock(&library->lock);
            return NULL;
        }
    }
    struct program_entry *entry = *link;
    if (entry)
        *link = entry->next;
    else
        entry = calloc(1, sizeof(*entry));
    cl_program program = NULL;
    if (entry) {
        entry->key = key;
        entry->next = library->entries;
        library->entries = entry;
        program = opencl_share_program(entry->program);
    }
    pthread_mutex_unlock(&library->lock);
    return program;
}

static void publish(struct library *library, struct cache_key key, cl_program program)
{
    pthread_mutex_lock(&library->lock);
    struct program_entry **link = find_entry(library, key);
    if (*link && !(*link)->program) {
        (*link)->program = opencl_share_program(program);
        if (program)
            library->in_memory++;
        else
            remove_entry(library, link);
    }
    size_t position = 0;
    for (link = &library->entries; *link; position++) {
        if (position >= MAX_REMEMBERED && (*link)->program)
            remove_entry(library, link);
        else
            link = &(*link)->next;
    }
    pthread_cond_broadcast(&library->built);
    pthread_mutex_unlock(&library->lock);
}

static cl_program load(struct library *library, struct cache_key key, const struct program *wanted)
{
    struct binary binary = {0};
    AUTO_FREE void *bytes = cache_load(library->cache, key, &binary.size);
    if (!bytes)
        return NULL;
    binary.bytes = bytes;
    struct status status;
    cl_program program = compiler_load(library->device, binary, wanted->options, &status);
    if (program)
        library->loaded++;
    else
        log_warning("the cached %s will be rebuilt: %s", wanted->source, status.message);
    return program;
}

static cl_program compile(struct library *library, struct cache_key key,
                          const struct program *wanted, struct builder builder,
                          struct status *status)
{
    pthread_mutex_lock(&library->lock);
    struct program_entry *entry = *find_entry(library, key);
    if (entry)
        entry->is_building = true;
    pthread_mutex_unlock(&library->lock);
    uint64_t start = monotonic_ns();
    struct binary binary = {0};
    cl_program program = compiler_build(library->device, source_text(wanted), wanted->options,
                                        builder, &binary, status);
    if (program) {
        library->compiled++;
        log_debug("built %s in %.2f s, with %s", wanted->source,
                  (double)(monotonic_ns() - start) / 1e9, wanted->options);
        if (binary.bytes)
            cache_store(library->cache, key, binary.bytes, binary.size);
    } else {
        status_prefix(status, "the program %s (%s): ", wanted->source, wanted->options);
    }
    free(binary.bytes);
    return program;
}

static void report(struct batch *batch, unsigned newly_done)
{
    pthread_mutex_lock(&batch->lock);
    batch->progress.alive(batch->progress.context);
    if (batch->progress.report)
        batch->progress.report(batch->progress.context, batch->done + newly_done,
                               (unsigned)batch->plan->program_count);
    pthread_mutex_unlock(&batch->lock);
}

static cl_program get_one(struct batch *batch, const struct program *wanted, struct status *status)
{
    if (*batch->progress.builder.cancelled) {
        status_set(status, STATUS_CANCELLED, "preparing was cancelled");
        return NULL;
    }
    struct library *library = batch->library;
    struct cache_key key = library_key(library, wanted);
    cl_program program = take_or_claim(library, key, batch->progress, status);
    if (program || status->code)
        return program;
    const bool has_room = driver_cache_has_room(library->driver_cache, status);
    program = has_room ? load(library, key, wanted) : NULL;
    if (has_room && !program && may_build(batch->progress, status)) {
        report(batch, 0);
        program = compile(library, key, wanted, batch->progress.builder, status);
        report(batch, program != NULL);
    }
    publish(library, key, program);
    return program;
}

static void *work_through(void *argument)
{
    struct batch *batch = argument;
    pthread_mutex_lock(&batch->lock);
    while (batch->next < batch->plan->program_count && !batch->status->code) {
        size_t index = batch->next++;
        pthread_mutex_unlock(&batch->lock);
        struct status status = {0};
        batch->built[index] = get_one(batch, &batch->plan->programs[index], &status);
        pthread_mutex_lock(&batch->lock);
        batch->done++;
        if (!batch->built[index])
            *batch->status = status;
    }
    pthread_mutex_unlock(&batch->lock);
    return NULL;
}

bool library_get(struct library *library, const struct plan *plan, cl_program *built,
                 struct progress progress, struct status *status)
{
    status->code = STATUS_OK;
    struct batch batch = {.library = library,
                          .plan = plan,
                          .built = built,
                          .progress = progress,
                          .status = status,
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_t threads[MAX_THREADS];
    int64_t wanted = min64(min64((int64_t)plan->program_count, compiler_capacity()), MAX_THREADS);
    int started = 0;
    while (started < wanted - 1 && !pthread_create(&threads[started], NULL, work_through, &batch))
        started++;
    work_through(&batch);
    while (started)
        pthread_join(threads[--started], NULL);
    return status->code == STATUS_OK;
}
