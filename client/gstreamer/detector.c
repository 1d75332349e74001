#include "client/gstreamer/detector.h"

#include <gst/allocators/allocators.h>

enum { CONNECT_TIMEOUT_MS = 30000, POLL_MS = 50, KEPT_DMA_BUFS = 32, MAX_NAME_BYTES = 64 };

// All that a pipeline is prepared for. It has no padding, so that it can be compared whole.
struct layout {
    double offsets[GST_VIDEO_MAX_PLANES], strides[GST_VIDEO_MAX_PLANES];
    double bytes;
    int format, width, height, planes, is_709, full_range;
};

struct detector {
    armcld_client *client;
    armcld_graph *graph;
    struct layout layout;
    armcld_model *model;
    armcld_run *run;
    armcld_region *copy;
    // A memory's mark says which of these is its own. Its address and descriptor could be reused.
    struct {
        unsigned mark;
        armcld_region *region;
    } dma_bufs[KEPT_DMA_BUFS];
    size_t next_dma_buf;
};

static const char *format_name(GstVideoFormat format)
{
    switch (format) {
    case GST_VIDEO_FORMAT_YUY2:
        return "yuyv";
    case GST_VIDEO_FORMAT_RGBx:
        return "rgba";
    case GST_VIDEO_FORMAT_BGRx:
        return "bgra";
    case GST_VIDEO_FORMAT_xRGB:
        return "argb";
    case GST_VIDEO_FORMAT_xBGR:
        return "abgr";
    case GST_VIDEO_FORMAT_GRAY8:
        return "grey";
    default:
        return gst_video_format_to_string(format);
    }
}

static void choose_classes(armcld_graph *graph, const char *list)
{
    g_auto(GStrv) entries = g_strsplit(list, ",", -1);
    g_autofree double *numbers = g_new(double, g_strv_length(entries) + 1);
    size_t count = 0;
    for (char **entry = entries; *entry; entry++) {
        guint64 number;
        if (g_ascii_string_to_unsigned(g_strstrip(*entry), 10, 0, G_MAXINT32, &number, NULL))
            numbers[count++] = (double)number;
        else if (**entry)
            armcld_graph_classify_label(graph, *entry);
    }
    armcld_graph_set_numbers(graph, "classify", count, numbers);
}

static armcld_graph *read_models(const struct settings *settings)
{
    armcld_graph *graph = armcld_graph_from_file(ARMCLD_FORMAT_MODEL, settings->model);
    armcld_graph_find_objects(graph, settings->detector);
    armcld_graph_set_number(graph, "score_threshold", settings->threshold);
    if (!settings->classifier)
        return graph;
    armcld_graph *classifier = armcld_graph_from_file(ARMCLD_FORMAT_MODEL, settings->classifier);
    armcld_graph_set_classifier(graph, classifier);
    armcld_graph_free(classifier);
    armcld_graph_set_number(graph, "max_classified", settings->max_classified);
    choose_classes(graph, settings->classify ?: "");
    if (settings->classifier_std > 0) {
        armcld_graph_set_number(graph, "classifier_mean", settings->classifier_mean);
        armcld_graph_set_number(graph, "classifier_std", settings->classifier_std);
    }
    return graph;
}

armcld_error detector_open(const struct settings *settings, const char *name,
                           struct detector **result)
{
    struct detector *detector = g_new0(struct detector, 1);
    g_autofree char *short_name = g_strndup(name, MAX_NAME_BYTES);
    detector->graph = read_models(settings);
    const armcld_error error =
        armcld_graph_error(detector->graph)
            ?: armcld_connect_named(settings->socket, short_name, settings->priority,
                                    CONNECT_TIMEOUT_MS, &detector->client);
    if (error) {
        detector_free(detector);
        return error;
    }
    armcld_set_reconnect(detector->client, true);
    armcld_set_timeout(detector->client, CONNECT_TIMEOUT_MS);
    *result = detector;
    return ARMCLD_OK;
}

static void forget_layout(struct detector *detector)
{
    g_clear_pointer(&detector->run, armcld_run_free);
    g_clear_pointer(&detector->model, armcld_model_free);
    g_clear_pointer(&detector->copy, armcld_region_free);
    for (size_t i = 0; i < KEPT_DMA_BUFS; i++)
        g_clear_pointer(&detector->dma_bufs[i].region, armcld_region_free);
}

void detector_free(struct detector *detector)
{
    forget_layout(detector);
    armcld_disconnect(detector->client);
    armcld_graph_free(detector->graph);
    g_free(detector);
}

static struct layout layout_of(const GstVideoInfo *info, GstBuffer *buffer)
{
    const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
    struct layout layout = {
        .bytes = (double)gst_buffer_get_size(buffer),
        .format = (int)GST_VIDEO_INFO_FORMAT(info),
        .width = info->width,
        .height = info->height,
        .planes = (int)GST_VIDEO_INFO_N_PLANES(info),
        .is_709 = info->colorimetry.matrix == GST_VIDEO_COLOR_MATRIX_BT709,
        .full_range = info->colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255,
    };
    for (int i = 0; i < layout.planes; i++) {
        layout.offsets[i] = (double)(meta ? meta->offset[i] : info->offset[i]);
        layout.strides[i] = meta ? meta->stride[i] : info->stride[i];
    }
    return layout;
}

static armcld_error prepare(struct detector *detector, GstPad *pad)
{
    const struct layout *layout = &detector->layout;
    armcld_graph *graph = detector->graph;
    armcld_graph_set_frame(graph, format_name((GstVideoFormat)layout->format), layout->width,
                           layout->height);
    armcld_graph_set_numbers(graph, "offsets", (size_t)layout->planes, layout->offsets);
    armcld_graph_set_numbers(graph, "strides", (size_t)layout->planes, layout->strides);
    armcld_graph_set_number(graph, "frame_bytes", layout->bytes);
    armcld_graph_set_number(graph, "full_range", layout->full_range);
    armcld_graph_set_choice(graph, "matrix", layout->is_709 ? "bt709" : "bt601");
    armcld_error error = armcld_prepare_start(detector->client, graph, &detector->model);
    if (error)
        return error;
    while ((error = armcld_model_wait(detector->model, POLL_MS)) == ARMCLD_ERROR_TIMEOUT)
        if (GST_PAD_IS_FLUSHING(pad))
            return ARMCLD_ERROR_CANCELLED;
    return error ?: armcld_run_new(detector->model, &detector->run);
}

static unsigned mark_of(GstMemory *memory)
{
    static int last_mark;
    const GQuark key = g_quark_from_static_string("armcld-mark");
    const unsigned *known = gst_mini_object_get_qdata(GST_MINI_OBJECT(memory), key);
    if (known)
        return *known;
    unsigned *mark = g_new(unsigned, 1);
    const unsigned value = *mark = (unsigned)g_atomic_int_add(&last_mark, 1);
    gst_mini_object_set_qdata(GST_MINI_OBJECT(memory), key, mark, g_free);
    return value;
}

static armcld_error bind_dma_buf(struct detector *detector, GstMemory *memory)
{
    const unsigned mark = mark_of(memory);
    size_t slot = 0;
    while (slot < KEPT_DMA_BUFS &&
           !(detector->dma_bufs[slot].region && detector->dma_bufs[slot].mark == mark))
        slot++;
    if (slot == KEPT_DMA_BUFS) {
        slot = detector->next_dma_buf++ % KEPT_DMA_BUFS;
        g_clear_pointer(&detector->dma_bufs[slot].region, armcld_region_free);
        detector->dma_bufs[slot].mark = mark;
        const armcld_error error = armcld_region_from_fd(
            detector->client, gst_dmabuf_memory_get_fd(memory), &detector->dma_bufs[slot].region);
        if (error)
            return error;
    }
    return armcld_run_set_input_region(detector->run, 0, detector->dma_bufs[slot].region,
                                       memory->offset);
}

static armcld_error bind_frame(struct detector *detector, GstBuffer *buffer)
{
    const size_t size = gst_buffer_get_size(buffer);
    if (gst_buffer_n_memory(buffer) == 1 && gst_is_dmabuf_memory(gst_buffer_peek_memory(buffer, 0)))
        return bind_dma_buf(detector, gst_buffer_peek_memory(buffer, 0));
    const armcld_error error =
        detector->copy ? ARMCLD_OK : armcld_region_new(detector->client, size, &detector->copy);
    if (error)
        return error;
    gst_buffer_extract(buffer, 0, armcld_region_data(detector->copy), size);
    return armcld_run_set_input_region(detector->run, 0, detector->copy, 0);
}

static armcld_error start_run(struct detector *detector, const GstVideoInfo *info,
                              GstBuffer *buffer, GstPad *pad)
{
    const struct layout layout = layout_of(info, buffer);
    armcld_error error = ARMCLD_OK;
    // NOLINTNEXTLINE(*-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c): whole numbers
    if (!detector->run || memcmp(&layout, &detector->layout, sizeof(layout)) != 0) {
        forget_layout(detector);
        detector->layout = layout;
        error = prepare(detector, pad);
    }
    return error ?: bind_frame(detector, buffer) ?: armcld_run_start(detector->run);
}

armcld_error detector_run(struct detector *detector, const GstVideoInfo *info, GstBuffer *buffer,
                          GstPad *pad, const armcld_run **run)
{
    armcld_error error = start_run(detector, info, buffer, pad);
    // After a restart, a named model may be another.
    if (error == ARMCLD_ERROR_MODEL && detector->run) {
        forget_layout(detector);
        error = start_run(detector, info, buffer, pad);
    }
    if (error)
        return error;
    while ((error = armcld_run_wait(detector->run, POLL_MS)) == ARMCLD_ERROR_TIMEOUT) {
        if (GST_PAD_IS_FLUSHING(pad)) {
            forget_layout(detector);
            return ARMCLD_ERROR_CANCELLED;
        }
    }
    *run = detector->run;
    return error;
}
