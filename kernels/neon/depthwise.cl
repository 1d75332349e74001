// Square depthwise kernels on NEON, at STRIDE 1 or 2. An item takes a SEGMENT of one output row,
// sixteen channels at a time. It loads each input column once, and adds it to every output that it
// touches. A dilated row is several plain ones, interleaved. The weights are [tap][channel].
#include "kernels/linear/depthwise.h"
#include "kernels/neon/sixteen.h"

#define PENDING ((SIZE + STRIDE - 1) / STRIDE)

#if SDOT
#define GROUPS ((SIZE + 3) / 4)

// For each four channels, a word for each, of four rows.
struct column {
    char16 words[GROUPS][4];
};

#define ZIP(type, a, b, ...)                                                                       \
    __builtin_shufflevector(JOIN(as_, type)(a), JOIN(as_, type)(b), __VA_ARGS__)
#define LOW_BYTES(a, b) ZIP(char16, a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23)
#define HIGH_BYTES(a, b)                                                                           \
    ZIP(char16, a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31)
#define LOW_PAIRS(a, b) as_char16(ZIP(short8, a, b, 0, 8, 1, 9, 2, 10, 3, 11))
#define HIGH_PAIRS(a, b) as_char16(ZIP(short8, a, b, 4, 12, 5, 13, 6, 14, 7, 15))

INLINE struct column column_of(const char16 rows[8], int zero_point)
{
    struct column column;
    for (int g = 0; g < GROUPS; g++, rows += 4) {
        column.words[g][0] = LOW_PAIRS(LOW_BYTES(rows[0], rows[1]), LOW_BYTES(rows[2], rows[3]));
        column.words[g][1] = HIGH_PAIRS(LOW_BYTES(rows[0], rows[1]), LOW_BYTES(rows[2], rows[3]));
        column.words[g][2] = LOW_PAIRS(HIGH_BYTES(rows[0], rows[1]), HIGH_BYTES(rows[2], rows[3]));
        column.words[g][3] = HIGH_PAIRS(HIGH_BYTES(rows[0], rows[1]), HIGH_BYTES(rows[2], rows[3]));
    }
    return column;
}

INLINE int4 add_column(int4 sums, const struct column *pixels, const struct column *filter,
                       int four, int zero_point)
{
    int4 share = 0;
    for (int g = 0; g < GROUPS; g++) {
        sums = add_dots(sums, pixels->words[g][four], filter->words[g][four]);
        share = WEIGHT_ZERO_POINT ? add_dots(share, pixels->words[g][four], (char16)zero_point) : 0;
    }
    return sums - share;
}

#else

struct column {
    short16 rows[SIZE];
};

INLINE struct column column_of(const char16 rows[8], int zero_point)
{
    struct column column;
    REPEAT(SIZE, i, column.rows[i] = CONVERT_VECTOR(short16, rows[i]) - (short)zero_point);
    return column;
}

INLINE int4 add_column(int4 sums, const struct column *pixels, const struct column *filter,
                       int four, int zero_point)
{
    REPEAT(SIZE, i, sums = add_products(sums, pixels->rows[i], filter->rows[i], four));
    return sums;
}
#endif

// Takes in the next input column, which is column `position` of the oldest output's window.
#define STEP_RIGHT(position)                                                                       \
    do {                                                                                           \
        char16 bytes[8] = {0};                                                                     \
        REPEAT(SIZE, i,                                                                            \
               bytes[i] = exists[i] && x < (uint)d.width                                           \
                              ? load_signed(rows[i] + x * d.channels + channel)                    \
                              : (char16)(char)(d.fill ^ FLIP));                                    \
        x += d.dilation_x;                                                                         \
        const struct column pixels = column_of(bytes, 0);                                          \
        REPEAT(5, output, {                                                                        \
            enum { tap = position - output * STRIDE, own = output < PENDING ? output : 0 };        \
            if (tap >= 0 && output < PENDING) {                                                    \
                REPEAT(4, i,                                                                       \
                       sums[own][i] = add_column(tap ? sums[own][i] : channels[i].start, &pixels,  \
                                                 &filter[tap < 0 || tap >= SIZE ? 0 : tap], i,     \
                                                 d.weight_zero_point));                            \
            }                                                                                      \
        });                                                                                        \
    } while (0)

static __attribute__((noinline)) void
convolve_segment(__global uchar *restrict output, const __global uchar *restrict input,
                 const __global char *weights, const __global int *table,
                 const struct depthwise *geometry, const struct stage *staged, int image,
                 int output_y, int first_x)
{
    const struct depthwise d = *geometry;
    const struct stage stage = *staged;
    const __global uchar *rows[SIZE];
    bool exists[SIZE];
    REPEAT(SIZE, i, {
        uint y = (uint)output_y * STRIDE - d.top + (uint)i * d.dilation_y;
        exists[i] = y < (uint)d.height;
        rows[i] = input + (image * d.height + (exists[i] ? y : 0)) * d.width * d.channels;
    });
    for (int vector = 0; vector < d.vectors; vector++) {
        // The last vector overlaps the one before it, rather than be partial.
        const int channel = min(16 * vector, d.channels - 16);
#define TABLE(plane_number)                                                                        \
    LOAD_VECTOR(__global, int4, table + plane_number * stage.plane + channel + 4 * i)
        struct channels channels[4];
        REPEAT(4, i,
               channels[i] =
                   with_map(channels_of(TABLE(0), TABLE(1), TABLE(2), TABLE(3)), table, stage));
        struct column filter[SIZE];
        REPEAT(SIZE, tap, {
            char16 bytes[8] = {0};
            REPEAT(SIZE, i,
                   bytes[i] = LOAD_VECTOR(__global, char16,
                                          weights + (SIZE * i + tap) * 16 * d.vectors + channel));
            filter[tap] = column_of(bytes, d.weight_zero_point);
        });

        int4 sums[PENDING][4]; // of unfinished outputs, the oldest first
        uint x = (uint)first_x * STRIDE - d.left;
        REPEAT(4, position, if (position < SIZE - STRIDE) STEP_RIGHT(position));
        int to = ((image * d.output_height + output_y) * d.output_width + first_x) * d.channels +
                 channel;
        for (int left = outputs_of_tile(first_x, SEGMENT, d); left; left--) {
            REPEAT(STRIDE, step, STEP_RIGHT(SIZE - STRIDE + step));
            const int4 oldest[4] = {sums[0][0], sums[0][1], sums[0][2], sums[0][3]};
            finish_sixteen(output, 0, to, 16, oldest, channels, stage);
            to += (uint)d.dilation_x * d.channels;
            UNROLL
            for (int i = 4; i < 4 * PENDING; i++)
                sums[i / 4 - 1][i % 4] = sums[i / 4][i % 4];
        }
    }
}

__kernel void depthwise_neon(__global uchar *output, const __global uchar *input,
                             const __global char *weights, const __global int *table,
                             struct depthwise d, struct stage stage, const __global int *wanted)
{
    if (is_past_count(d, wanted))
        return;
    ALLOW_ASSEMBLY();
    convolve_segment(output, input, weights, table, &d, &stage, get_global_id(2), get_global_id(1),
                     first_of_tile(get_global_id(0), SEGMENT, d.dilation_x));
}
