#include "client/delegate/options.h"

#include <string.h>

enum { MAX_OPTION_DIMS = 8 };

// One letter for each field of the options table, which says how the interpreter's struct holds it:
// `w` a 32-bit word, `b` a bool, `p` a padding mode, `t` a tensor type, `d` eight ints and their
// count,
// `-` not at all.
static const struct builtin {
    int32_t code;
    uint8_t options_type;
    const char *layout;
} builtins[] = {
    {0, 11, "wb"},      // ADD
    {1, 5, "pwwwww"},   // AVERAGE_POOL_2D
    {2, 10, "ww"},      // CONCATENATION
    {3, 1, "pwwwww"},   // CONV_2D
    {4, 2, "pwwwwww"},  // DEPTHWISE_CONV_2D
    {5, 94, "w"},       // DEPTH_TO_SPACE
    {9, 8, "wwbb"},     // FULLY_CONNECTED
    {11, 12, "w"},      // L2_NORMALIZATION
    {17, 5, "pwwwww"},  // MAX_POOL_2D
    {18, 21, "w"},      // MUL
    {22, 17, "d"},      // RESHAPE
    {23, 15, "--bb"},   // RESIZE_BILINEAR
    {25, 9, "w"},       // SOFTMAX
    {26, 19, "w"},      // SPACE_TO_DEPTH
    {36, 23, "ww"},     // GATHER
    {40, 27, "b"},      // MEAN
    {41, 28, "wb"},     // SUB
    {42, 29, "w"},      // DIV
    {43, 30, "d"},      // SQUEEZE
    {45, 32, "wwwwwb"}, // STRIDED_SLICE
    {56, 40, "t"},      // ARG_MAX
    {67, 49, "pwww"},   // TRANSPOSE_CONV
    {74, 27, "b"},      // SUM
    {81, 27, "b"},      // REDUCE_PROD
    {82, 27, "b"},      // REDUCE_MAX
    {83, 59, "ww"},     // PACK
    {85, 61, "w"},      // ONE_HOT
    {88, 64, "ww"},     // UNPACK
    {89, 27, "b"},      // REDUCE_MIN
    {91, 27, "b"},      // REDUCE_ANY
    {97, 74, "bb"},     // RESIZE_NEAREST_NEIGHBOR
    {98, 75, "w"},      // LEAKY_RELU
    {100, 77, "p"},     // MIRROR_PAD
    {126, 101, "bb"},   // BATCH_MATMUL
    {140, 27, "b"},     // REDUCE_ALL
    {150, 116, "b"},    // GELU
};

// Their tensors say it all.
static const uint8_t without_options[] = {
    6,   7,   8,   14,  19,  20,  21,  28,  32,  34,  37,  38,  39,  47,  48,  49,  50,  53,
    54,  55,  57,  58,  59,  60,  61,  62,  63,  64,  65,  66,  69,  70,  71,  72,  73,  75,
    76,  77,  78,  79,  84,  86,  87,  90,  92,  93,  94,  95,  96,  99,  101, 102, 104, 105,
    106, 107, 108, 110, 111, 114, 116, 117, 120, 121, 122, 123, 124, 130, 145, 152, 158};

static const struct builtin *find_builtin(int32_t code)
{
    for (size_t i = 0; i < sizeof builtins / sizeof *builtins; i++)
        if (builtins[i].code == code)
            return &builtins[i];
    return NULL;
}

bool options_are_known(int32_t code)
{
    return find_builtin(code) ||
           (code == (uint8_t)code && memchr(without_options, code, sizeof without_options));
}

uint8_t options_type(int32_t code)
{
    return find_builtin(code) ? find_builtin(code)->options_type : 0;
}

uint32_t schema_type(uint32_t type)
{
    static const uint8_t early_types[] = {UINT8_MAX, 0, 2, 3, 4, 5, 6, 7, 8, 9, 1};
    return type < sizeof early_types ? early_types[type] : type - 1;
}

void write_options(struct flat_writer *out, size_t table, int32_t code, const uint8_t *data)
{
    const char *layout = find_builtin(code)->layout;
    size_t at = 0;
    for (unsigned field = 0; layout[field]; field++) {
        char kind = layout[field];
        if (kind == 'b') {
            flat_scalar(out, table, field, data[at++]);
        } else if (kind == 'd') {
            int dims[MAX_OPTION_DIMS + 1];
            memcpy(dims, data + at, sizeof dims);
            size_t count = dims[MAX_OPTION_DIMS];
            if (count > 0 && count <= MAX_OPTION_DIMS)
                flat_vector(out, flat_field(out, table, field), dims, count, 4);
        } else if (kind != '-') {
            uint32_t word;
            memcpy(&word, data + at, 4);
            at += 4;
            if (kind == 'p')
                word--; // the interpreter's 0 is "unknown"
            flat_scalar(out, table, field, kind == 't' ? schema_type(word) : word);
        }
    }
}
