#include "daemon/server/rehearsal.h"

#include "daemon/server/handle.h"

// What a run would hold, so that the worker is not told to free it meanwhile.
static struct rehearsal {
    struct call call;
    struct connection *connection;
    struct handle *graph, *region;
    struct holding *holding;
} rehearsal;

static void end(void)
{
    const struct rehearsal ended = rehearsal;
    rehearsal = (struct rehearsal){0};
    handle_unuse(ended.region);
    holding_drop(ended.holding);
    handle_unuse(ended.graph);
    connection_drop(ended.connection);
}

// A fault that matters meets the run itself, whose client is told.
static void on_answer(struct call *call, const Armcld__Worker__Event *event,
                      const struct status *error)
{
    (void)call, (void)event, (void)error;
    end();
}

static struct connection *find_connection(uint64_t id)
{
    struct connection *connection = TAILQ_FIRST(&connections);
    while (connection && connection->id != id)
        connection = TAILQ_NEXT(connection, link);
    return connection;
}

// False if there is no input to move. A dma-buf may be read only after waiting for its writer.
static bool hold_input(Armcld__V1__RegionRange *range)
{
    const struct checked_graph *graph = rehearsal.holding->model->graph;
    if (!graph->info.n_inputs)
        return false;
    SET(*range, region, rehearsal.connection->cue.region);
    SET(*range, offset, rehearsal.connection->cue.offset);
    SET(*range, size, graph->inputs[0].bytes);
    struct status ignored;
    rehearsal.region = handle_use_range(rehearsal.connection, range, true, &ignored);
    if (!rehearsal.region || rehearsal.region->region.is_dma_buf)
        return false;
    range->region = rehearsal.region->region.id;
    return true;
}

static bool send_command(uint64_t deadline_ns)
{
    const struct connection *connection = rehearsal.connection;
    Armcld__V1__RegionRange range = ARMCLD__V1__REGION_RANGE__INIT, *ranges = &range;
    Armcld__Worker__Run run = ARMCLD__WORKER__RUN__INIT;
    SET(run, is_rehearsal, true);
    SET(run, graph, rehearsal.holding->model->id);
    run.inputs = &ranges;
    run.n_inputs = hold_input(&range);
    SET(run, uid, connection->peer.uid);
    SET(run, connection, connection->id);
    SET(run, priority, ARMCLD__V1__PRIORITY__PRIORITY_HIGH);
    SET(run, deadline_ns, deadline_ns);
    struct status ignored;
    return supervisor_call(connection->supervisor, &rehearsal.call, &COMMAND(RUN, run, &run), -1,
                           &ignored);
}

void rehearsal_start(uint64_t connection_id, uint64_t deadline_ns)
{
    struct connection *connection = rehearsal.connection ? NULL : find_connection(connection_id);
    if (!connection || !connection->channel.open ||
        connection->last_priority != ARMCLD__V1__PRIORITY__PRIORITY_HIGH ||
        connection->share_generation != supervisor_generation(connection->supervisor))
        return;
    struct status ignored;
    struct handle *graph = handle_use_graph(connection, connection->cue.graph, &ignored);
    if (!graph)
        return;
    connection->holds++;
    rehearsal = (struct rehearsal){.call.answer = on_answer,
                                   .connection = connection,
                                   .graph = graph,
                                   .holding = holding_share(graph->holding)};
    if (!model_is_ready(rehearsal.holding->model) || !send_command(deadline_ns))
        end();
}
