#include "daemon/import/tflite/broadcast.h"

#include "daemon/import/tflite/arrange.h"

static void widen(struct operation *operation, size_t input, int rank)
{
    struct model_tensor *narrow = operation->inputs[input];
    const struct shape given = *shape_of(narrow);
    struct shape wide = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        wide.dims[axis] = axis < rank - given.rank ? 1 : given.dims[axis - (rank - given.rank)];
    wide.dims[0] = operation->importer->batch;
    wide.dims[rank - given.rank] /= operation->importer->batch;
    operation->inputs[input] = intermediate_tensor(operation->importer, narrow, narrow);
    add_reshape(operation, narrow, operation->inputs[input], wide);
}

void align_batch_axes(struct operation *operation)
{
    const struct importer *importer = operation->importer;
    for (size_t i = 0; i < 2 && import_is_building(importer); i++) {
        const struct model_tensor *own = operation->inputs[i], *other = operation->inputs[1 - i];
        const struct shape *shape = shape_of(own), *others = shape_of(other);
        if (!own->is_batched || !shape->rank || shape->rank > others->rank)
            continue;
        const int64_t one_sample = other->is_batched ? importer->batch : 1;
        if (shape->rank == others->rank) {
            if (!other->is_batched && others->dims[0] != 1)
                refuse_batch(operation);
        } else if (importer->model_batch == 1 && others->dims[0] == one_sample) {
            widen(operation, i, others->rank);
        } else {
            refuse_batch(operation);
        }
    }
}
