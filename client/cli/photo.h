// Reading JPEG and PNG files.
#pragma once

#include "client/cli/image.h"

// Whether the file starts like a JPEG or a PNG.
bool photo_has_magic(const struct file *file);
// Turns the photo upright by its EXIF tag, and lays any transparency on white.
bool photo_decode(const struct file *file, struct image *image);
