#include "daemon/server/tune.h"

#include "daemon/server/handle.h"

struct tune {
    struct request request;
    struct handle *graph;
    struct holding *holding;
    struct waiter waiter;
    struct call call;
    bool wants_progress;
};

static struct request_list tunes = TAILQ_HEAD_INITIALIZER(tunes);
static bool stopping;

static void tune_clear(struct request *request)
{
    struct tune *tune = (struct tune *)request;
    TAILQ_REMOVE(&tunes, request, queue_link);
    model_stop_waiting(&tune->waiter);
    holding_drop(tune->holding);
    handle_unuse(tune->graph);
}

static bool tune_stop(struct request *request)
{
    const struct tune *tune = (struct tune *)request;
    supervisor_cancel(tune->request.connection->supervisor, &tune->call);
    return !tune->call.id;
}

static void fail_as_stopped(struct request *request)
{
    request_fail(request, &(struct status){STATUS_SHUTTING_DOWN, "the daemon is shutting down"});
}

static void on_answer(struct call *call, const Armcld__Worker__Event *event,
                      const struct status *error)
{
    struct tune *tune = CONTAINER_OF(call, struct tune, call);
    if (!error && event->kind_case == ARMCLD__WORKER__EVENT__KIND_PROGRESS) {
        if (tune->wants_progress)
            connection_reply(tune->request.connection, tune->request.id,
                             &REPLY(PROGRESS, progress, event->progress));
    } else if (error && stopping) {
        fail_as_stopped(&tune->request);
    } else if (error) {
        request_fail(&tune->request, error);
    } else {
        models_take_up_tunings();
        message_make_utf8(&event->tuning->base);
        request_finish(&tune->request, &REPLY(TUNING, tuning, event->tuning));
    }
}

static void on_ready(struct waiter *waiter, const struct status *error)
{
    struct tune *tune = CONTAINER_OF(waiter, struct tune, waiter);
    if (error) {
        request_fail(&tune->request, error);
        return;
    }
    if (stopping) {
        fail_as_stopped(&tune->request);
        return;
    }
    struct connection *connection = tune->request.connection;
    const struct holding *holding = tune->holding;
    struct prepare_command prepare;
    holding_describe(holding, user_room(holding->user, LIMIT_DEVICE_BYTES), &prepare);
    Armcld__Worker__Tune command = ARMCLD__WORKER__TUNE__INIT;
    command.prepare = &prepare.message;
    SET(command, connection, connection->id);
    connection->share_generation = supervisor_generation(tune->request.connection->supervisor);
    tune->call.answer = on_answer;
    struct status status;
    if (!supervisor_call(tune->request.connection->supervisor, &tune->call,
                         &COMMAND(TUNE, tune, &command), holding->model->graph->fd, &status))
        request_fail(&tune->request, &status);
}

bool tune_begin(struct connection *connection, uint64_t id, const Armcld__V1__Tune *message,
                struct status *status)
{
    static const struct request_kind kind = {.stop = tune_stop, .clear = tune_clear};
    // What it stores decides how fast other users' copies of the graph run.
    if (!connection_check_trusted(connection, "tune", status))
        return false;
    struct handle *graph = handle_use_graph(connection, message->graph, status);
    if (!graph)
        return false;
    struct model *model = graph->holding->model;
    struct tune *tune = NULL;
    if (model->options.variant_count)
        status_set(
            status, STATUS_PARAM,
            "the graph was prepared with the variant %s; tuning is for graphs that name none",
            model->options.variants[0]);
    else
        tune = request_new(connection, id, &kind, sizeof(*tune), status);
    if (!tune) {
        handle_unuse(graph);
        return false;
    }
    tune->graph = graph;
    tune->holding = holding_share(graph->holding);
    tune->wants_progress = message->progress;
    TAILQ_INSERT_TAIL(&tunes, &tune->request, queue_link);
    request_join_backlog(&tune->request, 1, 0);
    tune->waiter.ready = on_ready;
    model_wait(model, &tune->waiter);
    return true;
}

void tunes_stop(void)
{
    stopping = true;
    struct request *request;
    TAILQ_FOREACH (request, &tunes, queue_link)
        tune_stop(request);
}
