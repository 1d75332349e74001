#include "client/cli/stored_photo.h"

#include <libexif/exif-data.h>
#include <string.h>

// The fuzzer sets a lower one: a few bytes can hold a flat picture that takes gigabytes.
#ifndef MAX_PIXELS
#define MAX_PIXELS (1 << 28)
#endif
enum { MAX_SIDE = 65535 };

void stored_photo_free(struct stored_photo *photo)
{
    free(photo->rgba);
}

bool stored_photo_allocate(struct stored_photo *photo, uint32_t width, uint32_t height)
{
    if ((uint64_t)width * height > MAX_PIXELS || width > MAX_SIDE || height > MAX_SIDE)
        return fail(ARMCLD_ERROR_LIMIT, "it is %ux%u; the limits are %d pixels, and %d a side",
                    width, height, MAX_PIXELS, MAX_SIDE);
    photo->width = (int)width;
    photo->height = (int)height;
    photo->rgba = allocate((size_t)width * height, 4);
    return true;
}

uint8_t *stored_photo_row(const struct stored_photo *photo, size_t y)
{
    return photo->rgba + y * (size_t)photo->width * 4;
}

void stored_photo_read_exif(struct stored_photo *photo, const uint8_t *bytes, size_t size)
{
    if (photo->orientation)
        return;
    // libexif needs this prefix, which a JPEG has and a PNG usually lacks.
    static const char prefix[6] = "Exif\0";
    const size_t had = size >= sizeof prefix && memcmp(bytes, prefix, 5) == 0 ? sizeof prefix : 0;
    const size_t whole = sizeof prefix + size - had;
    AUTO_FREE uint8_t *data = memcpy(allocate(whole, 1), prefix, sizeof prefix);
    if (size > had)
        memcpy(data + sizeof prefix, bytes + had, size - had);
    ExifData *exif = exif_data_new_from_data(data, (unsigned)whole);
    if (!exif)
        return;
    const ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    const int value = entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2
                          ? exif_get_short(entry->data, exif_data_get_byte_order(exif))
                          : 0;
    exif_data_unref(exif);
    photo->orientation = value <= 8 ? value : 0;
}
