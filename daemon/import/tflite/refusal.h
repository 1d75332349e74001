// Collects the parts of a model that cannot run, and says what to do about them.
#pragma once

#include "daemon/import/tflite/importer.h"

enum remedy { REMEDY_STATE, REMEDY_EIGHT_BITS, REMEDY_FIXED_SIZES, REMEDY_FLEX, REMEDY_SOURCE };

void import_unsupported(struct importer *importer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void note_unsupported_operator(struct importer *importer, const char *name, bool is_custom);

static inline void suggest(struct importer *importer, enum remedy remedy)
{
    importer->remedies |= 1U << remedy;
}

_Noreturn void import_refuse_unsupported(struct importer *importer);
