#include "daemon/import/tflite/refusal.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { ADVICE_BYTES = 640 };

static const char *const remedies[] = {
    [REMEDY_STATE] =
        "Variables, recurrent layers, IF, WHILE and FFT stay with the interpreter for now.",
    [REMEDY_EIGHT_BITS] =
        "Int16 activations stay with the interpreter for now: convert to 8 bits or to float.",
    [REMEDY_FIXED_SIZES] = "Sizes, axes and thresholds must not depend on the inputs' values.",
    [REMEDY_FLEX] =
        "Flex operators need TensorFlow itself: convert without SELECT_TF_OPS if you can.",
};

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

static bool is_stateful(const char *name)
{
    static const char *const parts[] = {"LSTM",  "RNN",  "SVDF", "VAR_HANDLE", "VARIABLE",
                                        "WHILE", "CALL", "FFT",  "HASHTABLE"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(name, parts[i]))
            return true;
    return strcmp(name, "IF") == 0;
}

void note_unsupported_operator(struct importer *importer, const char *name, bool is_custom)
{
    const char *build = !strcmp(name, "edgetpu-custom-op") ? "Edge TPU"
                        : !strcmp(name, "ethos-u")         ? "Ethos-U"
                                                           : NULL;
    if (build) {
        import_unsupported(importer,
                           "%s (this is an %s build: use the model that it was compiled from)",
                           name, build);
        suggest(importer, REMEDY_SOURCE);
    } else if (is_custom) {
        import_unsupported(importer, "custom operator %.64s", name);
        if (strncmp(name, "Flex", 4) == 0)
            suggest(importer, REMEDY_FLEX);
    } else {
        import_unsupported(importer, "%s", name);
        if (is_stateful(name))
            suggest(importer, REMEDY_STATE);
    }
}

static void write_advice(const struct importer *importer, char advice[ADVICE_BYTES])
{
    int length = 0;
    for (size_t i = 0; i < COUNT_OF(remedies); i++)
        if (importer->remedies >> i & 1)
            length += snprintf(advice + length, ADVICE_BYTES - (size_t)length, " %s", remedies[i]);
    if (!(importer->remedies >> REMEDY_SOURCE & 1))
        snprintf(
            advice + length, ADVICE_BYTES - (size_t)length,
            " The delegate runs such a model, and leaves only these parts to the interpreter.");
}

void import_refuse_unsupported(struct importer *importer)
{
    char advice[ADVICE_BYTES] = "";
    write_advice(importer, advice);
    char list[sizeof(importer->reader.status->message) - ADVICE_BYTES - 64] = "";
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
    reader_fail(&importer->reader, STATUS_UNSUPPORTED, "the model has unsupported parts: %s%s.%s",
                list, is_cut ? "; and more" : "", advice);
}
