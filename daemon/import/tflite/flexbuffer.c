#include "daemon/import/tflite/flexbuffer.h"

#include <math.h>
#include <string.h>

enum flex_type {
    FLEX_INT = 1,
    FLEX_UINT = 2,
    FLEX_FLOAT = 3,
    FLEX_INDIRECT_INT = 6,
    FLEX_INDIRECT_UINT = 7,
    FLEX_INDIRECT_FLOAT = 8,
    FLEX_MAP = 9,
    FLEX_BOOL = 26,
};

enum { MAX_KEYS = 256 };

// Offsets point backwards, and one that points too far wraps to a position past the end.
static const uint8_t *locate(struct vector map, uint64_t position, uint64_t width)
{
    if (width != 1 && width != 2 && width != 4 && width != 8)
        reader_damaged(map.reader, map.position, "the options give an impossible size to a number");
    if (position > map.count || width > map.count - position)
        reader_damaged(map.reader, map.position, "the options refer outside their own %zu bytes",
                       map.count);
    return vector_bytes(map) + position;
}

static uint64_t read_unsigned(struct vector map, uint64_t position, uint64_t width)
{
    return load_unsigned(locate(map, position, width), width);
}

static uint64_t follow(struct vector map, uint64_t position, uint64_t width)
{
    return position - read_unsigned(map, position, width);
}

static double read_number(struct vector map, uint64_t position, uint64_t width, uint64_t tag,
                          const char *key)
{
    uint64_t type = tag >> 2;
    if (type >= FLEX_INDIRECT_INT && type <= FLEX_INDIRECT_FLOAT) {
        position = follow(map, position, width);
        width = 1U << (tag & 3);
        type -= FLEX_INDIRECT_INT - FLEX_INT;
    }
    const uint8_t *bytes = locate(map, position, width);
    if (type == FLEX_INT)
        return (double)load_signed(bytes, width);
    if (type == FLEX_UINT || type == FLEX_BOOL)
        return (double)load_unsigned(bytes, width);
    if (type != FLEX_FLOAT || width < sizeof(float))
        reader_damaged(map.reader, map.position + position, "the option %s is not a number", key);
    union {
        float narrow;
        double wide;
    } real;
    memcpy(&real, bytes, width);
    return width == sizeof(float) ? real.narrow : real.wide;
}

double flexbuffer_number(struct vector map, const char *key, double fallback)
{
    uint64_t end = map.count;
    uint64_t root_tag = end < 3 ? 0 : read_unsigned(map, end - 2, 1);
    if (root_tag >> 2 != FLEX_MAP)
        reader_damaged(map.reader, map.position, "the options are not a FlexBuffers map");
    uint64_t root_width = read_unsigned(map, end - 1, 1);
    uint64_t width = 1U << (root_tag & 3);
    uint64_t values = follow(map, end - 2 - root_width, root_width);
    uint64_t count = read_unsigned(map, values - width, width);
    uint64_t key_width = read_unsigned(map, values - 2 * width, width);
    uint64_t keys = follow(map, values - 3 * width, width);
    if (count > MAX_KEYS)
        reader_damaged(map.reader, map.position, "there are more than %d options", MAX_KEYS);

    size_t key_size = strlen(key) + 1;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t name = follow(map, keys + i * key_width, key_width);
        const uint8_t *text = locate(map, name, 1);
        if (end - name >= key_size && memcmp(text, key, key_size) == 0)
            return read_number(map, values + i * width, width,
                               read_unsigned(map, values + count * width + i, 1), key);
    }
    if (isnan(fallback))
        reader_damaged(map.reader, map.position, "the option %s is missing", key);
    return fallback;
}
