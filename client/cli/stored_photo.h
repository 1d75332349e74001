// A photo as its file stores it, and the decoders that give one.
#pragma once

#include "client/cli/image.h"

struct stored_photo {
    int width, height;
    uint8_t *rgba;
    int orientation; // 1 to 8, as EXIF numbers them, or 0 if none is given
};

void stored_photo_free(struct stored_photo *photo);
// Refuses a size past the limits.
bool stored_photo_allocate(struct stored_photo *photo, uint32_t width, uint32_t height);
uint8_t *stored_photo_row(const struct stored_photo *photo, size_t y);
// Takes the orientation from the first EXIF data that has one. Other data is ignored.
void stored_photo_read_exif(struct stored_photo *photo, const uint8_t *bytes, size_t size);

// The caller frees the photo, after a failure too.
bool decode_jpeg(const struct file *file, struct stored_photo *photo);
bool decode_png(const struct file *file, struct stored_photo *photo);
