#include "daemon/server/loader.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <unistd.h>

enum { TRIM_ABOVE_BYTES = 256 << 10 };

bool loader_reserve(struct loader *loader, uint64_t size, struct status *status)
{
    if (!(loader->check.format == ARMCLD__V1__FORMAT__FORMAT_TFLITE
              ? limit_check(LIMIT_MODEL_BYTES, size, "the model's size", status)
              : limit_check(LIMIT_GRAPH_BYTES, size, "the graph's size", status)))
        return false;
    loader->payload = blob_new((size_t)size);
    return loader->payload || status_fail(status, STATUS_OUT_OF_MEMORY,
                                          "no memory for a source of %zu bytes", (size_t)size);
}

static void start_job(struct loader *loader, void (*work)(struct job *), void (*done)(struct job *))
{
    loader->job = (struct job){.work = work, .done = done};
    loader->is_working = true;
    crew_add(&loader->user->loading, &loader->job);
}

// Whether loading goes on.
static bool end_job(struct loader *loader)
{
    loader->is_working = false;
    if (loader->stopped)
        status_set(&loader->status, STATUS_CANCELLED, "loading was cancelled");
    if (loader->status.code == STATUS_OK)
        return true;
    loader->loaded(loader, &loader->status);
    return false;
}

static void on_ready(struct waiter *waiter, const struct status *error)
{
    struct loader *loader = CONTAINER_OF(waiter, struct loader, waiter);
    if (!error && !holding_charge_device(loader->holding, &loader->status))
        error = &loader->status;
    loader->loaded(loader, error);
}

static void wait_for_model(struct loader *loader)
{
    loader->waiter.ready = on_ready;
    loader->holding->priority = loader->priority;
    model_wait(loader->holding->model, &loader->waiter);
}

static void make_model(struct loader *loader)
{
    loader->holding = model_new(loader->supervisor, loader->graph, &loader->options, loader->user,
                                &loader->status);
    loader->graph = NULL;
    if (loader->holding)
        wait_for_model(loader);
    else
        loader->loaded(loader, &loader->status);
}

static void compare(struct job *job)
{
    struct loader *loader = CONTAINER_OF(job, struct loader, job);
    if (checked_graph_equal(loader->graph, loader->holding->model->graph)) {
        checked_graph_free(loader->graph);
        loader->graph = NULL;
    }
}

static void on_compared(struct job *job)
{
    struct loader *loader = CONTAINER_OF(job, struct loader, job);
    if (!end_job(loader))
        return;
    if (loader->graph) {
        holding_drop(loader->holding);
        make_model(loader);
    } else {
        wait_for_model(loader);
    }
}

// The copy is ours, so that a client cannot change what has been checked.
static bool read_bytes(struct loader *loader)
{
    struct blob *payload = loader->payload;
    for (size_t done = 0; loader->fd >= 0 && done < payload->size;) {
        const ssize_t step =
            TEMP_FAILURE_RETRY(pread(loader->fd, payload->bytes + done, payload->size - done,
                                     (off_t)(loader->offset + done)));
        if (step <= 0)
            return status_fail(&loader->status, STATUS_REGION, "cannot read byte %zu: %s", done,
                               step < 0 ? strerror(errno) : "the file has shrunk");
        done += (size_t)step;
    }
    return true;
}

static void check_bytes(struct loader *loader)
{
    const struct check_options *options = &loader->check;
    const struct blob *payload = loader->payload;
    const size_t last = options->pipeline ? (size_t)options->pipeline->classifier_bytes : 0;
    struct model_bytes parts[PARTS] = {{payload->bytes, payload->size - last},
                                       {last ? payload->bytes + payload->size - last : NULL, last}};
    for (int part = 0; part < PARTS; part++)
        if (loader->named[part])
            parts[part] =
                (struct model_bytes){loader->named[part]->bytes, loader->named[part]->size};
    const struct model_bytes model = parts[PART_MODEL];
    loader->graph = checked_graph_new(model, parts[PART_CLASSIFIER], options, &loader->status);
    if (loader->graph)
        loader->status.code = STATUS_OK;
    else if (!options->keep_bytes && options->format == ARMCLD__V1__FORMAT__FORMAT_TFLITE)
        loader->outline = checked_graph_outline(model.bytes, model.size);
}

static void drop_bytes(struct loader *loader)
{
    blob_drop(&loader->payload);
    for (int part = 0; part < PARTS; part++)
        blob_drop(&loader->named[part]);
}

static void check(struct job *job)
{
    struct loader *loader = CONTAINER_OF(job, struct loader, job);
    if (!loader->stopped && read_bytes(loader))
        check_bytes(loader);
    const bool is_large = loader->payload->size > TRIM_ABOVE_BYTES || loader->named[PART_MODEL] ||
                          loader->named[PART_CLASSIFIER];
    drop_bytes(loader);
#ifdef __GLIBC__
    // Else this thread's heap keeps several copies' worth of the largest model for good.
    if (is_large)
        malloc_trim(0);
#else
    (void)is_large;
#endif
}

static void on_checked(struct job *job)
{
    struct loader *loader = CONTAINER_OF(job, struct loader, job);
    if (loader->checked)
        loader->checked(loader);
    if (!end_job(loader))
        return;
    if (!loader->check.keep_bytes) {
        loader->loaded(loader, NULL);
        return;
    }
    struct model *alike = model_find_alike(loader->graph, &loader->options);
    if (!alike) {
        make_model(loader);
        return;
    }
    loader->holding = model_hold(alike, loader->user, &loader->status);
    if (loader->holding)
        start_job(loader, compare, on_compared);
    else
        loader->loaded(loader, &loader->status);
}

void loader_start(struct loader *loader)
{
    start_job(loader, check, on_checked);
}

bool loader_stop(struct loader *loader)
{
    loader->stopped = true;
    return !loader->is_working;
}

void loader_clear(struct loader *loader)
{
    model_stop_waiting(&loader->waiter);
    holding_drop(loader->holding);
    checked_graph_free(loader->graph);
    checked_graph_free(loader->outline);
    drop_bytes(loader);
}
