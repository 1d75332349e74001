#include "client/cli/photo.h"

#include <string.h>

#include "client/cli/stored_photo.h"

static bool is_jpeg(const struct file *file)
{
    return strncmp(file->bytes, "\xff\xd8\xff", 3) == 0;
}

bool photo_has_magic(const struct file *file)
{
    return is_jpeg(file) || strncmp(file->bytes, "\x89PNG", 4) == 0;
}

bool photo_decode(const struct file *file, struct image *image)
{
    if (!photo_has_magic(file))
        return fail(ARMCLD_ERROR_FILE, "it is not a JPEG or a PNG");
    CLEANUP(stored_photo_free) struct stored_photo stored = {0};
    if (!(is_jpeg(file) ? decode_jpeg : decode_png)(file, &stored))
        return false;

    const int width = stored.width, height = stored.height, orientation = stored.orientation;
    const bool transposed = orientation >= 5;
    const bool flip_x = orientation == 2 || orientation == 3 || orientation >= 7;
    const bool flip_y =
        orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    const uint8_t *source = stored.rgba;
    if (orientation > 1) {
        *image = transposed ? image_new(height, width) : image_new(width, height);
    } else {
        // In place: no pixel moves past one that is still to be read.
        *image = (struct image){.width = width, .height = height, .pixels = stored.rgba};
        stored.rgba = NULL;
    }
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++, source += 4) {
            const int across = flip_x ? width - 1 - x : x, down = flip_y ? height - 1 - y : y;
            uint8_t *target =
                transposed ? image_pixel(image, down, across) : image_pixel(image, across, down);
            for (int c = 0; c < IMAGE_CHANNELS; c++)
                target[c] =
                    (uint8_t)((source[c] * source[3] + 255 * (255 - source[3]) + 127) / 255);
        }
    }
    return true;
}
