#include "daemon/server/follower.h"

#include <string.h>

#include "daemon/server/catalog.h"
#include "daemon/server/journal.h"
#include "daemon/server/loader.h"

struct follower {
    struct connection *connection; // NULL once the handle is gone
    struct holding **holding;
    struct recipe recipe;
    struct blob *payload;
    struct charge memory, named_bytes;
    uint64_t serving[PARTS], tried[PARTS]; // ids of files
    struct loader loader;
    bool is_loading;
    LIST_ENTRY(follower) link;
};

static LIST_HEAD(, follower) followers;

static void end_loading(struct follower *follower)
{
    if (follower->is_loading)
        loader_clear(&follower->loader);
    follower->is_loading = false;
    charge_return(&follower->named_bytes);
}

static void destroy(struct follower *follower)
{
    end_loading(follower);
    recipe_clear(&follower->recipe);
    blob_drop(&follower->payload);
    charge_return(&follower->memory);
    free(follower);
}

static void keep_old_graph(const struct follower *follower, const char *reason)
{
    journal_about_client(LOG_LEVEL_WARNING, &follower->connection->peer,
                         "its graph %s keeps the earlier model: %s", follower->recipe.title,
                         reason);
}

static void take_over(struct follower *follower)
{
    struct holding *old = *follower->holding, *new = follower->loader.holding;
    if (old->model->graph->interface != new->model->graph->interface) {
        keep_old_graph(follower, "the new one has other ports or labels");
        return;
    }
    follower->connection->device_bytes += new->model->device_bytes - old->model->device_bytes;
    *follower->holding = new;
    follower->loader.holding = old;
    memcpy(follower->serving, follower->tried, sizeof(follower->serving));
}

static void follow(struct follower *follower);

static void on_loaded(struct loader *loader, const struct status *error)
{
    struct follower *follower = CONTAINER_OF(loader, struct follower, loader);
    if (!follower->connection) {
        destroy(follower);
        return;
    }
    if (error)
        keep_old_graph(follower, error->message);
    else
        take_over(follower);
    end_loading(follower);
    follow(follower);
}

static void follow(struct follower *follower)
{
    struct blob *files[PARTS] = {0};
    uint64_t versions[PARTS] = {0}, size = 0;
    struct status status;
    for (int part = 0; part < PARTS; part++) {
        if (!follower->recipe.names[part])
            continue;
        if (!(files[part] = catalog_file(follower->recipe.names[part], &status)))
            return;
        versions[part] = files[part]->id;
        size += files[part]->size;
    }
    if (follower->is_loading || !memcmp(versions, follower->tried, sizeof(versions)))
        return;
    memcpy(follower->tried, versions, sizeof(versions));
    const struct connection *connection = follower->connection;
    if (!charge_take(&follower->named_bytes, connection->user, LIMIT_SOURCE_BYTES, size, &status)) {
        keep_old_graph(follower, status.message);
        return;
    }
    follower->is_loading = true;
    follower->loader =
        (struct loader){.supervisor = connection->supervisor,
                        .user = connection->user,
                        .priority = connection->priority,
                        .check = follower->recipe.check,
                        .options = follower->recipe.options,
                        .fd = -1,
                        .loaded = on_loaded,
                        .payload = blob_hold(follower->payload),
                        .named = {blob_hold(files[PART_MODEL]), blob_hold(files[PART_CLASSIFIER])}};
    loader_start(&follower->loader);
}

struct follower *follower_new(struct connection *connection, struct holding **holding,
                              struct recipe *recipe, struct blob *payload, const uint64_t *versions,
                              struct status *status)
{
    struct follower *follower = calloc(1, sizeof(*follower));
    if (!follower) {
        status_out_of_memory(status);
        return NULL;
    }
    if (!charge_take(&follower->memory, connection->user, LIMIT_SOURCE_BYTES,
                     sizeof(*follower) + recipe->pool.used + payload->size, status)) {
        free(follower);
        return NULL;
    }
    follower->connection = connection;
    follower->holding = holding;
    follower->recipe = *recipe;
    recipe->pool = (struct pool){0};
    follower->payload = blob_hold(payload);
    memcpy(follower->serving, versions, sizeof(follower->serving));
    memcpy(follower->tried, versions, sizeof(follower->tried));
    LIST_INSERT_HEAD(&followers, follower, link);
    follow(follower);
    return follower;
}

void follower_free(struct follower *follower)
{
    if (!follower)
        return;
    LIST_REMOVE(follower, link);
    follower->connection = NULL;
    if (!follower->is_loading || loader_stop(&follower->loader))
        destroy(follower);
}

void followers_follow_catalog(void)
{
    struct follower *follower;
    LIST_FOREACH (follower, &followers, link)
        follow(follower);
}

void followers_count(Armcld__V1__ModelStatus *model)
{
    struct status ignored;
    const struct blob *file = model->name ? catalog_file(model->name, &ignored) : NULL;
    for (const struct follower *follower = file ? LIST_FIRST(&followers) : NULL; follower;
         follower = LIST_NEXT(follower, link)) {
        for (int part = 0; part < PARTS; part++) {
            if (strcasecmp(follower->recipe.names[part] ?: "", model->name) != 0)
                continue;
            SET(*model, graphs, model->graphs + 1);
            SET(*model, outdated_graphs,
                model->outdated_graphs + (follower->serving[part] != file->id));
        }
    }
}
