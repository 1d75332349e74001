// Requests go through a real connection, in front of a pretended worker that the input also steers.
// Every reply must decode, and once the client has left nothing may still be charged to it.
//
// The input is records: a byte of flags, a 2-byte length, and a Request.
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/server/intake.h"
#include "daemon/server/model.h"
#include "daemon/server/report.h"
#include "daemon/server/spool.h"
#include "proto/limits.h"
#include "tests/fuzz/mutate.h"

enum { RECORD_HEADER = 3, MAX_CALLS = 256, SMALL_HANDLES = 16 };
enum { WITH_REGION = 1, THEN_WAIT = 2, THEN_ANSWER = 4, THEN_LOSE_WORKER = 8, THEN_START = 16 };

// ---------------------------------------------------------------- the pretended supervisor

static struct {
    struct call *call;
    Armcld__Worker__Command__KindCase kind;
} calls[MAX_CALLS];
static size_t call_count;
static uint64_t generation = 1;
static bool is_up = true;

static bool has_calls(void)
{
    return call_count;
}

uint64_t supervisor_generation(const struct supervisor *self)
{
    (void)self;
    return is_up ? generation : 0;
}

bool supervisor_check(struct supervisor *self, struct status *status)
{
    (void)self;
    (void)status;
    return true;
}

bool supervisor_has_calls(const struct supervisor *self)
{
    (void)self;
    return has_calls();
}

const char *supervisor_fault(const struct supervisor *self)
{
    (void)self;
    return is_up ? NULL : "lost";
}

struct worker_facts supervisor_facts(const struct supervisor *self)
{
    (void)self;
    return (struct worker_facts){0};
}

void supervisor_ask_for_report(struct supervisor *self)
{
    (void)self;
}

void supervisor_send(struct supervisor *self, Armcld__Worker__Command *command, int fd)
{
    (void)self;
    REQUIRE(is_up && protobuf_c_message_check(&command->base));
    REQUIRE(fd < 0 || fcntl(fd, F_GETFD) >= 0);
}

bool supervisor_call(struct supervisor *self, struct call *call, Armcld__Worker__Command *command,
                     int fd, struct status *status)
{
    supervisor_send(self, command, fd);
    if (call_count == MAX_CALLS)
        return status_fail(status, STATUS_OUT_OF_MEMORY, "too many calls");
    call->id = 1;
    calls[call_count].call = call;
    calls[call_count++].kind = command->kind_case;
    return true;
}

static void answer_calls(void)
{
    static const struct status lost = {STATUS_DEVICE_LOST, "lost"};
    Armcld__Worker__Prepared prepared = ARMCLD__WORKER__PREPARED__INIT;
    Armcld__Worker__Ran ran = ARMCLD__WORKER__RAN__INIT;
    Armcld__V1__Tuning tuning = ARMCLD__V1__TUNING__INIT;
    while (call_count > 0) {
        struct call *call = calls[--call_count].call;
        Armcld__Worker__Event event = ARMCLD__WORKER__EVENT__INIT;
        event.kind_case = ARMCLD__WORKER__EVENT__KIND_REPORT;
        if (calls[call_count].kind == ARMCLD__WORKER__COMMAND__KIND_PREPARE) {
            event.kind_case = ARMCLD__WORKER__EVENT__KIND_PREPARED;
            event.prepared = &prepared;
        } else if (calls[call_count].kind == ARMCLD__WORKER__COMMAND__KIND_RUN) {
            event.kind_case = ARMCLD__WORKER__EVENT__KIND_RAN;
            event.ran = &ran;
        } else if (calls[call_count].kind == ARMCLD__WORKER__COMMAND__KIND_TUNE) {
            event.kind_case = ARMCLD__WORKER__EVENT__KIND_TUNING;
            event.tuning = &tuning;
        }
        call->id = 0;
        call->answer(call, is_up ? &event : NULL, is_up ? NULL : &lost);
    }
    reports_follow_worker();
}

static void start_worker(void)
{
    generation += !is_up;
    is_up = true;
    models_follow_worker();
}

// ---------------------------------------------------------------- the client

struct client {
    int fd;
    struct frame_reader reader;
    struct frame_writer writer;
    uint64_t first_handle;
};

static void exchange(struct client *client, bool wait_for_jobs)
{
    frame_flush(&client->writer, client->fd);
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    while (wait_for_jobs && jobs_are_pending())
        uv_run(uv_default_loop(), UV_RUN_ONCE);
    struct frame frame;
    while (frame_receive(&client->reader, client->fd) > 0) {
        for (int found; (found = frame_next(&client->reader, BASE_FRAME_BYTES, &frame));) {
            REQUIRE(found == 1);
            Armcld__V1__Reply *reply = armcld__v1__reply__unpack(NULL, frame.size, frame.bytes);
            REQUIRE(reply && reply->has_id && reply->kind_case);
            if (reply->kind_case == ARMCLD__V1__REPLY__KIND_REGION && !client->first_handle)
                client->first_handle = reply->region->handle;
            armcld__v1__reply__free_unpacked(reply, NULL);
        }
    }
}

// Handles are never reused, so small ones in the input count from this connection's first.
static void rebase(const struct client *client, uint64_t *handle)
{
    *handle += *handle < SMALL_HANDLES ? client->first_handle : 0;
}

static void rebase_payloads(const struct client *client, Armcld__V1__Payload **payloads,
                            size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (payloads[i] && payloads[i]->kind_case == ARMCLD__V1__PAYLOAD__KIND_RANGE)
            rebase(client, &payloads[i]->range->region);
}

static void send_record(struct client *client, const uint8_t *bytes, size_t size, bool with_region)
{
    static int region = -1;
    if (region < 0) {
        region = memfd_create("fuzz", MFD_ALLOW_SEALING);
        REQUIRE(ftruncate(region, 8192) == 0 && fcntl(region, F_ADD_SEALS, F_SEAL_SHRINK) == 0);
    }
    Armcld__V1__Request *request = armcld__v1__request__unpack(NULL, size, bytes);
    if (!request) {
        const uint8_t header[FRAME_HEADER_BYTES] = {size & 0xff, size >> 8};
        send(client->fd, header, sizeof(header), MSG_NOSIGNAL);
        send(client->fd, bytes, size, MSG_NOSIGNAL);
        return;
    }
    if (request->kind_case == ARMCLD__V1__REQUEST__KIND_RUN) {
        rebase(client, &request->run->graph);
        rebase_payloads(client, request->run->inputs, request->run->n_inputs);
        rebase_payloads(client, request->run->outputs, request->run->n_outputs);
    } else if (request->kind_case == ARMCLD__V1__REQUEST__KIND_TUNE) {
        rebase(client, &request->tune->graph);
    } else if (request->kind_case == ARMCLD__V1__REQUEST__KIND_RELEASE) {
        rebase(client, &request->release->handle);
    } else if (request->kind_case == ARMCLD__V1__REQUEST__KIND_PREPARE) {
        rebase_payloads(client, &request->prepare->payload, 1);
    }
    frame_queue(&client->writer, &request->base, with_region ? region : -1);
    armcld__v1__request__free_unpacked(request, NULL);
}

static void set_up(void)
{
    struct status status;
    REQUIRE(
        config_load(&config, &(struct config_flags){"/dev/null", .log_level = "error"}, &status));
    config.limits[LIMIT_TENSOR_BYTES] = config.limits[LIMIT_GRAPH_BYTES] = 1 << 20;
    config.limits[LIMIT_MODEL_BYTES] = config.limits[LIMIT_SOURCE_BYTES] = 1 << 22;
    config.limits[LIMIT_REGIONS] = config.limits[LIMIT_GRAPHS] = 4;
    config.limits[LIMIT_REGION_BYTES] = 1 << 22;
    channels_start(has_calls);
    jobs_start();
    reports_start();
    spools_start();
}

// The size of the record's request, cut to what there is.
static size_t record_size(const uint8_t *record, size_t left)
{
    return (size_t)min64(record[1] | record[2] << 8, (int64_t)left - RECORD_HEADER);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!config.limits[LIMIT_FRAME_BYTES])
        set_up();
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    struct client client = {.fd = ends[0]};
    intake_accept(NULL, ends[1]);

    for (size_t at = 0; at + RECORD_HEADER <= size;) {
        const uint8_t flags = data[at];
        const size_t length = record_size(data + at, size - at);
        send_record(&client, data + at + RECORD_HEADER, length, flags & WITH_REGION);
        at += RECORD_HEADER + length;
        exchange(&client, flags & THEN_WAIT);
        is_up &= !(flags & THEN_LOSE_WORKER);
        if (flags & (THEN_ANSWER | THEN_LOSE_WORKER))
            answer_calls();
        if (flags & THEN_START)
            start_worker();
    }

    close(client.fd);
    frame_reader_free(&client.reader);
    frame_writer_free(&client.writer);
    start_worker();
    while (!TAILQ_EMPTY(&connections) || jobs_are_pending() || call_count > 0) {
        answer_calls();
        uv_run(uv_default_loop(), jobs_are_pending() ? UV_RUN_ONCE : UV_RUN_NOWAIT);
    }
    const struct user *user = user_get(geteuid());
    for (enum limit quota = 0; quota < QUOTA_COUNT; quota++)
        REQUIRE(user->used[quota] == 0);
    REQUIRE(models_count() == 0);
    return 0;
}

// Changes the request of one record, or else any bytes.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    size_t at = 0;
    const size_t target = (size_t)rand_r(&seed) % (size + 1);
    while (at + RECORD_HEADER <= size &&
           at + RECORD_HEADER + record_size(data + at, size - at) <= target)
        at += RECORD_HEADER + record_size(data + at, size - at);
    if (at + RECORD_HEADER > size || rand_r(&seed) % 4 == 0)
        return LLVMFuzzerMutate(data, size, max_size);

    static uint8_t request[UINT16_MAX];
    uint8_t *body = data + at + RECORD_HEADER;
    const size_t old = record_size(data + at, size - at);
    const size_t room = (size_t)min64((int64_t)(max_size - size + old), sizeof(request));
    if (room == 0)
        return size;
    memcpy(request, body, old);
    const size_t new = mutate_message(&armcld__v1__request__descriptor, request, old, room, seed);
    memmove(body + new, body + old, size - at - RECORD_HEADER - old);
    memcpy(body, request, new);
    data[at] ^= rand_r(&seed) % 4 ? 0 : 1 << rand_r(&seed) % 5;
    data[at + 1] = new & 0xff;
    data[at + 2] = new >> 8;
    return size - old + new;
}
