// Plans the packing of weights and of the channel table. With constants, it is done once.
#pragma once

#include "daemon/ops/linear/stage.h"

// How a kernel wants its integer operands.
struct weight_layout {
    int panel, run; // see pack_weights in kernels/linear/prepare.cl
    int column_multiple, depth_multiple;
    int input_zero_point; // what the kernel leaves in the input
    int taps;             // each of these equal parts of the depth is padded by itself
    bool keeps_unsigned;  // weights that are
    bool skips_padding;   // the kernel adds no zero point's share for it
};

struct packed {
    buffer_id weights, table;
    int32_t weights_offset, table_offset;
    int32_t padded_columns, padded_depth;
    int32_t zero_point; // of the packed weights
};

// Also sets the stage's `plane`.
struct packed pack_integers(struct plan *plan, const struct linear *linear,
                            struct stage_setup *stage, struct weight_layout layout);

// The same, at the ends of scratch buffers that may hold other things, or be one and the same.
struct packed pack_integers_into(struct plan *plan, const struct linear *linear,
                                 struct stage_setup *stage, struct weight_layout layout,
                                 buffer_id weights_buffer, buffer_id table_buffer);

// `program` includes kernels/linear/real.h. A panel is whole vectors of it.
buffer_id pack_reals(struct plan *plan, const struct linear *linear, program_id program, int panel,
                     int element_size);
// The same at the end of a buffer. Returns where that was.
int32_t pack_reals_into(struct plan *plan, const struct linear *linear, program_id program,
                        int panel, int element_size, buffer_id packed);
// Likewise one binary32 value for each channel, or zeros for NULL, padded to a multiple.
int32_t pack_channel_reals(struct plan *plan, const struct linear *linear,
                           const struct tensor *values, program_id program, int multiple,
                           buffer_id buffer);

// A tensor's zero point once its bytes are made signed, and the top bits that do it.
static inline int32_t signed_zero_point(const struct tensor *tensor)
{
    return tensor->zero_point - (tensor->dtype == DTYPE_QASYMM8 ? 128 : 0);
}

// True for all unsigned weights, so that the odd layer centred on 128 needs no program of its own.
static inline bool has_weight_zero_point(const struct linear *linear)
{
    return linear->weights->dtype == DTYPE_QASYMM8 || linear->weights->zero_point;
}

static inline uint32_t flip_to_signed(const struct tensor *tensor)
{
    return tensor->dtype == DTYPE_QASYMM8 ? 0x80808080U : 0;
}

// The same two, for a kernel that takes either signedness.
static inline int32_t zero_point_for(const struct tensor *tensor, bool is_unsigned)
{
    return signed_zero_point(tensor) + (is_unsigned ? 128 : 0);
}

static inline uint32_t flip_for(const struct tensor *tensor, bool is_unsigned)
{
    return flip_to_signed(tensor) ^ (is_unsigned ? 0x80808080U : 0);
}

static inline uint32_t zero_point_bytes(const struct tensor *tensor)
{
    return (uint8_t)tensor->zero_point * 0x01010101U;
}

// F16 weights whose depth is contiguous, laid out as if each were two bytes of it. The table is the
// bias, in binary32. `program` has pack_reals, and the buffers are as for pack_integers_into.
struct packed pack_halves(struct plan *plan, const struct linear *linear, program_id program,
                          struct weight_layout layout, buffer_id weights_buffer,
                          buffer_id table_buffer);
