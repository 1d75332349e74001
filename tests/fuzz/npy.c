// armclctl's reader of .npy files.
#include "client/cli/npy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(array_free) struct array array = {0};
    if (!npy_parse(data, size, &array))
        return 0;
    if (array_bytes(&array) > size)
        abort();
    for (size_t i = 0; i < array_elements(&array); i++)
        array_set(&array, i, array_get(&array, i));
    return 0;
}
