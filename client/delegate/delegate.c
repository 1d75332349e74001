// The plugin's entry points and its options.
#include "client/delegate/delegate.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MESSAGE_BYTES = 1024 };

static int find_word(const char *word, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (strcasecmp(word, words[i]) == 0)
            return i;
    return -1;
}

static const char *set_timeout(struct connection *connection, const char *value)
{
    if (strcasecmp(value, "none") == 0) {
        connection->timeout_ms = ARMCLD_FOREVER;
        return NULL;
    }
    // The program's own locale may write a decimal comma.
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        return "there is no memory for it";
    char *end;
    const double seconds = strtod_l(value, &end, plain);
    freelocale(plain);
    if (*end || !(seconds >= 0.001 && seconds <= 1e6))
        return "it must be from 0.001 to 1000000 seconds, or none";
    connection->timeout_ms = (int)(seconds * 1000);
    return NULL;
}

// Returns the rule that the option breaks, or NULL.
static const char *set_option(struct delegate *delegate, const char *key, const char *value)
{
    struct connection *connection = &delegate->connection;
    if (strcasecmp(key, "socket") == 0) {
        free(connection->socket);
        connection->socket = strdup(value);
        return connection->socket ? NULL : "there is no memory for it";
    }
    if (strcasecmp(key, "timeout") == 0)
        return set_timeout(connection, value);
    if (strcasecmp(key, "priority") == 0) {
        int priority = find_word(value, (const char *[]){"normal", "high", "low", NULL});
        if (priority < 0)
            return "it must be high, normal or low";
        connection->priority = priority;
        return NULL;
    }
    if (strcasecmp(key, "precision") == 0) {
        int precision = find_word(value, (const char *[]){"f32", "f16", NULL});
        if (precision < 0)
            return "it must be f32 or f16";
        connection->precision = precision;
        return NULL;
    }
    if (strcasecmp(key, "verbose") == 0) {
        int word = find_word(value, (const char *[]){"0", "1", "false", "true", "no", "yes", NULL});
        delegate->verbose = word % 2 == 1;
        return word < 0 ? "it must be true or false" : NULL;
    }
    return "the options are timeout, socket, priority, precision and verbose";
}

static bool configure(struct delegate *delegate, const char *const *keys, const char *const *values,
                      size_t count, char message[MESSAGE_BYTES])
{
    for (size_t i = 0; i < count; i++) {
        const char *rule = set_option(delegate, keys[i], values[i]);
        if (rule) {
            snprintf(message, MESSAGE_BYTES, "armcld: option %s is \"%s\": %s", keys[i], values[i],
                     rule);
            return false;
        }
    }
    if (connection_open(&delegate->connection)) {
        snprintf(message, MESSAGE_BYTES, "armcld: %s", armcld_last_error());
        return false;
    }
    return true;
}

struct tfl_delegate *tflite_plugin_create_delegate(const char *const *keys,
                                                   const char *const *values, size_t count,
                                                   void (*report_error)(const char *message))
{
    char message[MESSAGE_BYTES] = "armcld: out of memory";
    struct delegate *delegate = calloc(1, sizeof *delegate);
    if (delegate) {
        delegate->base.data = delegate;
        delegate->base.prepare = claim_nodes;
        delegate->base.flags = TFL_ALLOW_DYNAMIC_TENSORS | TFL_REQUIRE_PROPAGATED_SHAPES;
        connection_init(&delegate->connection);
        if (configure(delegate, keys, values, count, message))
            return &delegate->base;
        tflite_plugin_destroy_delegate(&delegate->base);
    }
    if (report_error)
        report_error(message);
    else
        fprintf(stderr, "%s\n", message);
    return NULL;
}

void tflite_plugin_destroy_delegate(struct tfl_delegate *base)
{
    if (!base)
        return;
    struct delegate *delegate = base->data;
    connection_clear(&delegate->connection);
    free(delegate);
}
