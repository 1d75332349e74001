#include "client/cli/stored_photo.h"

#include <ctype.h>
#include <png.h>
#include <string.h>
#include <strings.h>

// Each may inflate to 8 MB. Those past this count are skipped.
enum { MAX_TEXTS = 64 };
// Above what a row or an inflated text needs.
enum { MAX_INFLATED_BYTES = 16 << 20 };

static _Noreturn void on_error(png_structp png, const char *reason)
{
    FILE *stream = png_get_io_ptr(png);
    problem_set(ARMCLD_ERROR_FILE, "the image cannot be decoded (%s)",
                stream && feof(stream) ? "the file is cut short" : reason);
    png_longjmp(png, 1);
}

// libpng warns only of what leaves the pixels whole.
static void on_warning(png_structp png, const char *reason)
{
    (void)png;
    (void)reason;
}

// libpng would clear a buffer of any size that a chunk claims, before it finds the file too short.
static png_voidp allocate_block(png_structp png, png_alloc_size_t size)
{
    const struct file *file = png_get_mem_ptr(png);
    return size <= file->size + MAX_INFLATED_BYTES ? malloc(size) : NULL;
}

static int on_other_chunk(png_structp png, png_unknown_chunkp chunk)
{
    if (memcmp(chunk->name, "eXIf", 4) == 0)
        stored_photo_read_exif(png_get_user_chunk_ptr(png), chunk->data, chunk->size);
    // A chunk with a capital first is needed to read the pixels, so libpng must refuse it.
    return islower(chunk->name[0]) != 0;
}

// ImageMagick keeps EXIF as text: a line each for the kind and the size, then hexadecimal bytes.
static void read_exif_text(const char *text, struct stored_photo *photo)
{
    for (int line = 0; line < 2; line++) {
        text += strspn(text, "\n");
        text += strcspn(text, "\n");
    }
    AUTO_FREE uint8_t *bytes = allocate(strlen(text) / 2, 1);
    size_t size = 0;
    while (text += strspn(text, "\n "), isxdigit((uint8_t)text[0]) && isxdigit((uint8_t)text[1])) {
        bytes[size++] = (uint8_t)strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
        text += 2;
    }
    stored_photo_read_exif(photo, bytes, size);
}

static void read_texts(png_structp png, png_infop info, struct stored_photo *photo)
{
    png_textp texts = NULL;
    const int count = png_get_text(png, info, &texts, NULL);
    for (int i = 0; i < count; i++)
        if (strcasecmp(texts[i].key, "Raw profile type exif") == 0 ||
            strcasecmp(texts[i].key, "Raw profile type APP1") == 0)
            read_exif_text(texts[i].text, photo);
}

static void read_rows(png_structp png, png_infop info, struct stored_photo *photo)
{
    png_set_expand(png);
    png_set_strip_16(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, 0xff, PNG_FILLER_AFTER);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < (size_t)photo->height; y++)
            png_read_row(png, stored_photo_row(photo, y), NULL);
}

static bool decode(png_structp png, png_infop info, FILE *stream, struct stored_photo *photo)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_init_io(png, stream);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    // Colour profiles are skipped. EXIF may come before or after the pixels.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT,
                                (png_const_bytep) "tEXt\0zTXt\0iTXt", 3);
    png_set_chunk_cache_max(png, MAX_TEXTS);
    png_set_read_user_chunk_fn(png, photo, on_other_chunk);
    png_read_info(png, info);
    if (!stored_photo_allocate(photo, png_get_image_width(png, info),
                               png_get_image_height(png, info)))
        return false;
    read_rows(png, info, photo);
    png_read_end(png, info);
    read_texts(png, info, photo);
    return true;
}

bool decode_png(const struct file *file, struct stored_photo *photo)
{
    FILE *stream = fmemopen(file->bytes, file->size, "rb");
    png_structp png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, NULL, on_error, on_warning,
                                               (png_voidp)file, allocate_block, NULL);
    png_infop info = png_create_info_struct(png);
    const bool decoded = stream && info ? decode(png, info, stream, photo)
                                        : fail(ARMCLD_ERROR_OUT_OF_MEMORY, "out of memory");
    png_destroy_read_struct(&png, &info, NULL);
    if (stream)
        fclose(stream);
    return decoded;
}
