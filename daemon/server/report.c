#include "daemon/server/report.h"

#include <unistd.h>

#include "daemon/server/catalog.h"
#include "daemon/server/handle.h"
#include "proto/worker_board.h"

enum {
    PATIENCE_MS = 1000,
    // Before the first worker is up there is nothing to tell.
    FIRST_PATIENCE_MS = 30000,
    // Answering costs the loop far more than a run does, so a connection has few open.
    QUERY_WEIGHT = 128,
    // So that the reply fits in a frame.
    MAX_LISTED_CLIENTS = 16384,
    MAX_LISTED_USES = 4096,
};

struct query {
    struct request request;
    struct request_list *queue; // where it waits
    struct call call;
};

static struct request_list statuses = TAILQ_HEAD_INITIALIZER(statuses);
static struct request_list self_tests = TAILQ_HEAD_INITIALIZER(self_tests);
static uv_timer_t patience;
static uint64_t start_ns;

Armcld__V1__Limit **report_limits(struct limit_list *list)
{
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        Armcld__V1__Limit *entry = list->pointers[limit] = &list->entries[limit];
        armcld__v1__limit__init(entry);
        entry->name = (char *)limit_name(limit);
        SET(*entry, value, config.limits[limit]);
    }
    return list->pointers;
}

static void describe_client(Armcld__V1__ClientStatus *client, struct connection *connection)
{
    armcld__v1__client_status__init(client);
    SET(*client, connection, connection->id);
    SET(*client, pid, (uint32_t)connection->peer.pid);
    SET(*client, uid, connection->peer.uid);
    client->process = connection->process;
    SET(*client, priority, connection->last_priority);
    SET(*client, runs, connection->runs);
    SET(*client, errors, connection->errors);
    SET(*client, queue_us, connection->queue_ns / 1000);
    SET(*client, device_us, connection->device_ns / 1000);
    SET(*client, p50_us, latency_percentile(&connection->latency, 50));
    SET(*client, p99_us, latency_percentile(&connection->latency, 99));
    SET(*client, device_bytes, connection->device_bytes);
    SET(*client, region_bytes, connection->region_bytes);
    SET(*client, missed_deadlines, connection->missed_deadlines);
    client->name = *connection->name ? connection->name : NULL;
}

static bool list_uses(Armcld__V1__ClientStatus *client, const struct connection *connection,
                      size_t *room, struct pool *pool)
{
    for (struct handle *graph = LIST_FIRST(&connection->titled); graph && *room;
         graph = LIST_NEXT(graph, titled_link), --*room) {
        Armcld__V1__ModelUse *use = pool_alloc(pool, 1, sizeof(*use));
        client->models = pool_grow(pool, client->models, client->n_models, sizeof(void *));
        if (!use || !client->models)
            return false;
        armcld__v1__model_use__init(use);
        use->title = graph->title;
        SET(*use, handle, graph->id);
        SET(*use, runs, graph->runs);
        SET(*use, device_us, graph->device_ns / 1000);
        SET(*use, missed_deadlines, graph->missed_deadlines);
        client->models[client->n_models++] = use;
    }
    return true;
}

static bool list_models(Armcld__V1__Status *status, struct pool *pool)
{
    if (!catalog_describe(status, pool))
        return false;
    for (size_t i = 0; i < status->n_models; i++)
        followers_count(status->models[i]);
    return true;
}

static bool list_clients(Armcld__V1__Status *status, uid_t viewer, struct pool *pool)
{
    struct connection *connection;
    TAILQ_FOREACH (connection, &connections, link)
        SET(*status, connections, status->connections + connection->channel.open);
    const size_t room = (size_t)min64((int64_t)status->connections, MAX_LISTED_CLIENTS);
    Armcld__V1__ClientStatus *clients = pool_alloc(pool, room, sizeof(*clients));
    status->clients = pool_alloc(pool, room, sizeof(void *));
    if (!clients || !status->clients)
        return false;
    size_t room_for_uses = MAX_LISTED_USES;
    TAILQ_FOREACH (connection, &connections, link) {
        if (connection->channel.open && (viewer == 0 || viewer == connection->peer.uid) &&
            status->n_clients < room) {
            describe_client(clients, connection);
            if (!list_uses(clients, connection, &room_for_uses, pool))
                return false;
            status->clients[status->n_clients++] = clients++;
        }
    }
    return true;
}

static void answer(struct request *request)
{
    const struct connection *connection = request->connection;
    const struct worker_facts facts = supervisor_facts(connection->supervisor);
    Armcld__V1__DeviceStatus device = ARMCLD__V1__DEVICE_STATUS__INIT;
    Armcld__V1__Status status = ARMCLD__V1__STATUS__INIT;
    if (facts.report) {
        device = facts.report->device ? *facts.report->device : device;
        status.variants = facts.report->variants;
        status.n_variants = facts.report->n_variants;
        status.cache = facts.report->cache;
    }
    device.fault = (char *)supervisor_fault(connection->supervisor);
    SET(device, up, !device.fault);
    SET(device, worker_pid, (uint32_t)facts.pid);
    SET(device, worker_restarts, facts.restarts);
    if (device.fault)
        device.used_bytes = device.opencl_objects = 0;

    struct limit_list limits;
    status.version = PACKAGE_VERSION;
    status.device = &device;
    status.limits = report_limits(&limits);
    status.n_limits = LIMIT_COUNT;
    SET(status, pid, (uint32_t)getpid());
    SET(status, uptime_s, (monotonic_ns() - start_ns) / 1000000000);
    SET(status, programs_compiled, facts.programs_compiled);
    SET(status, graphs, models_count());
    SET(status, runs, totals.runs);
    SET(status, errors, totals.errors);
    SET(status, missed_deadlines, totals.missed_deadlines);

    CLEANUP(pool_free) struct pool pool = {0};
    if (list_clients(&status, connection->peer.uid, &pool) && list_models(&status, &pool))
        request_finish(request, &REPLY(STATUS, status, &status));
    else
        request_fail(request, &(struct status){STATUS_OUT_OF_MEMORY, "out of memory"});
}

static void leave_queue(struct request *request)
{
    struct query *query = (struct query *)request;
    if (query->queue)
        TAILQ_REMOVE(query->queue, request, queue_link);
    query->queue = NULL;
}

static bool query_stop(struct request *request)
{
    return !((struct query *)request)->call.id;
}

static void answer_statuses(uv_timer_t *timer)
{
    uv_timer_stop(timer);
    while (!TAILQ_EMPTY(&statuses))
        answer(TAILQ_FIRST(&statuses));
}

static void on_tested(struct call *call, const Armcld__Worker__Event *event,
                      const struct status *error)
{
    struct query *query = CONTAINER_OF(call, struct query, call);
    if (error)
        request_fail(&query->request, error);
    else if (event->kind_case == ARMCLD__WORKER__EVENT__KIND_REPORT)
        answer(&query->request);
}

static void start_self_tests(void)
{
    struct status status;
    while (!TAILQ_EMPTY(&self_tests)) {
        struct query *query = (struct query *)TAILQ_FIRST(&self_tests);
        const struct connection *connection = query->request.connection;
        const bool may_start = supervisor_check(connection->supervisor, &status);
        if (may_start && !supervisor_generation(connection->supervisor))
            return;
        leave_queue(&query->request);
        query->call.answer = on_tested;
        if (!may_start || !supervisor_call(connection->supervisor, &query->call,
                                           &COMMAND(SELF_TEST, self_test, true), -1, &status))
            request_fail(&query->request, &status);
    }
}

void reports_follow_worker(void)
{
    answer_statuses(&patience);
    start_self_tests();
}

bool report_begin(struct connection *connection, uint64_t id, bool self_test, struct status *status)
{
    static const struct request_kind kind = {
        .is_exempt = true, .stop = query_stop, .clear = leave_queue};
    struct query *query = request_new(connection, id, &kind, sizeof(*query), status);
    if (!query)
        return false;
    request_join_backlog(&query->request, QUERY_WEIGHT, 0);
    query->queue = self_test ? &self_tests : &statuses;
    TAILQ_INSERT_TAIL(query->queue, &query->request, queue_link);
    if (self_test) {
        start_self_tests();
    } else if (!supervisor_check(connection->supervisor, status)) {
        answer(&query->request);
    } else {
        supervisor_ask_for_report(connection->supervisor);
        if (!uv_is_active((uv_handle_t *)&patience))
            uv_timer_start(&patience, answer_statuses,
                           supervisor_facts(connection->supervisor).report ? PATIENCE_MS
                                                                           : FIRST_PATIENCE_MS,
                           0);
    }
    return true;
}

void reports_start(void)
{
    start_ns = monotonic_ns();
    uv_timer_init(uv_default_loop(), &patience);
}
