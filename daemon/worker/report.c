#include "daemon/worker/report.h"

#include <string.h>

#include "daemon/worker/events.h"
#include "daemon/worker/programs/self_test.h"
#include "daemon/worker/state.h"

enum { MAX_EXTENSIONS = 256 };

void send_report(uint64_t id)
{
    Armcld__V1__DeviceStatus device = ARMCLD__V1__DEVICE_STATUS__INIT;
    device.name = (char *)worker.device.name;
    device.platform = (char *)worker.device.platform;
    device.driver = (char *)worker.device.driver;
    device.type = (char *)worker.device.type;
    device.dma_buf = importer_exists(&worker.device.importer) && !worker.regions.was_import_refused
                         ? "imported"
                         : "mapped";
    SET(device, memory_bytes, worker.device.memory_bytes);
    SET(device, used_bytes, worker.device_bytes);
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
    SET(cache, programs_in_memory, worker.library.in_memory);
    SET(cache, programs_loaded, worker.library.loaded);

    Armcld__V1__VariantStatus statuses[VARIANT_END], *listed[VARIANT_END];
    Armcld__Worker__Report report = ARMCLD__WORKER__REPORT__INIT;
    for (variant_id i = 1; i < VARIANT_END; i++) {
        const struct variant *variant = variants[i];
        if (!variant_runs_on(variant, &worker.device.info))
            continue;
        statuses[i] = (Armcld__V1__VariantStatus)ARMCLD__V1__VARIANT_STATUS__INIT;
        statuses[i].name = (char *)variant->name;
        SET(statuses[i], graphs, worker.variant_uses[i]);
        SET(statuses[i], disabled, self_test_disabled(i));
        listed[report.n_variants++] = &statuses[i];
    }
    report.variants = listed;
    report.device = &device;
    report.cache = &cache;
    SET(report, programs_compiled, worker.library.compiled);
    SEND_EVENT(id, REPORT, report, &report);
}
