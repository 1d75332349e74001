// The command `metrics`: the status in Prometheus's text format.

#include "client/cli/session.h"
#include "client/cli/status_json.h"
#include "client/cli/text.h"

struct metric {
    const char *name;
    const char *group; // the member of the status that holds `key`: an object, a list, or itself
    const char *key;
    const char *help;
};

// Keys that end in _us are given in seconds, and names that end in _total are counters.
static const struct metric metrics[] = {
    {"uptime_seconds", NULL, "uptime_s", "Time since the daemon started."},
    {"connections", NULL, "connections", "Open connections."},
    {"graphs", NULL, "graphs", "Prepared graphs."},
    {"runs_total", NULL, "runs", "Finished runs."},
    {"errors_total", NULL, "errors", "Requests that failed."},
    {"programs_compiled_total", NULL, "programs_compiled", "Programs built from source."},
    {"device_up", "device", "up", "Whether the device works."},
    {"device_memory_bytes", "device", "memory_bytes", "Memory of the device."},
    {"device_used_bytes", "device", "used_bytes", "Device memory in use."},
    {"worker_restarts_total", "device", "worker_restarts", "Restarts of the worker process."},
    {"opencl_objects", "device", "opencl_objects", "Live OpenCL objects."},
    {"cache_writable", "cache", "writable", "Whether the cache folder can be written."},
    {"cache_entries", "cache", "entries", "Programs in the cache folder."},
    {"cache_bytes", "cache", "bytes", "Size of the cache folder."},
    {"programs_in_memory", "cache", "programs_in_memory", "Programs held in memory."},
    {"programs_loaded_total", "cache", "programs_loaded", "Programs loaded from the cache."},
    {"variant_graphs", "variants", "graphs", "Prepared graphs that use a kernel variant."},
    {"variant_disabled", "variants", "disabled", "Whether a variant failed its self-test."},
    {"limit", "limits", "value", "A limit of the daemon."},
    {"client_runs_total", "clients", "runs", "A client's finished runs."},
    {"client_errors_total", "clients", "errors", "A client's failed requests."},
    {"client_queue_seconds_total", "clients", "queue_us", "Time that its runs have waited."},
    {"client_device_seconds_total", "clients", "device_us", "Device time that it has used."},
    {"client_latency_p50_seconds", "clients", "p50_us", "Its median latency."},
    {"client_latency_p99_seconds", "clients", "p99_us", "Its 99th percentile of latency."},
    {"client_device_bytes", "clients", "device_bytes", "Its device memory."},
    {"client_region_bytes", "clients", "region_bytes", "Its shared memory."},
};

static void print_escaped(const char *text)
{
    for (; *text; text++) {
        if (*text == '\n' || *text == '"' || *text == '\\')
            putchar('\\');
        putchar(*text == '\n' ? 'n' : (unsigned char)*text < ' ' ? '?' : *text);
    }
}

// Of `keys`, which ends with NULL, those that the object has.
static void print_labels(const json_t *object, const char *const *keys)
{
    const char *separator = "";
    putchar('{');
    for (; *keys; keys++) {
        const json_t *value = json_object_get(object, *keys);
        if (!value)
            continue;
        printf("%s%s=\"", separator, *keys);
        if (json_is_string(value))
            print_escaped(json_string_value(value));
        else
            printf("%llu", member_number(object, *keys));
        putchar('"');
        separator = ",";
    }
    putchar('}');
}

static void print_metric(const struct metric *metric, const json_t *status)
{
    static const char *const label_keys[] = {"name",    "connection", "pid", "uid",
                                             "process", "priority",   NULL};
    printf("# HELP armcld_%s %s\n# TYPE armcld_%s %s\n", metric->name, metric->help, metric->name,
           ends_with(metric->name, "_total") ? "counter" : "gauge");
    const json_t *group = metric->group ? json_object_get(status, metric->group) : status;
    const bool is_list = json_is_array(group);
    for (size_t i = 0; i < (is_list ? json_array_size(group) : 1); i++) {
        const json_t *item = is_list ? json_array_get(group, i) : group;
        printf("armcld_%s", metric->name);
        if (is_list)
            print_labels(item, label_keys);
        const unsigned long long value = member_number(item, metric->key);
        if (ends_with(metric->key, "_us"))
            printf(" %llu.%06llu\n", value / 1000000, value % 1000000);
        else
            printf(" %llu\n", value);
    }
}

bool command_metrics(const struct options *options)
{
    CLEANUP(client_close) armcld_client *client = NULL;
    json_auto_t *status =
        session_connect_briefly(options, &client) ? status_fetch_json(client) : NULL;
    if (!status)
        return false;
    fputs("# HELP armcld_device_info The OpenCL device.\n# TYPE armcld_device_info "
          "gauge\narmcld_device_info",
          stdout);
    print_labels(json_object_get(status, "device"),
                 (const char *const[]){"name", "type", "platform", "driver", NULL});
    puts(" 1");
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        print_metric(&metrics[i], status);
    return true;
}
