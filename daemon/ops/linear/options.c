#include "daemon/ops/linear/options.h"

#include <stdio.h>

int lanes_for(const struct plan *plan, const struct linear *linear)
{
    const struct dialect *dialect = &plan->dialect;
    return linear->input->dtype == DTYPE_F32 && linear->columns > dialect->lanes
               ? dialect->float_lanes
               : dialect->lanes;
}

struct options lane_options(const struct plan *plan, const struct linear *linear,
                            const struct stage_setup *stage, int lanes, int64_t row_length)
{
    const struct dialect *dialect = &plan->dialect;
    const bool is_native = lanes >= dialect->lanes && *dialect->vector_option;
    const char *primitives = is_native ? dialect->vector_option : dialect->scalar_option;
    const char *space = *primitives ? " " : "";
    struct options options;
    if (!stage) {
        snprintf(options.text, sizeof(options.text),
                 "-DLANES=%d%s%s -DREAL -DHALF=%d -DALIGNED=%d%s%s", lanes, space, primitives,
                 linear->input->dtype == DTYPE_F16, !plan->device.is_cpu && row_length % lanes == 0,
                 linear->activation.option ? " " : "", linear->activation.option ?: "");
        return options;
    }
    const bool adds = linear->residual.addend, maps = linear->mapping.result;
    const bool in_floats = stage->narrow && stage->argument.kind == STAGE_FLOAT_HALF_EVEN;
    const bool large_multipliers = stage->narrow && !in_floats && stage->large_multipliers;
    const bool aligned =
        stage->narrow && !is_native && (row_length | missing_addends(linear)) % lanes == 0;
    const bool rectified =
        stage->narrow && stage->rectified && !in_floats && !large_multipliers && dialect->rectifies;
    const char *saturate = "";
    if (aligned && stage->whole_range && !adds && !maps && dialect->saturates)
        saturate = linear->output->dtype == DTYPE_QASYMM8 ? " -DSATURATE_U8" : " -DSATURATE_S8";
    snprintf(
        options.text, sizeof(options.text),
        "-DLANES=%d%s%s -DNARROW=%d -DLARGE_MULTIPLIERS=%d -DALIGNED=%d -DRESIDUAL=%d%s%s%s%s%s%s",
        lanes, space, primitives, stage->narrow, large_multipliers, aligned, adds, saturate,
        in_floats   ? " -DFLOAT_STAGE"
        : rectified ? " -DRECTIFIED"
                    : "",
        maps ? " -DMAPPED" : "", adds_evenly(linear) ? " -DEVEN_ADD" : "",
        missing_addends(linear) ? " -DSHORT_ADDEND" : "",
        linear->mapping.follows_add ? " -DMAPS_SUM" : "");
    return options;
}
