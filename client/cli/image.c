#include "client/cli/image.h"

#include <math.h>
#include <png.h>
#include <stb/stb_easy_font.h>
#include <string.h>

struct image image_new(int width, int height)
{
    return (struct image){width, height, allocate((size_t)width * (size_t)height, IMAGE_CHANNELS)};
}

void image_free(struct image *image)
{
    free(image->pixels);
    *image = (struct image){0};
}

uint8_t *image_pixel(const struct image *image, int x, int y)
{
    return image->pixels + ((size_t)y * (size_t)image->width + (size_t)x) * IMAGE_CHANNELS;
}

// Resizes each row to `length` pixels and writes it as a column, so that two passes do both axes.
// The filter is Pillow's bilinear one. That of stb_image_resize aborts at some ratios.
static struct image resize_and_transpose(const struct image *image, int length)
{
    struct image result = image_new(image->height, length);
    const double step = (double)image->width / length, radius = fmax(step, 1);
    for (int y = 0; y < image->height; y++) {
        for (int i = 0; i < length; i++) {
            const double centre = (i + 0.5) * step - 0.5;
            const int last = (int)fmin(floor(centre + radius), image->width - 1);
            double sums[IMAGE_CHANNELS] = {0}, total = 0;
            for (int x = (int)fmax(ceil(centre - radius), 0); x <= last; x++) {
                const double weight = radius - fabs(x - centre);
                total += weight;
                for (int c = 0; c < IMAGE_CHANNELS; c++)
                    sums[c] += weight * image_pixel(image, x, y)[c];
            }
            for (int c = 0; c < IMAGE_CHANNELS; c++)
                image_pixel(&result, y, i)[c] = (uint8_t)lround(sums[c] / total);
        }
    }
    return result;
}

struct image image_resize(const struct image *image, int width, int height)
{
    CLEANUP(image_free) struct image half_done = resize_and_transpose(image, width);
    return resize_and_transpose(&half_done, height);
}

bool image_write_png(const struct image *image, const char *path)
{
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = (uint32_t)image->width,
                     .height = (uint32_t)image->height,
                     .format = PNG_FORMAT_RGB,
                     .flags = PNG_IMAGE_FLAG_FAST};
    FILE *stream = fopen(path, "wbe");
    const bool encoded =
        stream && png_image_write_to_stdio(&png, stream, 0, image->pixels, 0, NULL);
    return file_finish(stream, path) &&
           (encoded || fail(ARMCLD_ERROR_FILE, "cannot encode %s (%s)", path, png.message));
}

struct colour palette_colour(size_t index)
{
    struct colour colour = {0};
    for (int bit = 7; bit >= 0; bit--)
        for (int c = 0; c < IMAGE_CHANNELS; c++, index >>= 1)
            colour.rgb[c] |= (uint8_t)((index & 1) << bit);
    return colour;
}

static void fill(struct image *image, int left, int top, int right, int bottom,
                 struct colour colour)
{
    for (int y = top < 0 ? 0 : top; y < bottom && y < image->height; y++)
        for (int x = left < 0 ? 0 : left; x < right && x < image->width; x++)
            memcpy(image_pixel(image, x, y), colour.rgb, IMAGE_CHANNELS);
}

static void draw_caption(struct image *image, int left, int top, int scale, const char *caption,
                         struct colour background)
{
    enum { MAX_LETTERS = 48, QUADS_A_LETTER = 16, LINE_HEIGHT = 11 };
    char ascii[MAX_LETTERS + 1];
    snprintf(ascii, sizeof ascii, "%s", caption);
    for (char *c = ascii; *c; c++)
        if (*c < ' ' || *c > '~')
            *c = '?';
    struct {
        float x, y, z;
        uint8_t rgba[4];
    } quads[MAX_LETTERS * QUADS_A_LETTER][4];
    const int count = stb_easy_font_print(2, 2, ascii, NULL, quads, sizeof quads);
    fill(image, left, top, left + (stb_easy_font_width(ascii) + 3) * scale,
         top + LINE_HEIGHT * scale, background);
    for (int i = 0; i < count; i++)
        fill(image, left + (int)quads[i][0].x * scale, top + (int)quads[i][0].y * scale,
             left + (int)quads[i][2].x * scale, top + (int)quads[i][2].y * scale,
             (struct colour){0});
}

static int to_pixel(double fraction, int length)
{
    return (int)lround(fmin(fmax(fraction, 0), 1) * length);
}

void image_draw_box(struct image *image, struct box box, size_t colour_index, const char *caption)
{
    // Light, so that black text can be read on them.
    static const struct colour colours[] = {{{80, 255, 80}},   {{255, 230, 40}}, {{60, 230, 255}},
                                            {{255, 130, 255}}, {{255, 160, 60}}, {{255, 255, 255}}};
    const struct colour colour = colours[colour_index % COUNT_OF(colours)];
    const int scale = 1 + (image->width + image->height) / 1000, line = 2 * scale;
    const int left = to_pixel(box.left, image->width), right = to_pixel(box.right, image->width);
    const int top = to_pixel(box.top, image->height), bottom = to_pixel(box.bottom, image->height);
    fill(image, left, top, right, top + line, colour);
    fill(image, left, bottom - line, right, bottom, colour);
    fill(image, left, top, left + line, bottom, colour);
    fill(image, right - line, top, right, bottom, colour);
    draw_caption(image, left, top, scale, caption, colour);
}
