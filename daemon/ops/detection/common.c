#include "daemon/ops/detection/common.h"

#include <float.h>
#include <inttypes.h>

struct encoding encoding_of(const struct tensor *tensor)
{
    if (!tensor)
        return (struct encoding){STORAGE_F32, 0, 1};
    return (struct encoding){storage_of(tensor), tensor->zero_point, tensor_scale(tensor, 0)};
}

bool require_companion(const struct tensor *tensor, const struct tensor *data, enum dtype quantized,
                       struct status *status)
{
    enum dtype expected = dtype_in(data->dtype, DTYPES_FLOAT) ? data->dtype : quantized;
    if (tensor->dtype != expected)
        return status_fail(status, STATUS_DTYPE, "tensor '%s' is %s; it must be %s, as '%s' is %s",
                           tensor->name, dtype_info(tensor->dtype)->name,
                           dtype_info(expected)->name, data->name, dtype_info(data->dtype)->name);
    return require_scale(data, status) && require_scale(tensor, status);
}

bool find_rows(const struct node *node, size_t first, size_t last, struct tensor **rows,
               struct status *status)
{
    *rows = NULL;
    for (size_t i = first; i <= last; i++)
        if (node->inputs[i] && !share_rows(node->inputs[i], rows, status))
            return false;
    return true;
}

bool read_positive(const char *name, const float *values, size_t given, size_t count, float *out,
                   struct status *status)
{
    if (given != count && (given || out[0] == 0))
        return status_fail(status, STATUS_PARAM, "%s has %zu entries; it must have %zu", name,
                           given, count);
    for (size_t i = 0; i < given; i++) {
        if (!(values[i] > FLT_MIN && values[i] <= FLT_MAX))
            return status_fail(status, STATUS_PARAM, "%s[%zu] is %g; it must be finite and above 0",
                               name, i, values[i]);
        out[i] = values[i];
    }
    return true;
}

bool require_between(const char *name, float value, float low, float high, struct status *status)
{
    return (value >= low && value <= high) ||
           status_fail(status, STATUS_PARAM, "%s is %g; it must be a number from %g to %g", name,
                       value, low, high);
}

bool require_count(const char *name, int32_t value, struct status *status)
{
    return value >= 1 ||
           status_fail(status, STATUS_PARAM, "%s is %d; it must be at least 1", name, value);
}

bool require_limit(const char *name, int32_t value, struct status *status)
{
    return value >= 1 || value == -1 ||
           status_fail(status, STATUS_PARAM, "%s is %d; it must be at least 1, or -1 for no limit",
                       name, value);
}

int64_t apply_limit(int64_t count, int32_t limit)
{
    return limit < 0 ? count : min64(count, limit);
}

bool require_candidates(const struct node *node, const struct tensor *scores, int64_t count,
                        struct status *status)
{
    return count <= node->limits->proposal_candidates ||
           status_fail(status, STATUS_LIMIT,
                       "tensor '%s' has %" PRId64
                       " candidates; the limit proposal_candidates is %" PRId64,
                       scores->name, count, node->limits->proposal_candidates);
}

bool require_nms_size(int64_t candidates, int64_t kept, struct status *status)
{
    return size_multiply(candidates, kept) <= INT64_C(1) << 36 ||
           status_fail(status, STATUS_LIMIT,
                       "NMS could keep %" PRId64 " of %" PRId64
                       " candidates; the limit on their product is 2^36, so keep fewer",
                       kept, candidates);
}
