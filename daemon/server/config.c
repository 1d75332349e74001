#include "daemon/server/config.h"

#include <ctype.h>
#include <errno.h>
#include <grp.h>
#include <ini.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "daemon/base/util.h"
#include "proto/limits.h"

#define SYSTEM_CACHE "/var/cache/armcld"
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)
#define VAST (UINT64_C(1) << 50)

static const struct {
    const char *name;
    uint64_t initial, least, most;
} limits[LIMIT_COUNT] = {
    [LIMIT_CONNECTIONS] = {"connections_per_user", 1024, 1, VAST},
    [LIMIT_DESCRIPTORS] = {"descriptors_per_user", 16384, 1, VAST},
    [LIMIT_REGIONS] = {"regions_per_user", 4096, 0, VAST},
    [LIMIT_REGION_BYTES] = {"region_bytes_per_user", 8 * GIB, 0, VAST},
    [LIMIT_GRAPHS] = {"graphs_per_user", 4096, 0, VAST},
    [LIMIT_SOURCE_BYTES] = {"source_bytes_per_user", 4 * GIB, 0, VAST},
    [LIMIT_DEVICE_BYTES] = {"device_bytes_per_user", 8 * GIB, 0, VAST},
    [LIMIT_QUEUED_RUNS] = {"queued_runs_per_user", 16384, 1, VAST},
    [LIMIT_UNREAD_BYTES] = {"unread_bytes_per_user", 4 * GIB, 1, VAST},
    [LIMIT_FRAME_BYTES] = {"frame_bytes", BASE_FRAME_BYTES, BASE_FRAME_BYTES, GIB},
    [LIMIT_TENSOR_BYTES] = {"tensor_bytes", GIB, 1, INT32_MAX},
    [LIMIT_MODEL_BYTES] = {"model_bytes", 512 * MIB, 1, INT32_MAX},
    [LIMIT_GRAPH_BYTES] = {"graph_bytes", GIB, 1, INT32_MAX},
    [LIMIT_GRAPH_NODES] = {"graph_nodes", 8192, 1, 1 << 20},
    [LIMIT_PROPOSAL_CANDIDATES] = {"proposal_candidates", 1 << 22, 1, 1 << 26},
    [LIMIT_CACHE_BYTES] = {"cache_bytes", 512 * MIB, 0, VAST},
    [LIMIT_WATCHDOG_MS] = {"watchdog_ms", 10000, 100, INT32_MAX},
    [LIMIT_BUILD_TIMEOUT_MS] = {"build_timeout_ms", 300000, 100, INT32_MAX},
    [LIMIT_QUARANTINE_FAULTS] = {"quarantine_faults", 3, 1, INT32_MAX},
    [LIMIT_QUARANTINE_MS] = {"quarantine_ms", 600000, 1, INT32_MAX},
};

struct config config;

const char *limit_name(enum limit limit)
{
    return limits[limit].name;
}

bool limit_check(enum limit limit, uint64_t value, const char *what, struct status *status)
{
    return value <= config.limits[limit] ||
           status_fail(status, STATUS_LIMIT, "%s is %" PRIu64 ", past the limit %s = %" PRIu64,
                       what, value, limit_name(limit), config.limits[limit]);
}

struct parser {
    struct config *config;
    FILE *file;
    int line;
    int failed_line; // the first; 0 if none
    struct status *status;
};

static bool parse_limit(struct config *into, enum limit limit, const char *text,
                        struct status *status)
{
    static const char units[] = "KMGT";
    const bool is_size = strstr(limit_name(limit), "bytes") != NULL;
    char *end;
    uint64_t value = strtoull(text, &end, 10);
    end += strspn(end, " \t");
    const char *unit = is_size && *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        end += strcasecmp(end + 1, "iB") == 0 ? 3 : 1;
        if (__builtin_mul_overflow(value, UINT64_C(1024) << 10 * (unit - units), &value))
            value = UINT64_MAX;
    }
    if (!isdigit((unsigned char)*text) || *end)
        return status_fail(status, STATUS_PARAM, "%s is '%s'; it must be a whole number%s",
                           limit_name(limit), text,
                           is_size ? ", perhaps followed by K, M, G or T" : "");
    if (value < limits[limit].least || value > limits[limit].most)
        return status_fail(status, STATUS_PARAM,
                           "%s is %s; it must be from %" PRIu64 " to %" PRIu64, limit_name(limit),
                           text, limits[limit].least, limits[limit].most);
    into->limits[limit] = value;
    return true;
}

static bool parse_log_level(struct config *into, const char *text, struct status *status)
{
    static const enum log_level levels[] = {LOG_LEVEL_ERROR, LOG_LEVEL_WARNING, LOG_LEVEL_INFO,
                                            LOG_LEVEL_DEBUG};
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        if (strcasecmp(text, log_level_name(levels[i])) == 0) {
            into->log_level = levels[i];
            return true;
        }
    }
    return status_fail(status, STATUS_PARAM,
                       "the log level is '%s'; it must be error, warning, info or debug", text);
}

static bool parse_group(struct config *into, const char *text, struct status *status)
{
    into->has_priority_group = *text != '\0';
    if (!into->has_priority_group)
        return true;
    const struct group *group = getgrnam(text);
    char *end;
    const unsigned long long number = strtoull(text, &end, 10);
    if (!group && (*end || number >= UINT32_MAX))
        return status_fail(status, STATUS_PARAM, "priority_group is '%s'; there is no such group",
                           text);
    into->priority_group = group ? group->gr_gid : (gid_t)number;
    return true;
}

// An empty value asks for the default.
static bool parse_text(struct config *into, const char **field, const char *text,
                       struct status *status)
{
    if (*text == '"' || *text == '\'')
        return status_fail(status, STATUS_PARAM, "%s is in quotes; write the value bare", text);
    *field = *text ? pool_printf(&into->pool, "%s", text) : NULL;
    return *field || !*text || status_fail(status, STATUS_OUT_OF_MEMORY, "out of memory");
}

static bool parse_path(struct config *into, const char **field, const char *text,
                       struct status *status)
{
    return parse_text(into, field, text, status) &&
           (!*text || *text == '/' ||
            status_fail(status, STATUS_PARAM, "the path '%s' must be absolute", text));
}

static bool parse_preload(struct config *into, const char *text, struct status *status)
{
    if (!*text)
        return true;
    if (into->preload_count == MAX_PRELOADS)
        return status_fail(status, STATUS_LIMIT, "at most %d models can be preloaded",
                           MAX_PRELOADS);
    into->preload_count++;
    return parse_path(into, &into->models[into->model_count++].path, text, status);
}

static bool parse_model(struct config *into, const char *name, const char *path,
                        struct status *status)
{
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || (name[length] && strchr("._-", name[length])))
        length++;
    if (!length || name[length] || length > MAX_NAME_BYTES)
        return status_fail(status, STATUS_PARAM,
                           "a model is named '%s'; a name has 1 to %d letters, digits, '.', '_' "
                           "and '-', and no '@'",
                           name, MAX_NAME_BYTES);
    for (size_t i = 0; i < into->model_count; i++)
        if (into->models[i].name && strcasecmp(into->models[i].name, name) == 0)
            return status_fail(status, STATUS_PARAM, "the model '%s' is named twice", name);
    if (!*path)
        return status_fail(status, STATUS_PARAM, "the model '%s' needs an absolute path", name);
    if (into->model_count - into->preload_count == MAX_NAMED_MODELS)
        return status_fail(status, STATUS_LIMIT, "at most %d models can be named",
                           MAX_NAMED_MODELS);
    struct configured_model *model = &into->models[into->model_count++];
    return parse_text(into, &model->name, name, status) &&
           parse_path(into, &model->path, path, status);
}

static bool parse_setting(struct config *into, const char *section, const char *key,
                          const char *value, struct status *status)
{
    if (strcasecmp(section, "limits") == 0) {
        for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
            if (strcasecmp(key, limit_name(limit)) == 0)
                return parse_limit(into, limit, value, status);
        return status_fail(status, STATUS_PARAM,
                           "[limits] has no key '%s'; armcld.conf(5) lists them", key);
    }
    if (strcasecmp(section, "models") == 0)
        return parse_model(into, key, value, status);
    if (!*section)
        return status_fail(status, STATUS_PARAM,
                           "'%s' must be under [daemon], [limits] or [models]", key);
    if (strcasecmp(section, "daemon") != 0)
        return status_fail(status, STATUS_PARAM,
                           "'%s' is under [%s]; the sections are [daemon], [limits] and [models]",
                           key, section);
    if (strcasecmp(key, "device") == 0)
        return parse_text(into, &into->device, value, status);
    if (strcasecmp(key, "cache_dir") == 0)
        return parse_path(into, &into->cache_dir, value, status);
    if (strcasecmp(key, "log_level") == 0)
        return parse_log_level(into, value, status);
    if (strcasecmp(key, "priority_group") == 0)
        return parse_group(into, value, status);
    if (strcasecmp(key, "preload") == 0)
        return parse_preload(into, value, status);
    return status_fail(status, STATUS_PARAM,
                       "[daemon] has no key '%s'; its keys are device, cache_dir, log_level, "
                       "priority_group and preload",
                       key);
}

static int on_setting(void *context, const char *section, const char *key, const char *value)
{
    struct parser *parser = context;
    if (!parser->failed_line && !parse_setting(parser->config, section, key, value, parser->status))
        parser->failed_line = parser->line;
    return 1;
}

// inih would split a long line, stop at a NUL and join an indented line to the one before it.
static char *read_line(char *into, int capacity, void *context)
{
    struct parser *parser = context;
    AUTO_FREE char *line = NULL;
    size_t allocated = 0;
    const ssize_t length = parser->failed_line ? -1 : getline(&line, &allocated, parser->file);
    if (length < 0)
        return NULL;
    parser->line++;
    const char *text = line + strspn(line, " \t");
    if (strlen(line) != (size_t)length)
        status_set(parser->status, STATUS_PARAM, "there is a NUL byte; save the file as UTF-8");
    else if (text[strcspn(text, "\r")] && text[strcspn(text, "\r") + 1] > '\r')
        status_set(parser->status, STATUS_PARAM, "lines must end in LF or CRLF, not CR alone");
    else if (snprintf(into, (size_t)capacity, "%s", text) < capacity || strchr("#;", *text))
        return into;
    else
        status_set(parser->status, STATUS_PARAM, "a line may have at most %d bytes", capacity - 2);
    parser->failed_line = parser->line;
    return NULL;
}

static bool parse_file(struct config *into, const char *given_path, struct status *status)
{
    const char *path = given_path ? given_path : DEFAULT_CONFIG_PATH;
    struct parser parser = {.config = into, .file = fopen(path, "re"), .status = status};
    if (!parser.file)
        return (!given_path && errno == ENOENT) ||
               status_fail(status, STATUS_PARAM, "%s: %s", path, strerror(errno));
    const int malformed_line = ini_parse_stream(read_line, &parser, on_setting, &parser);
    const int error = ferror(parser.file) ? errno : 0;
    fclose(parser.file);
    if (error)
        return status_fail(status, STATUS_PARAM, "%s: %s", path, strerror(error));
    if (malformed_line)
        return status_fail(status, STATUS_PARAM, "%s:%d: expected '[section]' or 'key = value'",
                           path, malformed_line);
    if (parser.failed_line)
        status_prefix(status, "%s:%d: ", path, parser.failed_line);
    return !parser.failed_line;
}

static const char *default_cache_dir(struct pool *pool)
{
    const char *service = getenv("CACHE_DIRECTORY");
    const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (service && *service)
        return service;
    // The cache holds code, so root must not use the one that belongs to the service's user.
    struct stat folder;
    if (geteuid() == 0 && (stat(SYSTEM_CACHE, &folder) != 0 || folder.st_uid == 0))
        return SYSTEM_CACHE;
    if (caches && *caches == '/')
        return pool_printf(pool, "%s/armcld", caches);
    return home && *home == '/' ? pool_printf(pool, "%s/.cache/armcld", home) : NULL;
}

// Each descriptor is copied on its way to a new worker, and other users need some too.
static uint64_t default_descriptors(void)
{
    struct rlimit limit;
    const uint64_t usual = limits[LIMIT_DESCRIPTORS].initial;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_max / 3 < usual ? limit.rlim_max / 3
                                                                               : usual;
}

// One user who fills every quota leaves an eighth of the memory, or of the control group's.
static void fit_to_memory(uint64_t *quotas)
{
    static const unsigned eighths[QUOTA_COUNT] = {[LIMIT_DEVICE_BYTES] = 3,
                                                  [LIMIT_REGION_BYTES] = 2,
                                                  [LIMIT_SOURCE_BYTES] = 1,
                                                  [LIMIT_UNREAD_BYTES] = 1};
    const uint64_t total = uv_get_total_memory(), allowed = uv_get_constrained_memory();
    const uint64_t eighth = (allowed && allowed < total ? allowed : total) / 8 / MIB * MIB;
    for (enum limit quota = 0; eighth && quota < QUOTA_COUNT; quota++)
        if (eighths[quota] && eighths[quota] * eighth < quotas[quota])
            quotas[quota] = eighths[quota] * eighth;
}

bool config_load(struct config *loaded, const struct config_flags *flags, struct status *status)
{
    *loaded = (struct config){.log_level = LOG_LEVEL_INFO};
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        loaded->limits[limit] = limits[limit].initial;
    loaded->limits[LIMIT_DESCRIPTORS] = default_descriptors();
    fit_to_memory(loaded->limits);
    if (!parse_file(loaded, flags->path, status) ||
        (flags->log_level && !parse_log_level(loaded, flags->log_level, status))) {
        config_free(loaded);
        return false;
    }
    if (flags->device)
        loaded->device = *flags->device ? flags->device : NULL;
    if (flags->cache_dir && *flags->cache_dir)
        loaded->cache_dir = flags->cache_dir;
    if (!loaded->cache_dir)
        loaded->cache_dir = default_cache_dir(&loaded->pool);
    return true;
}

void config_free(struct config *loaded)
{
    pool_free(&loaded->pool);
}
