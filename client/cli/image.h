// Photos as 8-bit RGB: resizing, drawing and writing.
#pragma once

#include "client/cli/file.h"

enum { IMAGE_CHANNELS = 3 };

struct image {
    int width, height;
    uint8_t *pixels;
};

struct colour {
    uint8_t rgb[IMAGE_CHANNELS];
};

// Corners as fractions of the image's width and height.
struct box {
    double left, top, right, bottom;
};

struct image image_new(int width, int height);
void image_free(struct image *image);
uint8_t *image_pixel(const struct image *image, int x, int y);

// Bilinear, and antialiased where it shrinks.
struct image image_resize(const struct image *image, int width, int height);
bool image_write_png(const struct image *image, const char *path);

// The PASCAL VOC palette, in which 0 is black.
struct colour palette_colour(size_t index);
void image_draw_box(struct image *image, struct box box, size_t colour_index, const char *caption);
