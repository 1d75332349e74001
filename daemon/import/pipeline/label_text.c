#include "daemon/import/pipeline/label_text.h"

#include <string.h>
#include <yaml.h>

#include "daemon/base/util.h"

enum { MAX_NESTING = 16 };

static bool append(char *label, struct pool *pool, struct metadata *metadata, struct status *status)
{
    if (metadata->label_count == MAX_EMBEDDED_LABELS)
        return status_fail(status, STATUS_LIMIT, "it has more labels than the limit, %d",
                           MAX_EMBEDDED_LABELS);
    char **labels = pool_grow(pool, metadata->labels, metadata->label_count, sizeof(char *));
    if (!labels || !label)
        return status_out_of_memory(status);
    labels[metadata->label_count++] = label;
    metadata->labels = labels;
    return true;
}

bool labels_from_lines(char *text, struct pool *pool, struct metadata *metadata,
                       struct status *status)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (!strncmp(text, byte_order_mark, strlen(byte_order_mark)))
        text += strlen(byte_order_mark);
    for (char *line; (line = strsep(&text, "\n"));) {
        for (char *end = line + strlen(line); end > line && strchr(" \t\r", end[-1]);)
            *--end = '\0';
        if (!append(line, pool, metadata, status))
            return false;
    }
    while (metadata->label_count && !*metadata->labels[metadata->label_count - 1])
        metadata->label_count--;
    return true;
}

struct document {
    yaml_parser_t parser;
    yaml_event_t event;
    int depth; // after the event
    struct status *status;
};

static void document_clear(struct document *document)
{
    yaml_event_delete(&document->event);
    yaml_parser_delete(&document->parser);
}

static bool advance(struct document *document)
{
    yaml_event_delete(&document->event);
    if (!yaml_parser_parse(&document->parser, &document->event))
        return status_fail(document->status, STATUS_MODEL, "its labels cannot be read: %s",
                           document->parser.problem ?: "out of memory");
    const yaml_event_type_t type = document->event.type;
    document->depth += (type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT) -
                       (type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT);
    return document->depth <= MAX_NESTING ||
           status_fail(document->status, STATUS_LIMIT, "it nests deeper than the limit, %d",
                       MAX_NESTING);
}

static const char *scalar_of(const struct document *document)
{
    return document->event.type == YAML_SCALAR_EVENT
               ? (const char *)document->event.data.scalar.value
               : NULL;
}

static bool has_ended(const struct document *document)
{
    return document->event.type == YAML_STREAM_END_EVENT;
}

// Stops at the start of the labels, or at the end.
static bool seek_labels(struct document *document, const char *key)
{
    for (bool is_next = !key; advance(document);) {
        if (has_ended(document) || (is_next && document->depth == 1 + (key != NULL)))
            return true;
        if (key)
            is_next = document->depth == 1 && !strcmp(scalar_of(document) ?: "", key);
    }
    return false;
}

static bool read_entry(struct document *document, bool is_numbered, struct pool *pool,
                       struct metadata *metadata)
{
    size_t number = metadata->label_count;
    if (is_numbered) {
        const char *text = scalar_of(document) ?: "";
        char *end;
        number = strtoul(text, &end, 10);
        if (end == text || *end || number >= MAX_EMBEDDED_LABELS)
            return status_fail(document->status, STATUS_MODEL,
                               "a label has the key '%.40s'; it must be a number below %d", text,
                               MAX_EMBEDDED_LABELS);
        if (!advance(document))
            return false;
    }
    if (!scalar_of(document))
        return status_fail(document->status, STATUS_MODEL, "label %zu is not text", number);
    while (metadata->label_count <= number)
        if (!append("", pool, metadata, document->status))
            return false;
    metadata->labels[number] = pool_printf(pool, "%s", scalar_of(document));
    return metadata->labels[number] || status_out_of_memory(document->status);
}

bool labels_from_yaml(const uint8_t *text, size_t size, const char *key, struct pool *pool,
                      struct metadata *metadata, struct status *status)
{
    CLEANUP(document_clear) struct document document = {.status = status};
    if (!yaml_parser_initialize(&document.parser))
        return status_out_of_memory(status);
    yaml_parser_set_input_string(&document.parser, text, size);
    if (!seek_labels(&document, key))
        return false;
    if (has_ended(&document))
        return true;
    const bool is_numbered = document.event.type == YAML_MAPPING_START_EVENT;
    for (const int depth = document.depth; advance(&document);) {
        if (document.depth < depth)
            return true;
        if (!read_entry(&document, is_numbered, pool, metadata))
            return false;
    }
    return false;
}
