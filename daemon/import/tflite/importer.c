#include "daemon/import/tflite/importer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "daemon/base/text.h"

enum { MAX_TEXT = 160 };

void *import_alloc(struct importer *importer, size_t count, size_t size)
{
    void *memory = pool_alloc(&importer->graph->pool, count, size);
    if (!memory)
        reader_fail(&importer->reader, STATUS_LIMIT,
                    "in %s: the model has too many parts; the limit for reading it is %zu bytes of "
                    "memory, its size and 64 MiB",
                    importer->reader.place, importer->graph->pool.cap);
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

void import_unsupported(struct importer *importer, const char *format, ...)
{
    char text[sizeof(importer->unsupported[0].text)];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);

    size_t i = 0;
    while (i < importer->unsupported_count && strcmp(importer->unsupported[i].text, text) != 0)
        i++;
    if (i == MAX_UNSUPPORTED) {
        importer->unsupported_overflowed = true;
        return;
    }
    if (i == importer->unsupported_count)
        memcpy(importer->unsupported[importer->unsupported_count++].text, text, sizeof(text));
    importer->unsupported[i].count++;
}

void import_refuse_unsupported(struct importer *importer)
{
    char list[sizeof(importer->reader.status->message) - 64] = "";
    size_t length = 0;
    size_t i = 0;
    for (; i < importer->unsupported_count; i++) {
        char count[32] = "";
        if (importer->unsupported[i].count > 1)
            snprintf(count, sizeof(count), " (%zu times)", importer->unsupported[i].count);
        if (length + strlen(importer->unsupported[i].text) + strlen(count) + 3 > sizeof(list))
            break;
        length += (size_t)snprintf(list + length, sizeof(list) - length, "%s%s%s", i ? "; " : "",
                                   importer->unsupported[i].text, count);
    }
    bool is_cut = i < importer->unsupported_count || importer->unsupported_overflowed;
    reader_fail(&importer->reader, STATUS_UNSUPPORTED, "the model has unsupported parts: %s%s",
                list, is_cut ? "; and more" : "");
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
