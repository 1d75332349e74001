// What the worker tells the server.
#include <string.h>

#include "daemon/base/log.h"
#include "daemon/base/util.h"
#include "daemon/device/state.h"
#include "proto/frame.h"

enum { MAX_EXTENSIONS = 256 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct frame_writer writer;

// If the server has gone, the executor finds out by reading.
void send_event(uint64_t id, Armcld__Worker__Event *event)
{
    SET(*event, id, id);
    pthread_mutex_lock(&lock);
    if (frame_queue(&writer, &event->base, -1) != 0)
        abort(); // an event that is lost would leave a client waiting for ever
    frame_flush(&writer, WORKER_SOCKET_FD);
    pthread_mutex_unlock(&lock);
}

void send_error(uint64_t id, const struct status *status)
{
    Armcld__V1__Error error = ARMCLD__V1__ERROR__INIT;
    SET(error, code, (Armcld__V1__ErrorCode)status->code);
    error.message = (char *)status->message;
    SEND_EVENT(id, ERROR, error, &error);
}

static void send_log(enum log_level level, const char *text)
{
    Armcld__Worker__Log log = ARMCLD__WORKER__LOG__INIT;
    SET(log, level, level);
    log.text = (char *)text;
    SEND_EVENT(0, LOG, log, &log);
}

void send_logs_to_server(void)
{
    log_set_sink(send_log);
}

void send_report(uint64_t id)
{
    Armcld__V1__DeviceStatus device = ARMCLD__V1__DEVICE_STATUS__INIT;
    device.name = (char *)worker.device.name;
    device.platform = (char *)worker.device.platform;
    device.driver = (char *)worker.device.driver;
    device.type = (char *)worker.device.type;
    SET(device, memory_bytes, worker.device.memory_bytes);
    SET(device, used_bytes, graphs_device_bytes());
    SET(device, opencl_objects, opencl_object_count());
    char *extensions[MAX_EXTENSIONS];
    AUTO_FREE char *words = strdup(worker.device.extensions);
    device.extensions = extensions;
    for (char *rest = words, *word;
         device.n_extensions < MAX_EXTENSIONS && (word = strsep(&rest, " "));)
        if (*word)
            extensions[device.n_extensions++] = word;

    Armcld__V1__CacheStatus cache = ARMCLD__V1__CACHE_STATUS__INIT;
    cache.directory = (char *)worker.cache_directory;
    SET(cache, writable, worker.cache.writable);
    SET(cache, entries, worker.cache.entries);
    SET(cache, bytes, worker.cache.bytes);
    SET(cache, programs_in_memory, worker.programs.in_memory);
    SET(cache, programs_loaded, worker.programs.loaded);

    Armcld__V1__VariantStatus variants[MAX_VARIANTS], *listed[MAX_VARIANTS];
    Armcld__Worker__Report report = ARMCLD__WORKER__REPORT__INIT;
    const struct variant *variant;
    for (size_t i = 0; i < MAX_VARIANTS && (variant = op_variant_at(i)); i++) {
        if (!variant_runs_on(variant, &worker.device.info))
            continue;
        variants[i] = (Armcld__V1__VariantStatus)ARMCLD__V1__VARIANT_STATUS__INIT;
        variants[i].name = (char *)variant->name;
        SET(variants[i], graphs, graphs_using(i));
        SET(variants[i], disabled, self_test_disabled(i));
        listed[report.n_variants++] = &variants[i];
    }
    report.variants = listed;
    report.device = &device;
    report.cache = &cache;
    SET(report, programs_compiled, worker.programs.compiled);
    SEND_EVENT(id, REPORT, report, &report);
}
