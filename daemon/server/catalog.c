#include "daemon/server/catalog.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/server/loader.h"

struct listing {
    char name[MAX_NAME_BYTES + 1]; // empty for one that is only preloaded
    char *path;
    struct blob *file; // of a named one
    struct holding *holding;
    uint32_t version;
    struct attempt *attempt;
    struct status fault; // of the last attempt
    bool is_listed;
    TAILQ_ENTRY(listing) link;
};

// One reading of a listing's file.
struct attempt {
    struct loader loader;
    struct listing *listing; // NULL once nobody wants it
    struct blob *file;
};

static TAILQ_HEAD(, listing) listings = TAILQ_HEAD_INITIALIZER(listings);
static void (*announce_change)(void);

static void attempt_free(struct attempt *attempt)
{
    if (attempt->listing)
        attempt->listing->attempt = NULL;
    if (attempt->loader.fd >= 0)
        close(attempt->loader.fd);
    loader_clear(&attempt->loader);
    blob_drop(&attempt->file);
    free(attempt);
}

static void abandon_attempt(struct listing *listing)
{
    struct attempt *attempt = listing->attempt;
    if (!attempt)
        return;
    attempt->listing = NULL;
    listing->attempt = NULL;
    if (loader_stop(&attempt->loader))
        attempt_free(attempt);
}

// Not before the new listings are ready, which may share their models.
static void free_unlisted(void)
{
    struct listing *listing, *next;
    TAILQ_FOREACH (listing, &listings, link)
        if (listing->attempt)
            return;
    for (listing = TAILQ_FIRST(&listings); listing; listing = next) {
        next = TAILQ_NEXT(listing, link);
        if (listing->is_listed)
            continue;
        TAILQ_REMOVE(&listings, listing, link);
        holding_drop(listing->holding);
        blob_drop(&listing->file);
        free(listing->path);
        free(listing);
    }
}

static void note_fault(struct listing *listing, const struct status *error)
{
    listing->fault = *error;
    log_warning("cannot preload %s: %s%s", listing->path, error->message,
                listing->holding ? "; the earlier file still serves" : "");
}

static void adopt_file(struct listing *listing, struct blob *file)
{
    blob_drop(&listing->file);
    listing->file = blob_hold(file);
}

// While there is nothing to lose, clients need not wait for the device twice.
static void on_checked(struct loader *loader)
{
    const struct attempt *attempt = CONTAINER_OF(loader, struct attempt, loader);
    if (attempt->listing && !attempt->listing->file && attempt->file && loader->graph) {
        adopt_file(attempt->listing, attempt->file);
        announce_change();
    }
}

static void on_loaded(struct loader *loader, const struct status *error)
{
    struct attempt *attempt = CONTAINER_OF(loader, struct attempt, loader);
    struct listing *listing = attempt->listing;
    if (listing && error) {
        note_fault(listing, error);
    } else if (listing) {
        if (!listing->holding || listing->holding->model != loader->holding->model) {
            adopt_file(listing, attempt->file);
            listing->version++;
        }
        holding_drop(listing->holding);
        listing->holding = holding_share(loader->holding);
        listing->fault.code = STATUS_OK;
        log_info("preloaded %s", listing->path);
    }
    attempt_free(attempt);
    free_unlisted();
    announce_change();
}

static bool open_file(struct loader *loader, const char *path, struct status *status)
{
    struct stat file;
    loader->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (loader->fd < 0 || fstat(loader->fd, &file) != 0)
        return status_fail(status, STATUS_MODEL, "%s", strerror(errno));
    if (!S_ISREG(file.st_mode))
        return status_fail(status, STATUS_MODEL, "it is not a regular file");
    return loader_reserve(loader, (uint64_t)file.st_size, status) &&
           model_options_read(&loader->options, NULL, status);
}

static bool begin_attempt(struct supervisor *supervisor, struct listing *listing,
                          struct status *status)
{
    struct user *user = user_get(geteuid());
    struct attempt *attempt = user ? calloc(1, sizeof(*attempt)) : NULL;
    if (!attempt)
        return status_out_of_memory(status);
    attempt->loader =
        (struct loader){.supervisor = supervisor,
                        .user = user,
                        .check = check_options_for(ARMCLD__V1__FORMAT__FORMAT_TFLITE, true),
                        .checked = on_checked,
                        .loaded = on_loaded};
    attempt->loader.check.import.open_batch_is_one = true;
    if (!open_file(&attempt->loader, listing->path, status)) {
        attempt_free(attempt);
        return false;
    }
    attempt->listing = listing;
    attempt->file = *listing->name ? blob_hold(attempt->loader.payload) : NULL;
    listing->attempt = attempt;
    loader_start(&attempt->loader);
    return true;
}

// A named listing keeps its model when its path changes. NULL if memory ran out.
static struct listing *listing_for(const struct configured_model *model)
{
    struct listing *listing = TAILQ_FIRST(&listings);
    while (listing && (strcasecmp(listing->name, model->name ?: "") != 0 ||
                       (!model->name && strcmp(listing->path, model->path) != 0)))
        listing = TAILQ_NEXT(listing, link);
    char *path = strdup(model->path);
    if (path && listing)
        TAILQ_REMOVE(&listings, listing, link);
    if (!path || !(listing = listing ?: calloc(1, sizeof(*listing)))) {
        free(path);
        return NULL;
    }
    TAILQ_INSERT_TAIL(&listings, listing, link);
    snprintf(listing->name, sizeof(listing->name), "%s", model->name ?: "");
    free(listing->path);
    listing->path = path;
    return listing;
}

static void replace_all(struct supervisor *supervisor, size_t count)
{
    struct listing *listing;
    struct status status;
    TAILQ_FOREACH (listing, &listings, link) {
        listing->is_listed = false;
        abandon_attempt(listing);
    }
    for (size_t i = 0; i < count; i++) {
        if (!(listing = listing_for(&config.models[i]))) {
            log_warning("cannot preload %s: out of memory", config.models[i].path);
        } else if (!listing->is_listed) {
            listing->is_listed = true;
            if (!begin_attempt(supervisor, listing, &status))
                note_fault(listing, &status);
        }
    }
    free_unlisted();
    if (announce_change)
        announce_change();
}

void catalog_update(struct supervisor *supervisor, void (*changed)(void))
{
    announce_change = changed;
    replace_all(supervisor, config.model_count);
}

void catalog_stop(void)
{
    replace_all(NULL, 0);
}

static const struct listing *find_named(const char *name)
{
    const struct listing *listing;
    TAILQ_FOREACH (listing, &listings, link)
        if (listing->is_listed && *listing->name && strcasecmp(listing->name, name) == 0)
            return listing;
    return NULL;
}

bool catalog_is_reading(const char *name)
{
    const struct listing *listing = name ? find_named(name) : NULL;
    return listing && !listing->file && listing->attempt;
}

struct blob *catalog_file(const char *name, struct status *status)
{
    const struct listing *listing = find_named(name);
    if (listing && listing->file)
        return listing->file;
    if (listing) {
        status_set(status, STATUS_MODEL, "the model '@%s' is not loaded: %s: %s", name,
                   listing->path, listing->fault.message);
        return NULL;
    }
    char names[1024] = "";
    size_t length = 0;
    TAILQ_FOREACH (listing, &listings, link)
        if (listing->is_listed && *listing->name && length < sizeof(names))
            length += (size_t)snprintf(names + length, sizeof(names) - length, "%s@%s",
                                       length ? ", " : "", listing->name);
    status_set(status, STATUS_MODEL,
               "there is no model '@%s'; the daemon's [models] section has %s", name,
               length ? names : "none");
    return NULL;
}

static const char *state_of(const struct listing *listing)
{
    if (listing->attempt)
        return "loading";
    return !listing->fault.code ? "ready" : listing->holding ? "stale" : "failed";
}

bool catalog_describe(Armcld__V1__Status *status, struct pool *pool)
{
    struct listing *listing;
    TAILQ_FOREACH (listing, &listings, link) {
        if (!listing->is_listed)
            continue;
        Armcld__V1__ModelStatus *model = pool_alloc(pool, 1, sizeof(*model));
        status->models = pool_grow(pool, status->models, status->n_models, sizeof(void *));
        if (!model || !status->models)
            return false;
        armcld__v1__model_status__init(model);
        model->name = *listing->name ? listing->name : NULL;
        model->path = pool_printf(pool, "%s", listing->path);
        model->state = (char *)state_of(listing);
        model->fault = listing->fault.code ? listing->fault.message : NULL;
        SET(*model, version, listing->version);
        status->models[status->n_models++] = model;
    }
    return true;
}
