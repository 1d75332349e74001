// The command `metrics`: the status in Prometheus's text format.
#include <string.h>

#include "client/cli/models.h"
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
    {"missed_deadlines_total", NULL, "missed_deadlines", "Runs that could not start in time."},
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
    {"client_missed_deadlines_total", "clients", "missed_deadlines",
     "Its runs that could not start in time."},
    {"client_queue_seconds_total", "clients", "queue_us", "Time that its runs have waited."},
    {"client_device_seconds_total", "clients", "device_us", "Device time that it has used."},
    {"client_latency_p50_seconds", "clients", "p50_us", "Its median latency."},
    {"client_latency_p99_seconds", "clients", "p99_us", "Its 99th percentile of latency."},
    {"client_device_bytes", "clients", "device_bytes", "Its device memory."},
    {"client_region_bytes", "clients", "region_bytes", "Its shared memory."},
    {"model_runs_total", "uses", "runs", "Finished runs of a client's model."},
    {"model_device_seconds_total", "uses", "device_us", "Device time that they have used."},
    {"model_missed_deadlines_total", "uses", "missed_deadlines",
     "Its runs that could not start in time."},
    {"model_up", "models", "up", "Whether a model of the configuration serves."},
    {"model_file_bad", "models", "file_bad", "Whether its file failed to load the last time."},
    {"model_version", "models", "version", "How many different files it has had."},
    {"model_outdated_graphs", "models", "outdated_graphs", "Graphs that use an earlier one."},
};

static void print_escaped(const char *text)
{
    for (; *text; text++) {
        if (*text == '\n' || *text == '"' || *text == '\\')
            putchar('\\');
        putchar(*text == '\n' ? 'n' : (unsigned char)*text < ' ' ? '?' : *text);
    }
}

// Of `keys`, which ends with NULL, those that the object has. A client need not have a name.
static void print_labels(const json_t *object, const char *const *keys)
{
    const char *separator = "";
    putchar('{');
    for (; *keys; keys++) {
        const json_t *value = json_object_get(object, *keys);
        if (!value || (strcmp(*keys, "name") == 0 && json_object_get(object, "connection") &&
                       !json_string_length(value)))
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
    static const char *const label_keys[] = {"model", "handle",  "name",     "connection", "pid",
                                             "uid",   "process", "priority", NULL};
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

// Adds the members that the metrics of models read.
static void list_models(json_t *status)
{
    json_t *uses = json_array(), *client, *model;
    size_t i, j;
    json_array_foreach(json_object_get(status, "clients"), i, client)
    {
        json_array_foreach(json_object_get(client, "models"), j, model)
        {
            json_object_set(model, "model", json_object_get(model, "title"));
            json_object_set(model, "name", json_object_get(client, "name"));
            json_object_set(model, "connection", json_object_get(client, "connection"));
            json_array_append(uses, model);
        }
    }
    json_object_set_new(status, "uses", uses);
    json_array_foreach(json_object_get(status, "models"), i, model)
    {
        AUTO_FREE char *title = model_title(model);
        json_object_set_new(model, "model", text_to_json(title));
        json_object_set_new(model, "up", json_boolean(member_number(model, "version")));
        json_object_set_new(model, "file_bad", json_boolean(*member_text(model, "fault")));
        json_object_del(model, "name");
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
    list_models(status);
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        print_metric(&metrics[i], status);
    return true;
}
