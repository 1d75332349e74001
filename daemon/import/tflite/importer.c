#include "daemon/import/tflite/importer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "daemon/base/text.h"

enum { MAX_TEXT = 160 };
// Tables can be shared, so a small file can describe an enormous model. Beyond its own size, an
// import gets this much memory, which is enough for some 20,000 operators.
enum { DESCRIPTION_BYTES = 64 << 20 };

bool importer_init(struct importer *importer, const uint8_t *file, size_t size,
                   const struct graph_limits *limits, struct status *status)
{
    *importer = (struct importer){.reader = {.bytes = file, .size = size, .status = status},
                                  .graph = graph_new(limits, status)};
    if (importer->graph)
        importer->graph->pool.cap = size + DESCRIPTION_BYTES;
    return importer->graph != NULL;
}

void import_out_of_memory(struct importer *importer)
{
    reader_fail(&importer->reader, STATUS_LIMIT,
                "in %s: the model has too many parts; the limit for reading it is %zu bytes of "
                "memory, its size and 64 MiB",
                importer->reader.place, importer->graph->pool.cap);
}

void *import_alloc(struct importer *importer, size_t count, size_t size)
{
    void *memory = pool_alloc(&importer->graph->pool, count, size);
    if (!memory)
        import_out_of_memory(importer);
    return memory;
}

char *import_text(struct importer *importer, struct vector text)
{
    size_t length = text.count < MAX_TEXT ? text.count : MAX_TEXT;
    char *copy = import_alloc(importer, length + 1, 1);
    memcpy(copy, vector_bytes(text), length);
    for (size_t i = 0; i < length; i++)
        if (!copy[i])
            copy[i] = '?';
    text_make_printable(copy, '?');
    return copy;
}

char *import_printf(struct importer *importer, const char *format, ...)
{
    char text[512];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    const size_t size = strlen(text) + 1;
    return memcpy(import_alloc(importer, size, 1), text, size);
}

int32_t *copy_int32(struct importer *importer, const int64_t *values, size_t count)
{
    int32_t *copy = import_alloc(importer, count, sizeof(*copy));
    for (size_t i = 0; i < count; i++)
        copy[i] = (int32_t)clamp64(values[i], INT32_MIN, INT32_MAX);
    return copy;
}

int64_t *copy_int64(struct importer *importer, const int64_t *values, size_t count)
{
    return memcpy(import_alloc(importer, count, sizeof(*values)), values, count * sizeof(*values));
}
