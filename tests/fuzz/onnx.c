// ONNX files, most of them whole but for one changed number.
#include "onnx.pb-c.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/plan_model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    exercise_model(data, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    return mutate_message(&onnx__model_proto__descriptor, data, size, max_size, seed);
}
