// The state of one import. All its memory is the graph's, so a failure can jump straight out.
//
// A model that cannot run is read to its end all the same, to list every part that is in the way.
// From the first such part on nothing more is built, and shapes are only those that the file
// states.
#pragma once

#include "daemon/graph/builder.h"
#include "daemon/import/tflite/flatbuffer.h"
#include "daemon/import/tflite/schema.h"

enum { MAX_UNSUPPORTED = 96 };

struct importer {
    struct reader reader;
    struct graph *graph;
    struct status refusal; // the builder's, once it has refused a part
    const char *advice;    // what may help if it has
    struct vector tensor_tables, buffer_tables;
    struct model_tensor **tensors; // each NULL until it is needed
    const char **code_names;       // likewise
    int64_t model_batch, batch;
    bool reads_shapes; // the model has a SHAPE operator

    struct {
        char text[112];
        size_t count;
    } unsupported[MAX_UNSUPPORTED];
    size_t unsupported_count;
    bool unsupported_overflowed;
    unsigned remedies; // a bit for each that an unsupported part calls for
};

static inline bool import_is_building(const struct importer *importer)
{
    return !importer->unsupported_count && !importer->refusal.code;
}

bool importer_init(struct importer *importer, const uint8_t *file, size_t size,
                   const struct graph_limits *limits, struct status *status);

_Noreturn void import_out_of_memory(struct importer *importer);
void *import_alloc(struct importer *importer, size_t count, size_t size);
// A shortened copy that is safe to print.
char *import_text(struct importer *importer, struct vector text);
char *import_printf(struct importer *importer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// Values saturate, and so stay out of range.
int32_t *copy_int32(struct importer *importer, const int64_t *values, size_t count);
int64_t *copy_int64(struct importer *importer, const int64_t *values, size_t count);
