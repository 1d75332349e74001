#include "daemon/import/pipeline/picture.h"

static bool is_channel_count(int64_t count)
{
    return count == 1 || count == 3;
}

bool picture_of(const struct tensor *input, struct picture *picture)
{
    const int rank = input->shape.rank;
    if (rank != 3 && rank != 4)
        return false;
    const int64_t batch = rank == 4 ? input->shape.dims[0] : 1,
                  *dims = &input->shape.dims[rank - 3];
    *picture =
        is_channel_count(dims[2])
            ? (struct picture){batch, dims[0], dims[1], dims[2], ARMCLD__V1__LAYOUT__LAYOUT_NHWC}
            : (struct picture){batch, dims[1], dims[2], dims[0], ARMCLD__V1__LAYOUT__LAYOUT_NCHW};
    return is_channel_count(picture->channels);
}
