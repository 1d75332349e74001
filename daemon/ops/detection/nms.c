#include "daemon/ops/detection/nms.h"

// Each image's matrix takes up to 4.5 MiB, and keeps this many compute units busy for as long as
// one of them would need without it.
enum { MAX_MATRIX_IMAGES = 8, UNITS_FOR_A_MATRIX = 24 };

size_t nms_group_size(const struct plan *plan, struct nms_form form, size_t most)
{
    size_t size = 1;
    while (2 * size <= most && 2 * size <= form.most_items &&
           2 * size <= plan->device.max_group_size)
        size *= 2;
    return size;
}

static void lower(const void *job, struct plan *plan)
{
    const struct nms_job *nms = job;
    nms->lower(nms->node, *(const struct nms_form *)plan_parameters(plan), plan);
}

static bool is_cpu(const void *job, const struct plan *plan)
{
    (void)job;
    return plan->device.is_cpu;
}

static bool matrix_fits(const void *job, const struct plan *plan)
{
    const int64_t images = ((const struct nms_job *)job)->matrix_images;
    return images && images <= MAX_MATRIX_IMAGES && nms_has_room(plan);
}

static bool matrix_pays(const void *job, const struct plan *plan)
{
    const int64_t images = ((const struct nms_job *)job)->matrix_images;
    return !plan->device.is_cpu && plan->device.compute_units >= images * UNITS_FOR_A_MATRIX;
}

const struct variant variant_nms_matrix = {
    .name = "nms.matrix",
    .group_size = 1024,
    .fits = matrix_fits,
    .pays = matrix_pays,
    .rank = 40,
    .lower = lower,
    .parameters = &(const struct nms_form){.most_items = 1024, .matrix = true},
};

const struct variant variant_nms_serial = {
    .name = "nms.serial",
    .pays = is_cpu,
    .rank = 30,
    .lower = lower,
    .parameters = &(const struct nms_form){.most_items = 1},
};

const struct variant variant_nms_wide = {
    .name = "nms.wide",
    .rank = 20,
    .lower = lower,
    .parameters = &(const struct nms_form){.most_items = 1024},
};

const struct variant variant_nms_narrow = {
    .name = "nms.narrow",
    .rank = 10,
    .lower = lower,
    .parameters = &(const struct nms_form){.most_items = 64},
};
