// The commands `status` and `top`.
#include <sys/ioctl.h>
#include <unistd.h>

#include "client/cli/models.h"
#include "client/cli/session.h"
#include "client/cli/status_json.h"
#include "client/cli/text.h"

static void print_summary(const json_t *status)
{
    const json_t *device = json_object_get(status, "device");
    const unsigned long long uptime = member_number(status, "uptime_s");
    printf("daemon    armcld %s, pid %llu, up %llu:%02llu:%02llu\n", member_text(status, "version"),
           member_number(status, "pid"), uptime / 3600, uptime / 60 % 60, uptime % 60);
    if (*member_text(device, "name"))
        printf("device    %s (%s), %s, driver %s\n", member_text(device, "name"),
               member_text(device, "type"), member_text(device, "platform"),
               member_text(device, "driver"));
    if (!member_number(device, "up")) {
        fputs("device    down: ", stdout);
        text_print_lines(stdout,
                         *member_text(device, "fault") ? member_text(device, "fault") : "starting");
        putchar('\n');
    }
    printf("memory    %s of %s; %llu worker restarts\n",
           size_text(member_number(device, "used_bytes")).text,
           size_text(member_number(device, "memory_bytes")).text,
           member_number(device, "worker_restarts"));
    printf("work      %llu connections, %llu graphs, %llu runs, %llu errors\n",
           member_number(status, "connections"), member_number(status, "graphs"),
           member_number(status, "runs"), member_number(status, "errors"));
}

static void print_cache(const json_t *status)
{
    const json_t *cache = json_object_get(status, "cache");
    printf("cache     %s%s: %llu entries, %s\n", member_text(cache, "directory"),
           member_number(cache, "writable") ? "" : " (not writable)",
           member_number(cache, "entries"), size_text(member_number(cache, "bytes")).text);
    printf("programs  %llu compiled, %llu loaded from the cache, %llu in memory\n",
           member_number(status, "programs_compiled"), member_number(cache, "programs_loaded"),
           member_number(cache, "programs_in_memory"));
}

static void print_variants(const json_t *variants)
{
    for (size_t i = 0; i < json_array_size(variants); i++) {
        const json_t *variant = json_array_get(variants, i);
        printf("%-10s%s", i ? "" : "variants", member_text(variant, "name"));
        if (member_number(variant, "disabled"))
            fputs("  (disabled: it failed its self-test)", stdout);
        else if (member_number(variant, "graphs"))
            printf("  (in use by %llu graphs)", member_number(variant, "graphs"));
        putchar('\n');
    }
}

static const char client_headings[] =
    "    PID   UID PROCESS         PRIO  %10s ERRORS %10s %10s   P50 US   P99 US     MEMORY\n";

static void print_client(const json_t *client, double runs, double queue, double device,
                         int decimals)
{
    printf("%7llu %5llu ", member_number(client, "pid"), member_number(client, "uid"));
    text_print(stdout, member_text(client, *member_text(client, "name") ? "name" : "process"), 15);
    printf(" %-6s%10.*f %6llu %10.1f %10.1f %8llu %8llu %10s\n", member_text(client, "priority"),
           decimals, runs, member_number(client, "errors"), queue, device,
           member_number(client, "p50_us"), member_number(client, "p99_us"),
           size_text(member_number(client, "device_bytes") + member_number(client, "region_bytes"))
               .text);
}

bool command_status(const struct options *options)
{
    CLEANUP(client_close) armcld_client *connection = NULL;
    json_auto_t *status =
        session_connect_briefly(options, &connection) ? status_fetch_json(connection) : NULL;
    if (!status)
        return false;
    if (options->json) {
        json_print(json_incref(status));
        putchar('\n');
        return true;
    }
    print_summary(status);
    print_cache(status);
    if (*member_text(json_object_get(status, "device"), "dma_buf"))
        printf("dma-bufs  %s\n", member_text(json_object_get(status, "device"), "dma_buf"));
    models_print(status, "models    ");
    print_variants(json_object_get(status, "variants"));
    puts("clients");
    printf(client_headings, "RUNS", "QUEUE MS", "DEVICE MS");
    const json_t *clients = json_object_get(status, "clients");
    for (size_t i = 0; i < json_array_size(clients); i++) {
        const json_t *client = json_array_get(clients, i);
        print_client(client, (double)member_number(client, "runs"),
                     (double)member_number(client, "queue_us") / 1e3,
                     (double)member_number(client, "device_us") / 1e3, 0);
    }
    return true;
}

// A client's use since the previous update.
struct activity {
    const json_t *client;
    double runs, queue_us, device_us;
};

static double growth(const json_t *now, const json_t *before, const char *key)
{
    return (double)member_number(now, key) - (double)member_number(before, key);
}

static struct activity measure_activity(const json_t *client, const json_t *earlier_clients)
{
    const json_t *before = NULL;
    for (size_t i = 0; !before && i < json_array_size(earlier_clients); i++)
        if (member_number(json_array_get(earlier_clients, i), "connection") ==
            member_number(client, "connection"))
            before = json_array_get(earlier_clients, i);
    return (struct activity){client, growth(client, before, "runs"),
                             growth(client, before, "queue_us"),
                             growth(client, before, "device_us")};
}

static int compare_activity(const void *first, const void *second)
{
    const struct activity *a = first, *b = second;
    return (a->device_us < b->device_us) - (a->device_us > b->device_us);
}

static void print_screen(const json_t *status, const json_t *earlier, double seconds)
{
    enum { HEAD_LINES = 8 };
    const json_t *clients = json_object_get(status, "clients");
    size_t count = json_array_size(clients);
    AUTO_FREE struct activity *rows = allocate(count, sizeof *rows);
    for (size_t i = 0; i < count; i++)
        rows[i] = measure_activity(json_array_get(clients, i), json_object_get(earlier, "clients"));
    qsort(rows, count, sizeof *rows, compare_activity);

    struct winsize window;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0) {
        fputs("\033[H\033[J", stdout);
        if (window.ws_row > HEAD_LINES && count > (size_t)window.ws_row - HEAD_LINES)
            count = (size_t)window.ws_row - HEAD_LINES;
    }
    print_summary(status);
    putchar('\n');
    printf(client_headings, "RUNS/S", "QUEUE US", "DEVICE %");
    for (const struct activity *row = rows; row < rows + count; row++)
        print_client(row->client, row->runs / seconds,
                     row->runs > 0 ? row->queue_us / row->runs : 0, row->device_us / 1e4 / seconds,
                     1);
    putchar('\n');
    fflush(stdout);
}

bool command_top(const struct options *options)
{
    CLEANUP(client_close) armcld_client *client = NULL;
    json_auto_t *earlier =
        session_connect_briefly(options, &client) ? status_fetch_json(client) : NULL;
    if (!earlier)
        return false;
    double then = now_s();
    for (long shown = 0; (!options->count || shown < options->count) && !ferror(stdout); shown++) {
        // The first screen comes quickly.
        sleep_until(then + options->interval_s / (shown ? 1 : 4));
        json_t *status = status_fetch_json(client);
        if (!status)
            return false;
        const double now = now_s();
        print_screen(status, earlier, now - then);
        json_decref(earlier);
        earlier = status;
        then = now;
    }
    return true;
}
