// Any bytes, as a model file. The seeds are .tflite files.
#include "tests/fuzz/plan_model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    exercise_model(data, size);
    return 0;
}
