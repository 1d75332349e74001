#include "daemon/import/tflite/formats.h"

#include <string.h>

#include "daemon/base/util.h"

#define CONVERT ": convert it to TensorFlow Lite or ONNX first"
#define MAGIC(offset, text) offset, text, sizeof(text) - 1

static const struct {
    size_t offset;
    const char *magic;
    size_t size;
    const char *description;
} signatures[] = {
    {MAGIC(0, "version https://git-lfs"), "a Git LFS pointer: fetch the model with `git lfs pull`"},
    {MAGIC(0, "/annex/objects/"), "a git-annex pointer: fetch the model with `git annex get`"},
    {MAGIC(0, "<"), "an HTML or XML page: download the raw model, not the page that shows it"},
    {MAGIC(0, "{"), "JSON text"},
    {MAGIC(0, "PK\x03\x04"),
     "a zip archive (as PyTorch, .keras and .task files are): unpack or convert it first"},
    {MAGIC(0, "\x1f\x8b"), "a gzip archive: unpack it first"},
    {MAGIC(257, "ustar"), "a tar archive: unpack it first"},
    {MAGIC(0, "\x89HDF"), "a Keras HDF5 model" CONVERT},
    {MAGIC(4, "ORTM"), "an ONNX Runtime model" CONVERT},
    {MAGIC(4, "ET12"), "an ExecuTorch program" CONVERT},
    {MAGIC(0, "GGUF"), "a GGUF model" CONVERT},
    {MAGIC(0, "RKNN"), "an RKNN model: use the model that it was built from"},
    {MAGIC(8, "{\""), "a safetensors file" CONVERT},
    {MAGIC(0, "\x80\x02"), "a Python pickle, as older PyTorch checkpoints are" CONVERT},
    {MAGIC(0, "\x08\x01\x12"), "a TensorFlow SavedModel" CONVERT},
    {MAGIC(0, "\x93NUMPY"), "a NumPy array"},
    {MAGIC(0, "\x89PNG"), "a PNG image"},
    {MAGIC(0, "\xff\xd8\xff"), "a JPEG image"},
};

const char *describe_other_format(const uint8_t *file, size_t size)
{
    if (size == 0)
        return "empty";
    // Text may have gained a byte order mark and blank lines.
    size_t text = size > 3 && memcmp(file, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    while (text < size && text < 64 && (file[text] == '\r' || file[text] == '\n'))
        text++;
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        size_t offset = signatures[i].offset ? signatures[i].offset : text;
        if (size >= offset + signatures[i].size &&
            memcmp(file + offset, signatures[i].magic, signatures[i].size) == 0)
            return signatures[i].description;
    }
    if (file[0] == 0x0a && memmem(file, (size_t)min64((int64_t)size, 4096),
                                  "\x05"
                                  "dtype",
                                  6))
        return "a TensorFlow frozen graph" CONVERT;
    return NULL;
}

bool tflite_has_identifier(const uint8_t *file, size_t size)
{
    return size >= 8 && memcmp(file + 4, "TFL3", 4) == 0;
}
