#include <stdlib.h>

#include "client/lib/field.h"
#include "client/lib/model.h"

struct armcld_tuning {
    Armcld__V1__Reply *reply;
};

struct watched_request {
    struct request request;
    armcld_progress progress;
    void *context;
};

static void on_part(struct request *request, const Armcld__V1__Reply *reply)
{
    const struct watched_request *watched = (struct watched_request *)request;
    if (reply->kind_case == ARMCLD__V1__REPLY__KIND_PROGRESS && watched->progress)
        watched->progress(watched->context, reply->progress->programs_built,
                          reply->progress->programs_total);
}

armcld_error armcld_tune(armcld_model *model, armcld_tuning **tuning)
{
    return armcld_tune_with_progress(model, NULL, NULL, tuning);
}

armcld_error armcld_tune_with_progress(armcld_model *model, armcld_progress progress, void *context,
                                       armcld_tuning **tuning)
{
    *tuning = NULL;
    armcld_error error = model_restore(model);
    if (error)
        return error;
    *tuning = malloc(sizeof **tuning);
    if (!*tuning)
        return error_no_memory();
    Armcld__V1__Tune tune = ARMCLD__V1__TUNE__INIT;
    tune.has_graph = true;
    tune.graph = model->handle;
    tune.has_progress = tune.progress = progress != NULL;
    Armcld__V1__Request message = ARMCLD__V1__REQUEST__INIT;
    message.kind_case = ARMCLD__V1__REQUEST__KIND_TUNE;
    message.tune = &tune;
    struct watched_request watched = {
        {.expected = ARMCLD__V1__REPLY__KIND_TUNING, .on_part = on_part}, progress, context};
    error = client_exchange(model->client, &watched.request, &message, -1, &(*tuning)->reply);
    if (error) {
        free(*tuning);
        *tuning = NULL;
    }
    return error;
}

void armcld_tuning_free(armcld_tuning *tuning)
{
    if (tuning)
        armcld__v1__reply__free_unpacked(tuning->reply, NULL);
    free(tuning);
}

uint64_t armcld_tuning_number(const armcld_tuning *tuning, const char *path)
{
    return field_at(&tuning->reply->tuning->base, path).number;
}

const char *armcld_tuning_text(const armcld_tuning *tuning, const char *path)
{
    return field_at(&tuning->reply->tuning->base, path).text;
}
