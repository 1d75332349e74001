// armclctl's use of the JPEG, PNG and EXIF libraries.
#include <string.h>

#include "client/cli/photo.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(file_free) struct file file = {memcpy(allocate(size + 1, 1), data, size), size};
    CLEANUP(image_free) struct image image = {0};
    if (photo_decode(&file, &image) && (image.width < 1 || image.height < 1))
        abort();
    return 0;
}
