#include "daemon/import/pipeline/metadata_reader.h"

#include <string.h>
#include <zip.h>

#include "daemon/base/util.h"
#include "daemon/import/pipeline/label_text.h"
#include "daemon/import/tflite/formats.h"
#include "daemon/import/tflite/schema.h"
#include "proto/wire.h"

// The numbers of the fields, in the schemas of TensorFlow Lite, of its metadata, and of ONNX.
enum { MODEL_METADATA = 6, ENTRY_NAME = 0, ENTRY_BUFFER = 1 };
enum { ABOUT_SUBGRAPHS = 3, ABOUT_INPUTS = 2, ABOUT_OUTPUTS = 3, ABOUT_UNITS = 4, ABOUT_FILES = 6 };
enum { UNIT_TYPE, UNIT_OPTIONS, NORMALIZATION = 1, NORMALIZATION_MEAN = 0, NORMALIZATION_STD = 1 };
enum { FILE_NAME = 0, FILE_TYPE = 2, AXIS_LABELS = 2, VALUE_LABELS = 3 };
enum { ONNX_PROPERTIES = 14, PROPERTY_KEY = 1, PROPERTY_VALUE = 2 };

// Lists may share their tables, so only the front of each is searched.
enum { MAX_SEARCHED = 64, MAX_FILE_NAME = 256 };
// A model's archive holds a few files. A longer list is not searched, since opening it takes
// memory.
enum { ZIP_END_BYTES = 22, ZIP_END_LIST_SIZE = 12, MAX_ZIP_LIST_BYTES = 64 << 10 };

static bool is_text(const uint8_t *bytes, size_t size, const char *text)
{
    return size == strlen(text) && !memcmp(bytes, text, size);
}

static int64_t searched(struct vector list)
{
    return min64((int64_t)list.count, MAX_SEARCHED);
}

// ---------------------------------------------------------------- TensorFlow's metadata

static size_t read_floats(struct table options, unsigned field, float *values)
{
    const struct vector list = table_vector(options, field, sizeof(float));
    if (list.count > MAX_NORMALISED_CHANNELS)
        return 0;
    memcpy(values, vector_bytes(list), list.count * sizeof(float));
    return list.count;
}

static void read_normalisation(struct table input, struct metadata *metadata)
{
    const struct vector units = table_vector(input, ABOUT_UNITS, 4);
    for (int64_t i = 0; i < searched(units); i++) {
        const struct table unit = vector_table(units, i, "process unit");
        if (table_byte(unit, UNIT_TYPE) != NORMALIZATION)
            continue;
        const struct table options = table_child(unit, UNIT_OPTIONS);
        metadata->mean_count = read_floats(options, NORMALIZATION_MEAN, metadata->mean);
        metadata->std_count = read_floats(options, NORMALIZATION_STD, metadata->std);
    }
}

// The first of them is in the model's own language.
static void find_label_file(struct vector outputs, char *name)
{
    for (int64_t i = 0; i < searched(outputs); i++) {
        const struct vector files =
            table_vector(vector_table(outputs, i, "output"), ABOUT_FILES, 4);
        for (int64_t j = 0; j < searched(files); j++) {
            const struct table file = vector_table(files, j, "associated file");
            const struct vector text = table_vector(file, FILE_NAME, 1);
            const int type = table_byte(file, FILE_TYPE);
            if ((type == AXIS_LABELS || type == VALUE_LABELS) && text.count < MAX_FILE_NAME) {
                memcpy(name, vector_bytes(text), text.count);
                return;
            }
        }
    }
}

static struct vector find_description(struct reader *reader)
{
    const struct table root = reader_root(reader);
    const struct vector entries = table_vector(root, MODEL_METADATA, 4);
    for (int64_t i = 0; i < searched(entries); i++) {
        const struct table entry = vector_table(entries, i, "entry");
        const struct vector name = table_vector(entry, ENTRY_NAME, 1);
        if (is_text(vector_bytes(name), name.count, "TFLITE_METADATA"))
            return table_vector(vector_table(table_vector(root, MODEL_BUFFERS, 4),
                                             (uint32_t)table_int(entry, ENTRY_BUFFER), "buffer"),
                                BUFFER_DATA, 1);
    }
    return (struct vector){.reader = reader};
}

static bool read_description(struct reader *reader, struct metadata *metadata, char *label_file)
{
    if (setjmp(reader->escape))
        return false;
    reader_enter(reader, "the list of metadata");
    const struct vector description = find_description(reader);
    if (!description.count)
        return true;
    reader->bytes = vector_bytes(description);
    reader->size = description.count;
    reader_enter(reader, "the buffer TFLITE_METADATA");
    const struct vector subgraphs = table_vector(reader_root(reader), ABOUT_SUBGRAPHS, 4);
    if (!subgraphs.count)
        return true;
    const struct table subgraph = vector_table(subgraphs, 0, "subgraph");
    const struct vector inputs = table_vector(subgraph, ABOUT_INPUTS, 4);
    if (inputs.count)
        read_normalisation(vector_table(inputs, 0, "input"), metadata);
    find_label_file(table_vector(subgraph, ABOUT_OUTPUTS, 4), label_file);
    return true;
}

// ---------------------------------------------------------------- the archive

static void close_archive(zip_t **archive)
{
    if (*archive)
        zip_discard(*archive);
}

// NULL if the file does not end with one.
static zip_t *open_archive(const uint8_t *file, size_t size)
{
    const uint8_t *end = size < ZIP_END_BYTES ? NULL : file + size - ZIP_END_BYTES;
    if (!end || memcmp(end, "PK\5\6", 4) != 0 ||
        load_unsigned(end + ZIP_END_LIST_SIZE, 4) > MAX_ZIP_LIST_BYTES)
        return NULL;
    zip_source_t *source = zip_source_buffer_create(file, size, false, NULL);
    zip_t *archive = source ? zip_open_from_source(source, ZIP_RDONLY, NULL) : NULL;
    if (!archive)
        zip_source_free(source);
    return archive;
}

// The text ends with a NUL, and stays NULL if there is no such file.
static bool extract(zip_t *archive, const char *name, struct pool *pool, char **text,
                    struct status *status)
{
    zip_stat_t facts;
    if (zip_stat(archive, name, 0, &facts) != 0)
        return true;
    if (facts.size > MAX_METADATA_BYTES)
        return status_fail(status, STATUS_LIMIT, "%s has %llu bytes; the limit is %d", name,
                           (unsigned long long)facts.size, MAX_METADATA_BYTES);
    if (!(*text = pool_alloc(pool, (size_t)facts.size + 1, 1)))
        return status_out_of_memory(status);
    zip_file_t *member = zip_fopen_index(archive, facts.index, 0);
    char beyond; // reading to the end checks the sum
    const bool is_read = member &&
                         zip_fread(member, *text, facts.size) == (zip_int64_t)facts.size &&
                         zip_fread(member, &beyond, 1) == 0;
    if (member)
        zip_fclose(member);
    return is_read || status_fail(status, STATUS_MODEL, "%s cannot be unpacked", name);
}

static bool read_tflite(const uint8_t *file, size_t size, struct pool *pool,
                        struct metadata *metadata, struct status *status)
{
    static const char *const ultralytics_files[] = {"metadata.json", "temp_meta.txt"};
    char label_file[MAX_FILE_NAME] = "", *text = NULL;
    struct reader reader = {.bytes = file, .size = size, .status = status};
    if (!read_description(&reader, metadata, label_file))
        return false;
    CLEANUP(close_archive) zip_t *archive = open_archive(file, size);
    for (size_t i = 0; archive && i < COUNT_OF(ultralytics_files); i++) {
        if (!extract(archive, ultralytics_files[i], pool, &text, status))
            return false;
        if (text) {
            metadata->is_ultralytics = strcasestr(text, "ultralytics");
            return labels_from_yaml((const uint8_t *)text, strlen(text), "names", pool, metadata,
                                    status);
        }
    }
    return !archive || (extract(archive, label_file, pool, &text, status) &&
                        (!text || labels_from_lines(text, pool, metadata, status)));
}

// ---------------------------------------------------------------- ONNX

static bool read_onnx(struct wire model, struct pool *pool, struct metadata *metadata,
                      struct status *status)
{
    struct wire names = {0};
    for (struct wire_field property; wire_next(&model, &property);) {
        if (property.number != ONNX_PROPERTIES || !property.content.bytes)
            continue;
        struct wire key = {0}, value = {0};
        for (struct wire_field field; wire_next(&property.content, &field);)
            if (field.content.bytes && field.number <= PROPERTY_VALUE)
                *(field.number == PROPERTY_KEY ? &key : &value) = field.content;
        if (is_text(key.bytes, key.size, "names"))
            names = value;
        if (is_text(key.bytes, key.size, "author"))
            metadata->is_ultralytics = is_text(value.bytes, value.size, "Ultralytics");
    }
    if (names.size > MAX_METADATA_BYTES)
        return status_fail(status, STATUS_LIMIT, "its names have %zu bytes; the limit is %d",
                           names.size, MAX_METADATA_BYTES);
    return !names.size || labels_from_yaml(names.bytes, names.size, NULL, pool, metadata, status);
}

bool metadata_read(const uint8_t *file, size_t size, struct pool *pool, struct metadata *metadata,
                   struct status *status)
{
    *metadata = (struct metadata){0};
    if (tflite_has_identifier(file, size)
            ? read_tflite(file, size, pool, metadata, status)
            : read_onnx((struct wire){file, size}, pool, metadata, status))
        return true;
    *metadata = (struct metadata){0};
    status_prefix(status, "the model's metadata: ");
    return false;
}
