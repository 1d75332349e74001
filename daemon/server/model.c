#include "daemon/server/model.h"

#include <string.h>

#include "daemon/server/quarantine.h"

// Losses that the board blames on no graph must not repeat a prepare for ever. After a crash of its
// own it gets one more try, since the next worker builds more carefully, and after a hang none.
enum { MAX_LOST_PREPARES = 8 };

static TAILQ_HEAD(, model) models = TAILQ_HEAD_INITIALIZER(models);
static size_t model_count;
static uint64_t last_model_id;

bool model_options_read(struct model_options *options, const Armcld__V1__PrepareOptions *message,
                        struct status *status)
{
    *options = (struct model_options){.fuse = true, .share_memory = true};
    if (!message)
        return true;
    if (message->base.n_unknown_fields > 0)
        return status_fail(status, STATUS_UNSUPPORTED,
                           "the options have field %u, which armcld " PACKAGE_VERSION
                           " does not know",
                           message->base.unknown_fields[0].tag);
    if ((unsigned)message->precision > ARMCLD__V1__PRECISION__PRECISION_F16)
        return status_fail(status, STATUS_PARAM, "precision is %d; it must be 0 (f32) or 1 (f16)",
                           (int)message->precision);
    options->precision = message->precision;
    options->fuse = message->fuse;
    options->share_memory = message->share_memory;
    bool named[VARIANT_END] = {0};
    for (size_t i = 0; i < message->n_variants; i++) {
        named[variant_find(message->variants[i])] = true;
        if (named[NO_VARIANT])
            return status_fail(status, STATUS_PARAM,
                               "there is no kernel variant '%.200s'; the status lists them",
                               message->variants[i]);
    }
    for (variant_id id = 1; id < VARIANT_END; id++)
        if (named[id])
            options->variants[options->variant_count++] = variants[id]->name;
    return true;
}

static bool options_equal(const struct model_options *a, const struct model_options *b)
{
    return a->fuse == b->fuse && a->share_memory == b->share_memory &&
           a->precision == b->precision &&
           memcmp(a->variants, b->variants, sizeof(a->variants)) == 0;
}

// ---------------------------------------------------------------- sharing

struct model *model_find_alike(const struct checked_graph *graph,
                               const struct model_options *options)
{
    struct model *model;
    TAILQ_FOREACH (model, &models, link)
        if (!model->outdated && model->graph->hash == graph->hash &&
            model->graph->interface == graph->interface && model->graph->size == graph->size &&
            options_equal(&model->options, options))
            return model;
    return NULL;
}

struct holding *model_hold(struct model *model, struct user *user, struct status *status)
{
    struct holding *holding = LIST_FIRST(&model->holdings);
    while (holding && holding->user != user)
        holding = LIST_NEXT(holding, link);
    if (holding) {
        holding->holds++;
        return holding;
    }
    if (!user_check(user, LIMIT_DESCRIPTORS, 1, status) ||
        !user_check(user, LIMIT_SOURCE_BYTES, model->graph->size, status))
        return NULL;
    holding = malloc(sizeof(*holding));
    if (!holding) {
        status_set(status, STATUS_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    *holding = (struct holding){.model = model, .user = user, .holds = 1};
    charge_set(&holding->descriptor, user, LIMIT_DESCRIPTORS, 1);
    charge_set(&holding->source_bytes, user, LIMIT_SOURCE_BYTES, model->graph->size);
    LIST_INSERT_HEAD(&model->holdings, holding, link);
    return holding;
}

struct holding *holding_share(struct holding *holding)
{
    holding->holds++;
    return holding;
}

static void free_graph(struct checked_graph *graph, struct user *user)
{
    user_close(user, graph->fd);
    graph->fd = -1;
    checked_graph_free(graph);
}

struct holding *model_new(struct supervisor *supervisor, struct checked_graph *graph,
                          const struct model_options *options, struct user *user,
                          struct status *status)
{
    if (!quarantine_check_loads(user->uid, status)) {
        free_graph(graph, user);
        return NULL;
    }
    struct model *model = malloc(sizeof(*model));
    if (model)
        *model = (struct model){
            .id = ++last_model_id, .supervisor = supervisor, .graph = graph, .options = *options};
    else
        status_set(status, STATUS_OUT_OF_MEMORY, "out of memory");
    struct holding *holding = model ? model_hold(model, user, status) : NULL;
    if (!holding) {
        free_graph(graph, user);
        free(model);
        return NULL;
    }
    TAILQ_INIT(&model->waiters);
    TAILQ_INSERT_TAIL(&models, model, link);
    model_count++;
    return holding;
}

bool holding_charge_device(struct holding *holding, struct status *status)
{
    return holding->device_bytes.used ||
           charge_take(&holding->device_bytes, holding->user, LIMIT_DEVICE_BYTES,
                       holding->model->charged_bytes, status);
}

// Nothing holds it but the prepare that the worker is doing.
static bool is_abandoned(const struct model *model)
{
    const struct holding *first = LIST_FIRST(&model->holdings);
    return model->call.id && first->holds == 1 && !LIST_NEXT(first, link);
}

static void holding_free(struct holding *holding)
{
    charge_return(&holding->descriptor);
    charge_return(&holding->source_bytes);
    charge_return(&holding->device_bytes);
    charge_return(&holding->spare_bytes);
    LIST_REMOVE(holding, link);
    free(holding);
}

void holding_drop(struct holding *holding)
{
    if (!holding)
        return;
    struct model *model = holding->model;
    struct user *user = holding->user;
    if (--holding->holds == 0)
        holding_free(holding);
    if (!LIST_EMPTY(&model->holdings)) {
        if (is_abandoned(model))
            supervisor_cancel(model->supervisor, &model->call);
        return;
    }
    if (model_is_ready(model))
        supervisor_send(model->supervisor, &COMMAND(REMOVE_GRAPH, remove_graph, model->id), -1);
    TAILQ_REMOVE(&models, model, link);
    model_count--;
    free_graph(model->graph, user);
    free(model);
}

size_t models_count(void)
{
    return model_count;
}

// ---------------------------------------------------------------- preparing

bool model_is_ready(const struct model *model)
{
    return model->generation && model->generation == supervisor_generation(model->supervisor);
}

void model_stop_waiting(struct waiter *waiter)
{
    if (waiter->model)
        TAILQ_REMOVE(&waiter->model->waiters, waiter, link);
    waiter->model = NULL;
}

// The caller holds the model.
static void wake_waiters(struct model *model, const struct status *error)
{
    for (struct waiter *waiter; (waiter = TAILQ_FIRST(&model->waiters));) {
        model_stop_waiting(waiter);
        waiter->ready(waiter, error);
    }
}

static void keep_facts(struct model *model, const Armcld__Worker__Prepared *prepared)
{
    model->has_facts = true;
    model->tuned = prepared->tuned;
    model->choices = prepared->choices;
    model->variant_count = 0;
    model->programs = prepared->programs;
    model->dispatches = prepared->dispatches;
    model->device_bytes = prepared->device_bytes;
    model->charged_bytes = prepared->charged_bytes;
    for (size_t i = 0; i < prepared->n_variants && model->variant_count < VARIANT_END; i++) {
        const variant_id id = variant_find(prepared->variants[i]);
        if (id)
            model->variants[model->variant_count++] = variants[id]->name;
    }
}

// Every holder with room is charged, and one is enough. The others are refused when it is ready.
static void answer_claim(struct model *model, uint64_t bytes)
{
    struct status status = {.code = STATUS_CANCELLED}; // if nobody holds it any more
    bool is_granted = false;
    struct holding *holding;
    LIST_FOREACH (holding, &model->holdings, link)
        is_granted |=
            holding->device_bytes.used ||
            charge_take(&holding->device_bytes, holding->user, LIMIT_DEVICE_BYTES, bytes, &status);
    Armcld__V1__Error refusal = ARMCLD__V1__ERROR__INIT;
    Armcld__Worker__Grant grant = ARMCLD__WORKER__GRANT__INIT;
    SET(grant, prepare, model->call.id);
    if (!is_granted) {
        SET(refusal, code, (Armcld__V1__ErrorCode)status.code);
        refusal.message = status.message;
        grant.refusal = &refusal;
    }
    if (supervisor_generation(model->supervisor))
        supervisor_send(model->supervisor, &COMMAND(GRANT, grant, &grant), -1);
}

// A claim covers the peak while the graph is set up.
static void settle_claims(struct model *model)
{
    struct holding *holding;
    LIST_FOREACH (holding, &model->holdings, link)
        if (!model->has_facts)
            charge_return(&holding->device_bytes);
        else if (holding->device_bytes.used)
            charge_set(&holding->device_bytes, holding->user, LIMIT_DEVICE_BYTES,
                       model->charged_bytes);
}

static void advance(struct model *model);

static void on_answer(struct call *call, const Armcld__Worker__Event *event,
                      const struct status *error)
{
    struct model *model = CONTAINER_OF(call, struct model, call);
    struct waiter *waiter;
    if (event && event->kind_case == ARMCLD__WORKER__EVENT__KIND_PROGRESS) {
        TAILQ_FOREACH (waiter, &model->waiters, link)
            if (waiter->progress)
                waiter->progress(waiter, event->progress);
        return;
    }
    if (event && event->kind_case == ARMCLD__WORKER__EVENT__KIND_CLAIM) {
        answer_claim(model, event->claim);
        return;
    }
    if (event) {
        // A worker that is already ending counts as having nothing.
        model->generation = supervisor_generation(model->supervisor);
        keep_facts(model, event->prepared);
    }
    model->outdated = false;
    settle_claims(model);
    struct holding *calling = model->calling;
    if (error && error->code == STATUS_CANCELLED) {
        // Somebody may have come to want it since it was abandoned.
        if (!TAILQ_EMPTY(&model->waiters))
            advance(model);
        holding_drop(calling);
        return;
    }
    const bool is_lost =
        error && error->code == STATUS_DEVICE_LOST && !supervisor_generation(model->supervisor);
    model->lost_prepares = is_lost ? model->lost_prepares + 1 : 0;
    // Otherwise the next worker gets the graph, and the waiters notice nothing.
    struct status quarantined;
    if (is_lost ? model->lost_prepares >= MAX_LOST_PREPARES : error || model_is_ready(model))
        wake_waiters(model, is_lost && !quarantine_check(model->graph->hash, &quarantined)
                                ? &quarantined
                                : error);
    holding_drop(calling);
}

// Lets the worker refuse, before it builds programs, what nobody may have.
static uint64_t most_device_room(const struct model *model)
{
    uint64_t most = 0;
    const struct holding *holding;
    LIST_FOREACH (holding, &model->holdings, link) {
        const uint64_t room =
            holding->device_bytes.used ? INT64_MAX : user_room(holding->user, LIMIT_DEVICE_BYTES);
        most = room > most ? room : most;
    }
    return most;
}

void holding_describe(const struct holding *holding, uint64_t max_device_bytes,
                      struct prepare_command *command)
{
    const struct model *model = holding->model;
    *command =
        (struct prepare_command){ARMCLD__WORKER__PREPARE__INIT, ARMCLD__V1__PREPARE_OPTIONS__INIT};
    command->options.variants = (char **)model->options.variants;
    command->options.n_variants = model->options.variant_count;
    SET(command->options, fuse, model->options.fuse);
    SET(command->options, share_memory, model->options.share_memory);
    SET(command->options, precision, model->options.precision);
    command->message.options = &command->options;
    SET(command->message, graph, model->id);
    SET(command->message, limits,
        ((ProtobufCBinaryData){sizeof(model->graph->limits), (uint8_t *)&model->graph->limits}));
    SET(command->message, max_device_bytes, max_device_bytes);
    SET(command->message, uid, (uint32_t)holding->user->uid);
    SET(command->message, priority, holding->priority);
}

static bool ask_worker(struct model *model, struct holding *holding, struct status *status)
{
    struct prepare_command prepare;
    holding_describe(holding, most_device_room(model), &prepare);
    if (model_is_ready(model))
        SET(prepare.message, replaces, model->choices);
    model->call.answer = on_answer;
    if (!supervisor_call(model->supervisor, &model->call,
                         &COMMAND(PREPARE, prepare, &prepare.message), model->graph->fd, status))
        return false;
    model->calling = holding;
    holding->holds++;
    return true;
}

// Takes whichever step leads to the device, or tells the waiters why there is none.
static void advance(struct model *model)
{
    struct holding *holding = LIST_FIRST(&model->holdings);
    holding->holds++;
    struct status status;
    const bool must_ask =
        supervisor_generation(model->supervisor) && !model_is_ready(model) && !model->call.id;
    if (!quarantine_check(model->graph->hash, &status) ||
        !supervisor_check(model->supervisor, &status) ||
        (must_ask && !ask_worker(model, holding, &status)))
        wake_waiters(model, &status);
    else if (model_is_ready(model))
        wake_waiters(model, NULL);
    holding_drop(holding);
}

void model_wait(struct model *model, struct waiter *waiter)
{
    waiter->model = model;
    TAILQ_INSERT_TAIL(&model->waiters, waiter, link);
    advance(model);
}

void models_follow_worker(void)
{
    // Waking one model's waiters can free others, so all are held first.
    struct model *model, *next;
    TAILQ_FOREACH (model, &models, link) {
        model->visiting = LIST_FIRST(&model->holdings);
        model->visiting->holds++;
        struct holding *holding;
        LIST_FOREACH (holding, &model->holdings, link)
            charge_return(&holding->spare_bytes);
    }
    // Those that somebody waits for go first.
    TAILQ_FOREACH (model, &models, link)
        if (!TAILQ_EMPTY(&model->waiters))
            advance(model);
    for (model = TAILQ_FIRST(&models); model; model = next) {
        next = TAILQ_NEXT(model, link);
        if (supervisor_generation(model->supervisor) && model->has_facts &&
            model->lost_prepares < MAX_LOST_PREPARES)
            advance(model);
        holding_drop(model->visiting);
    }
}

void models_take_up_tunings(void)
{
    struct model *model;
    struct status ignored;
    TAILQ_FOREACH (model, &models, link)
        if (!model->options.variant_count && !model->call.id && model_is_ready(model))
            model->outdated = ask_worker(model, LIST_FIRST(&model->holdings), &ignored);
}

static struct model *find_model(uint64_t id)
{
    struct model *model = TAILQ_FIRST(&models);
    while (model && model->id != id)
        model = TAILQ_NEXT(model, link);
    return model;
}

unsigned models_blame(struct verdict verdict)
{
    struct model *model = find_model(verdict.graph);
    if (!model) {
        quarantine_add_user_fault(verdict.uid);
        return 0;
    }
    if (model->call.id && verdict.uid != NO_UID)
        model->lost_prepares += verdict.is_hang ? MAX_LOST_PREPARES : MAX_LOST_PREPARES / 2;
    return quarantine_add_fault(model->graph->hash, verdict.uid);
}

bool models_charge_spare(const Armcld__Worker__Spare *spare)
{
    const struct model *model = find_model(spare->graph);
    struct holding *holding = model ? LIST_FIRST(&model->holdings) : NULL;
    while (holding && holding->user->uid != spare->uid)
        holding = LIST_NEXT(holding, link);
    if (!holding || spare->bytes > (int64_t)user_room(holding->user, LIMIT_DEVICE_BYTES))
        return false;
    charge_set(&holding->spare_bytes, holding->user, LIMIT_DEVICE_BYTES,
               (uint64_t)max64((int64_t)holding->spare_bytes.amount + spare->bytes, 0));
    return true;
}

bool models_are_awaited(void)
{
    const struct model *model;
    TAILQ_FOREACH (model, &models, link)
        if (!TAILQ_EMPTY(&model->waiters))
            return true;
    return false;
}
