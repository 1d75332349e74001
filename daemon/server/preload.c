#include "daemon/server/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/server/loader.h"

struct preload {
    struct loader loader;
    bool is_loading, is_outdated;
    LIST_ENTRY(preload) link;
    char path[];
};

static LIST_HEAD(, preload) preloads;

static void preload_free(struct preload *preload)
{
    LIST_REMOVE(preload, link);
    loader_clear(&preload->loader);
    free(preload);
}

static void free_outdated(void)
{
    struct preload *preload, *next;
    LIST_FOREACH (preload, &preloads, link)
        if (preload->is_loading && !preload->is_outdated)
            return;
    for (preload = LIST_FIRST(&preloads); preload; preload = next) {
        next = LIST_NEXT(preload, link);
        if (preload->is_outdated && loader_stop(&preload->loader))
            preload_free(preload);
    }
}

static void close_file(struct loader *loader)
{
    if (loader->fd >= 0)
        close(loader->fd);
    loader->fd = -1;
}

static void on_loaded(struct loader *loader, const struct status *error)
{
    struct preload *preload = CONTAINER_OF(loader, struct preload, loader);
    preload->is_loading = false;
    if (!error)
        log_info("preloaded %s", preload->path);
    else if (!preload->is_outdated)
        log_warning("cannot preload %s: %s", preload->path, error->message);
    if (error)
        preload_free(preload);
    free_outdated();
}

static bool open_file(struct preload *preload, struct status *status)
{
    struct loader *loader = &preload->loader;
    struct stat file;
    loader->fd = open(preload->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (loader->fd < 0 || fstat(loader->fd, &file) != 0)
        return status_fail(status, STATUS_MODEL, "%s", strerror(errno));
    if (!S_ISREG(file.st_mode))
        return status_fail(status, STATUS_MODEL, "it is not a regular file");
    return loader_reserve(loader, (uint64_t)file.st_size, status) &&
           model_options_read(&loader->options, NULL, status);
}

static void preload_begin(struct supervisor *supervisor, const char *path)
{
    struct user *user = user_get(geteuid());
    const size_t path_size = strlen(path) + 1;
    struct preload *preload = user ? calloc(1, sizeof(*preload) + path_size) : NULL;
    if (!preload) {
        log_warning("cannot preload %s: out of memory", path);
        return;
    }
    memcpy(preload->path, path, path_size);
    preload->loader =
        (struct loader){.supervisor = supervisor,
                        .user = user,
                        .check = check_options_for(ARMCLD__V1__FORMAT__FORMAT_TFLITE, true),
                        .checked = close_file,
                        .loaded = on_loaded};
    preload->loader.check.import.open_batch_is_one = true;
    LIST_INSERT_HEAD(&preloads, preload, link);
    struct status status;
    if (open_file(preload, &status)) {
        preload->is_loading = true;
        loader_start(&preload->loader);
        return;
    }
    log_warning("cannot preload %s: %s", path, status.message);
    close_file(&preload->loader);
    preload_free(preload);
}

static void replace_all(struct supervisor *supervisor, size_t count)
{
    struct preload *preload;
    LIST_FOREACH (preload, &preloads, link)
        preload->is_outdated = true;
    for (size_t i = 0; i < count; i++)
        preload_begin(supervisor, config.preloads[i]);
    free_outdated();
}

void preloads_update(struct supervisor *supervisor)
{
    replace_all(supervisor, config.preload_count);
}

void preloads_stop(void)
{
    replace_all(NULL, 0);
}
