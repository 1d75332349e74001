#include "client/cli/stored_photo.h"

#include <jpeglib.h>
#include <setjmp.h>

// After jpeglib.h, whose settings decide which messages there are.
#include <jerror.h>

// Each scan costs a pass over the whole picture, however few bytes it has.
enum { MAX_SCANS = 100 };

struct decoder {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf failed;
};

static _Noreturn void on_error(j_common_ptr common)
{
    char reason[JMSG_LENGTH_MAX];
    common->err->format_message(common, reason);
    problem_set(common->err->msg_code == JERR_IMAGE_TOO_BIG ? ARMCLD_ERROR_LIMIT
                                                            : ARMCLD_ERROR_FILE,
                "the image cannot be decoded (%s)", reason);
    longjmp(((struct decoder *)common)->failed, 1);
}

// After most warnings libjpeg would make up the pixels that it lacks.
static void on_message(j_common_ptr common, int level)
{
    const struct jpeg_decompress_struct *jpeg = &((struct decoder *)common)->jpeg;
    const int code = common->err->msg_code;
    // In a single Huffman scan, missing data gets a warning of its own.
    const bool only_end_marker_lost = code == JWRN_JPEG_EOF && jpeg->output_scan_number &&
                                      !jpeg->arith_code && !jpeg->progressive_mode &&
                                      jpeg->comps_in_scan == jpeg->num_components;
    const bool harmless = only_end_marker_lost || code == JWRN_EXTRANEOUS_DATA ||
                          code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
                          code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !harmless)
        on_error(common);
}

static void on_progress(j_common_ptr common)
{
    struct decoder *decoder = (struct decoder *)common;
    if (decoder->jpeg.input_scan_number <= MAX_SCANS)
        return;
    problem_set(ARMCLD_ERROR_LIMIT, "it has more scans than the limit of %d", MAX_SCANS);
    longjmp(decoder->failed, 1);
}

// Inks are stored inverted, as Adobe writes them.
static void convert_inks(uint8_t *row, int width)
{
    for (int x = 0; x < width; x++, row += 4) {
        for (int c = 0; c < IMAGE_CHANNELS; c++)
            row[c] = (uint8_t)((row[c] * row[3] + 127) / 255);
        row[3] = 255;
    }
}

static bool decode(struct decoder *decoder, const struct file *file, struct stored_photo *photo)
{
    struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
    if (setjmp(decoder->failed))
        return false;
    jpeg_create_decompress(jpeg);
    jpeg->progress = &decoder->progress;
    jpeg_mem_src(jpeg, (const uint8_t *)file->bytes, file->size);
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(jpeg, TRUE);
    if (!stored_photo_allocate(photo, jpeg->image_width, jpeg->image_height))
        return false;
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next)
        stored_photo_read_exif(photo, marker->data, marker->data_length);

    jpeg->out_color_space = jpeg->num_components == 4 ? JCS_CMYK : JCS_EXT_RGBA;
    jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < jpeg->output_height) {
        uint8_t *row = stored_photo_row(photo, jpeg->output_scanline);
        jpeg_read_scanlines(jpeg, &row, 1);
        if (jpeg->out_color_space == JCS_CMYK)
            convert_inks(row, photo->width);
    }
    return true;
}

bool decode_jpeg(const struct file *file, struct stored_photo *photo)
{
    struct decoder decoder = {.progress.progress_monitor = on_progress};
    decoder.jpeg.err = jpeg_std_error(&decoder.errors);
    decoder.errors.error_exit = on_error;
    decoder.errors.emit_message = on_message;
    const bool decoded = decode(&decoder, file, photo);
    jpeg_destroy_decompress(&decoder.jpeg);
    return decoded;
}
