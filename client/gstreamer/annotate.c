#include "client/gstreamer/annotate.h"

#include <math.h>
#include <stb_easy_font.h>

enum { MAX_LETTERS = 48, QUADS_A_LETTER = 16, LINE_HEIGHT = 11 };

static char *label_text(const char *label, int number)
{
    return label && *label ? g_utf8_make_valid(label, -1) : g_strdup_printf("class %d", number);
}

static GstStructure *attach_object(GstBuffer *buffer, const armcld_object *object,
                                   const char *given_label)
{
    const int x = (int)floorf(object->left), y = (int)floorf(object->top);
    const int width = (int)ceilf(object->right) - x, height = (int)ceilf(object->bottom) - y;
    g_autofree char *label = label_text(given_label, object->class_id);
    GstStructure *fields = gst_structure_new(
        "detection", "label", G_TYPE_STRING, label, "class-id", G_TYPE_INT, object->class_id,
        "score", G_TYPE_DOUBLE, (double)object->score, "x", G_TYPE_INT, x, "y", G_TYPE_INT, y,
        "width", G_TYPE_INT, width, "height", G_TYPE_INT, height, NULL);
    if (object->kind >= 0) {
        g_autofree char *kind_label = label_text(object->kind_label, object->kind);
        gst_structure_set(fields, "kind", G_TYPE_INT, object->kind, "kind-label", G_TYPE_STRING,
                          kind_label, "kind-score", G_TYPE_DOUBLE, (double)object->kind_score,
                          NULL);
    }
    gst_video_region_of_interest_meta_add_param(
        gst_buffer_add_video_region_of_interest_meta(buffer, label, (guint)x, (guint)y,
                                                     (guint)width, (guint)height),
        gst_structure_copy(fields));
    return fields;
}

GstStructure *annotate_buffer(GstBuffer *buffer, const armcld_run *run, char *const *labels)
{
    const guint label_count = labels ? g_strv_length((char **)labels) : 0;
    GValue list = G_VALUE_INIT;
    g_value_init(&list, GST_TYPE_ARRAY);
    armcld_object object;
    for (size_t i = 0; armcld_run_object(run, i, &object, sizeof object); i++) {
        const char *label = !labels                                ? object.label
                            : (guint)object.class_id < label_count ? labels[object.class_id]
                                                                   : NULL;
        GValue item = G_VALUE_INIT;
        g_value_init(&item, GST_TYPE_STRUCTURE);
        g_value_take_boxed(&item, attach_object(buffer, &object, label));
        gst_value_array_append_and_take_value(&list, &item);
    }
    GstStructure *message = gst_structure_new("armcld-objects", "timestamp", G_TYPE_UINT64,
                                              GST_BUFFER_PTS(buffer), NULL);
    gst_structure_take_value(message, "objects", &list);
    return message;
}

// Pixels of the overlay's format, which is ARGB in a word.
struct canvas {
    guint32 *pixels;
    int width, height;
};

static void fill(struct canvas canvas, int left, int top, int right, int bottom, guint32 colour)
{
    for (int y = MAX(top, 0); y < MIN(bottom, canvas.height); y++)
        for (int x = MAX(left, 0); x < MIN(right, canvas.width); x++)
            canvas.pixels[(size_t)y * (size_t)canvas.width + (size_t)x] = colour;
}

static void draw_caption(struct canvas canvas, const GstStructure *object, int scale,
                         guint32 background)
{
    const char *label = gst_structure_get_string(object, "label");
    const char *kind = gst_structure_get_string(object, "kind-label");
    char text[MAX_LETTERS + 1];
    g_snprintf(text, sizeof text, "%s%s%s", label, kind ? ": " : "", kind ?: "");
    for (char *c = text; *c; c++)
        *c = (char)(g_ascii_isprint(*c) ? *c : '?');
    struct {
        float x, y, z;
        guint8 rgba[4];
    } quads[MAX_LETTERS * QUADS_A_LETTER][4];
    const int count = stb_easy_font_print(2, 2, text, NULL, quads, sizeof quads);
    fill(canvas, 0, 0, (stb_easy_font_width(text) + 3) * scale, LINE_HEIGHT * scale, background);
    for (int i = 0; i < count; i++)
        fill(canvas, (int)quads[i][0].x * scale, (int)quads[i][0].y * scale,
             (int)quads[i][2].x * scale, (int)quads[i][2].y * scale, 0xff000000);
}

static GstVideoOverlayRectangle *overlay_for(const GstStructure *object, int scale)
{
    // Light, so that black text can be read on them.
    static const guint32 colours[] = {0xff50ff50, 0xffffe628, 0xff3ce6ff,
                                      0xffff82ff, 0xffffa03c, 0xffffffff};
    int x = 0, y = 0, width = 1, height = 1, class_id = 0;
    gst_structure_get(object, "x", G_TYPE_INT, &x, "y", G_TYPE_INT, &y, "width", G_TYPE_INT, &width,
                      "height", G_TYPE_INT, &height, "class-id", G_TYPE_INT, &class_id, NULL);
    const size_t count = (size_t)width * (size_t)height;
    const struct canvas canvas = {g_new0(guint32, count), width, height};
    const guint32 colour = colours[(guint)class_id % G_N_ELEMENTS(colours)];
    const int line = 2 * scale;
    fill(canvas, 0, 0, width, line, colour);
    fill(canvas, 0, height - line, width, height, colour);
    fill(canvas, 0, 0, line, height, colour);
    fill(canvas, width - line, 0, width, height, colour);
    draw_caption(canvas, object, scale, colour);

    GstBuffer *pixels = gst_buffer_new_wrapped(canvas.pixels, count * sizeof(guint32));
    gst_buffer_add_video_meta(pixels, GST_VIDEO_FRAME_FLAG_NONE,
                              GST_VIDEO_OVERLAY_COMPOSITION_FORMAT_RGB, (guint)width,
                              (guint)height);
    GstVideoOverlayRectangle *overlay = gst_video_overlay_rectangle_new_raw(
        pixels, x, y, (guint)width, (guint)height, GST_VIDEO_OVERLAY_FORMAT_FLAG_NONE);
    gst_buffer_unref(pixels);
    return overlay;
}

bool draw_objects(GstBuffer *buffer, const GstVideoInfo *info, const GstStructure *message)
{
    const GValue *objects = gst_structure_get_value(message, "objects");
    guint left = gst_value_array_get_size(objects);
    GstVideoFrame frame;
    if (!left || !gst_video_frame_map(&frame, (GstVideoInfo *)info, buffer, GST_MAP_READWRITE))
        return !left;
    // The best go last, and so on top.
    while (left--) {
        GstVideoOverlayRectangle *overlay =
            overlay_for(gst_value_get_structure(gst_value_array_get_value(objects, left)),
                        1 + (info->width + info->height) / 1000);
        GstVideoOverlayComposition *composition = gst_video_overlay_composition_new(overlay);
        gst_video_overlay_composition_blend(composition, &frame);
        gst_video_overlay_composition_unref(composition);
        gst_video_overlay_rectangle_unref(overlay);
    }
    gst_video_frame_unmap(&frame);
    return true;
}
