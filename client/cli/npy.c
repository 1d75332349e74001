#include "client/cli/npy.h"

#include <ctype.h>
#include <string.h>

#include "client/cli/file.h"

#define MAGIC "\x93NUMPY"
enum { MAGIC_BYTES = sizeof MAGIC - 1, HEADER_ALIGNMENT = 64 };

struct header {
    char descr[32];
    bool has_order, fortran_order, has_shape;
};

bool npy_has_magic(const void *bytes, size_t size)
{
    return size >= MAGIC_BYTES && memcmp(bytes, MAGIC, MAGIC_BYTES) == 0;
}

// The header is a Python dict literal. Each take_ function skips blanks, and moves on if it
// matches.
static bool take_word(const char **text, const char *word)
{
    *text += strspn(*text, " \t\r\n");
    if (strncmp(*text, word, strlen(word)) != 0)
        return false;
    *text += strlen(word);
    return true;
}

static bool take_string(const char **text, char *string, size_t capacity)
{
    if (!take_word(text, "'") && !take_word(text, "\""))
        return false;
    const char *end = strchr(*text, (*text)[-1]);
    if (!end)
        return false;
    snprintf(string, capacity, "%.*s", (int)(end - *text), *text);
    *text = end + 1;
    return true;
}

static bool take_shape(const char **text, struct array *array)
{
    if (!take_word(text, "("))
        return false;
    for (array->rank = 0; !take_word(text, ")"); take_word(text, ",")) {
        if (!isdigit((unsigned char)**text) || array->rank == ARRAY_MAX_RANK)
            return false;
        char *end;
        array->dims[array->rank++] = strtoll(*text, &end, 10);
        *text = end + (*end == 'L'); // as Python 2 wrote it
    }
    return true;
}

static bool take_header(const char *text, struct header *header, struct array *array)
{
    if (!take_word(&text, "{"))
        return false;
    for (; !take_word(&text, "}"); take_word(&text, ",")) {
        char key[32];
        if (!take_string(&text, key, sizeof key) || !take_word(&text, ":"))
            return false;
        bool taken = false;
        if (strcmp(key, "descr") == 0) {
            taken = take_string(&text, header->descr, sizeof header->descr);
        } else if (strcmp(key, "shape") == 0) {
            taken = header->has_shape = take_shape(&text, array);
        } else if (strcmp(key, "fortran_order") == 0) {
            header->fortran_order = take_word(&text, "True");
            taken = header->has_order = header->fortran_order || take_word(&text, "False");
        }
        if (!taken)
            return false;
    }
    return header->descr[0] && header->has_shape && header->has_order;
}

static bool parse_descr(const char *descr, struct array *array)
{
    const char *type = descr + (strchr("<>|=", descr[0]) != NULL);
    // The plain types come before the quantized ones.
    for (array->dtype = ARMCLD_F32; armcld_dtype_name(array->dtype); array->dtype++) {
        const char name[] = {dtype_kind(array->dtype),
                             (char)('0' + armcld_dtype_size(array->dtype)), 0};
        if (strcmp(type, name) == 0)
            return true;
    }
    return fail(ARMCLD_ERROR_DTYPE,
                "its type is '%s'%s; armcld takes float32, float16, bool, int64 and 8- to 32-bit "
                "integers. Convert it with astype()",
                descr, strcmp(type, "f8") == 0 ? " (float64)" : "");
}

static void copy_elements(struct array *array, const uint8_t *source, bool fortran_order,
                          bool big_endian)
{
    const size_t count = array_elements(array), size = armcld_dtype_size(array->dtype);
    uint8_t *target = array->data;
    if (!fortran_order && !big_endian) {
        memcpy(target, source, count * size);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        size_t from = fortran_order ? 0 : i;
        for (size_t axis = array->rank, rest = i; fortran_order && axis-- > 0;) {
            const size_t length = (size_t)array->dims[axis];
            from = from * length + rest % length;
            rest /= length;
        }
        for (size_t byte = 0; byte < size; byte++)
            target[i * size + byte] = source[from * size + (big_endian ? size - 1 - byte : byte)];
    }
}

// Checks all but the data's values. They are the file's last bytes.
static bool parse_header(const void *bytes, size_t size, struct header *header, struct array *array)
{
    *array = (struct array){0};
    const uint8_t *file = bytes;
    if (size >= 2 && memcmp(file, "PK", 2) == 0)
        return fail(ARMCLD_ERROR_FILE,
                    "it is a zip archive (.npz); save one array with numpy.save()");
    if (!npy_has_magic(bytes, size) || size < MAGIC_BYTES + 6)
        return fail(ARMCLD_ERROR_FILE, "it is not a .npy file");
    const int version = file[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return fail(ARMCLD_ERROR_FILE, "its .npy version is %d; only 1 to 3 are known", version);

    uint32_t header_size = 0;
    const size_t length_bytes = version == 1 ? 2 : 4, start = MAGIC_BYTES + 2 + length_bytes;
    memcpy(&header_size, file + MAGIC_BYTES + 2, length_bytes);
    if (header_size > size - start)
        return fail(ARMCLD_ERROR_FILE, "it ends inside its header");
    AUTO_FREE char *text = allocate((size_t)header_size + 1, 1);
    memcpy(text, file + start, header_size);
    *header = (struct header){0};
    if (!take_header(text, header, array))
        return fail(ARMCLD_ERROR_FILE,
                    "its header does not describe an array of plain numbers: %.*s",
                    (int)strcspn(text, "}\n") + 1, text);
    if (!parse_descr(header->descr, array) || !array_check_size(array))
        return false;

    const size_t data_size = size - start - header_size;
    if (data_size != array_bytes(array))
        return fail(ARMCLD_ERROR_FILE, "it holds %zu bytes of data, but %s %s takes %zu", data_size,
                    storage_text(array->dtype).text, shape_text(array).text, array_bytes(array));
    return true;
}

bool npy_describe(const void *bytes, size_t size, struct array *array)
{
    struct header header;
    return parse_header(bytes, size, &header, array);
}

bool npy_parse(const void *bytes, size_t size, struct array *array)
{
    struct header header;
    if (!parse_header(bytes, size, &header, array))
        return false;
    array_allocate(array);
    copy_elements(array, (const uint8_t *)bytes + size - array_bytes(array), header.fortran_order,
                  header.descr[0] == '>');
    return true;
}

bool npy_read(const char *path, struct array *array)
{
    CLEANUP(file_free) struct file file;
    return file_read(&file, path) &&
           (npy_parse(file.bytes, file.size, array) || fail_in("%s", path));
}

bool npy_write(const char *path, const struct array *array)
{
    const struct shape_text shape = shape_text(array);
    const size_t size = armcld_dtype_size(array->dtype);
    AUTO_FREE char *header =
        format_text("{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (%.*s%s), }",
                    size == 1 ? '|' : '<', dtype_kind(array->dtype), size,
                    (int)strlen(shape.text) - 2, shape.text + 1, array->rank == 1 ? "," : "");
    const int start = MAGIC_BYTES + 4;
    const int length =
        ((start + (int)strlen(header)) / HEADER_ALIGNMENT + 1) * HEADER_ALIGNMENT - start;

    FILE *stream = fopen(path, "wbe");
    if (stream) {
        fprintf(stream, MAGIC "%c%c%c%c%-*s\n", 1, 0, length & 255, length >> 8, length - 1,
                header);
        fwrite(array->data, 1, array_bytes(array), stream);
    }
    return file_finish(stream, path);
}
