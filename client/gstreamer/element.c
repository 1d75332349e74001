// The element armclddetect, and the plug-in that holds it.
#include <gst/allocators/allocators.h>
#include <gst/base/gstbasetransform.h>

#include "client/gstreamer/annotate.h"
#include "client/gstreamer/detector.h"
#include "client/gstreamer/freshness.h"

// A stream that is not live waits this long for a daemon to come back.
enum { PATIENCE_S = 60, RETRY_US = 100000 };

G_DECLARE_FINAL_TYPE(ArmcldDetect, armcld_detect, ARMCLD, DETECT, GstBaseTransform)

// NOLINTNEXTLINE(*-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): GObject chooses the name
struct _ArmcldDetect {
    GstBaseTransform parent;
    struct settings settings; // under the object's lock

    // For the streaming thread, from start to stop.
    struct detector *detector;
    char **labels;
    bool draws;
    GstClockTimeDiff max_lateness;
    GstVideoInfo info;
    bool knows_liveness, is_live, is_cut_off;
    struct freshness freshness;
};

// NOLINTNEXTLINE(performance-no-int-to-ptr)
G_DEFINE_TYPE(ArmcldDetect, armcld_detect, GST_TYPE_BASE_TRANSFORM)

// ---------------------------------------------------------------- properties

#define AT(member) offsetof(struct settings, member)

enum property_type { TEXT, REAL, COUNT, FLAG, PRIORITY };

static const struct property {
    const char *name;
    enum property_type type;
    size_t offset;
    const char *help;
    double initial, least, most;
} properties[] = {
    {"model", TEXT, AT(model), "The detector: a .tflite or ONNX file, or @NAME", 0, 0, 0},
    {"detector", TEXT, AT(detector), "Its kind, such as yolov8, if it is not recognised", 0, 0, 0},
    {"labels", TEXT, AT(labels), "A file of its labels, one a line, in place of its own", 0, 0, 0},
    {"threshold", REAL, AT(threshold), "The least score of an object", 0.5, 0, 1},
    {"classifier", TEXT, AT(classifier), "A model that classifies the best objects", 0, 0, 0},
    {"classify", TEXT, AT(classify), "Their labels or classes, with commas between", 0, 0, 0},
    {"max-classified", COUNT, AT(max_classified), "How many are classified", 4, 1, 256},
    {"classifier-mean", REAL, AT(classifier_mean), "It takes (pixel - mean) / std", 0, -1e6, 1e6},
    {"classifier-std", REAL, AT(classifier_std), "If 0, the model decides", 0, 0, 1e6},
    {"draw", FLAG, AT(draw), "Draw the objects into the frames", 0, 0, 0},
    {"max-lateness", COUNT, AT(max_lateness_ms),
     "A live frame that has waited more milliseconds than this is dropped", 100, 0, G_MAXINT},
    {"priority", PRIORITY, AT(priority), "Among the daemon's clients", 0, 0, 0},
    {"socket", TEXT, AT(socket), "The daemon's, instead of $ARMCLD_SOCKET or the usual", 0, 0, 0},
};

static GParamSpec *describe_property(const struct property *property)
{
    static const GEnumValue priorities[] = {{ARMCLD_PRIORITY_NORMAL, "Normal", "normal"},
                                            {ARMCLD_PRIORITY_HIGH, "High", "high"},
                                            {ARMCLD_PRIORITY_LOW, "Low", "low"},
                                            {0, NULL, NULL}};
    const char *name = property->name, *help = property->help;
    const GParamFlags flags =
        G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY;
    switch (property->type) {
    case TEXT:
        return g_param_spec_string(name, name, help, NULL, flags);
    case REAL:
        return g_param_spec_double(name, name, help, property->least, property->most,
                                   property->initial, flags);
    case COUNT:
        return g_param_spec_uint(name, name, help, (guint)property->least, (guint)property->most,
                                 (guint)property->initial, flags);
    case FLAG:
        return g_param_spec_boolean(name, name, help, FALSE, flags);
    default:
        return g_param_spec_enum(name, name, help,
                                 g_enum_register_static("ArmcldPriority", priorities),
                                 ARMCLD_PRIORITY_NORMAL, flags);
    }
}

static void *member_of(GObject *object, const struct property *property)
{
    return (char *)&ARMCLD_DETECT(object)->settings + property->offset;
}

static void set_property(GObject *object, guint id, const GValue *value,
                         G_GNUC_UNUSED GParamSpec *spec)
{
    const struct property *property = &properties[id - 1];
    void *member = member_of(object, property);
    GST_OBJECT_LOCK(object);
    if (property->type == TEXT) {
        g_free(*(char **)member);
        *(char **)member = g_value_dup_string(value);
    } else if (property->type == REAL) {
        *(double *)member = g_value_get_double(value);
    } else if (property->type == COUNT) {
        *(unsigned *)member = g_value_get_uint(value);
    } else {
        *(int *)member =
            property->type == FLAG ? g_value_get_boolean(value) : g_value_get_enum(value);
    }
    GST_OBJECT_UNLOCK(object);
}

static void get_property(GObject *object, guint id, GValue *value, G_GNUC_UNUSED GParamSpec *spec)
{
    const struct property *property = &properties[id - 1];
    const void *member = member_of(object, property);
    GST_OBJECT_LOCK(object);
    if (property->type == TEXT)
        g_value_set_string(value, *(char *const *)member);
    else if (property->type == REAL)
        g_value_set_double(value, *(const double *)member);
    else if (property->type == COUNT)
        g_value_set_uint(value, *(const unsigned *)member);
    else if (property->type == FLAG)
        g_value_set_boolean(value, *(const int *)member);
    else
        g_value_set_enum(value, *(const int *)member);
    GST_OBJECT_UNLOCK(object);
}

static void finalize(GObject *object)
{
    for (size_t i = 0; i < G_N_ELEMENTS(properties); i++)
        if (properties[i].type == TEXT)
            g_free(*(char **)member_of(object, &properties[i]));
    G_OBJECT_CLASS(armcld_detect_parent_class)->finalize(object);
}

// ---------------------------------------------------------------- starting and stopping

// Returns why it failed, for the caller to free, or NULL.
static char *read_labels(const char *path, char ***labels)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    g_autoptr(GError) error = NULL;
    g_autofree char *text = NULL;
    gsize size;
    if (!g_file_get_contents(path, &text, &size, &error))
        return g_strdup(error->message);
    if (strlen(text) != size)
        return g_strdup_printf("%s holds a NUL byte; save the labels as UTF-8", path);
    *labels =
        g_strsplit(g_str_has_prefix(text, byte_order_mark) ? text + strlen(byte_order_mark) : text,
                   strchr(text, '\n') ? "\n" : "\r", -1);
    for (char **label = *labels; *label; label++)
        g_strstrip(*label);
    return NULL;
}

static gboolean stop(GstBaseTransform *transform)
{
    ArmcldDetect *self = ARMCLD_DETECT(transform);
    g_clear_pointer(&self->detector, detector_free);
    g_clear_pointer(&self->labels, g_strfreev);
    return TRUE;
}

static gboolean start(GstBaseTransform *transform)
{
    ArmcldDetect *self = ARMCLD_DETECT(transform);
    const struct settings *settings = &self->settings;
    g_autofree char *fault = NULL;
    GST_OBJECT_LOCK(self);
    self->draws = settings->draw;
    self->max_lateness = (GstClockTimeDiff)settings->max_lateness_ms * GST_MSECOND;
    self->is_cut_off = false;
    if (!settings->model)
        fault = g_strdup("the property model is not set");
    else if (settings->labels)
        fault = read_labels(settings->labels, &self->labels);
    if (!fault && detector_open(settings, GST_OBJECT_NAME(self), &self->detector))
        fault = g_strdup(armcld_last_error());
    GST_OBJECT_UNLOCK(self);
    if (fault) {
        stop(transform);
        GST_ELEMENT_ERROR(self, RESOURCE, OPEN_READ, ("%s", fault), (NULL));
    }
    return !fault;
}

static gboolean set_caps(GstBaseTransform *transform, GstCaps *caps, G_GNUC_UNUSED GstCaps *same)
{
    ArmcldDetect *self = ARMCLD_DETECT(transform);
    self->knows_liveness = false;
    self->freshness = (struct freshness){0};
    return gst_video_info_from_caps(&self->info, caps);
}

// Any strides will do here, so the elements downstream decide.
static gboolean propose_allocation(GstBaseTransform *transform, G_GNUC_UNUSED GstQuery *decided,
                                   GstQuery *query)
{
    return gst_pad_peer_query(GST_BASE_TRANSFORM_SRC_PAD(transform), query);
}

static gboolean query(GstBaseTransform *transform, GstPadDirection direction, GstQuery *question)
{
    if (!GST_BASE_TRANSFORM_CLASS(armcld_detect_parent_class)
             ->query(transform, direction, question))
        return FALSE;
    if (direction == GST_PAD_SRC && GST_QUERY_TYPE(question) == GST_QUERY_LATENCY) {
        const GstClockTime own = (GstClockTime)ARMCLD_DETECT(transform)->max_lateness;
        gboolean is_live;
        GstClockTime least, most;
        gst_query_parse_latency(question, &is_live, &least, &most);
        gst_query_set_latency(question, is_live, least + own,
                              GST_CLOCK_TIME_IS_VALID(most) ? most + own : most);
    }
    return TRUE;
}

// ---------------------------------------------------------------- frames

static void learn_liveness(ArmcldDetect *self)
{
    GstQuery *latency = gst_query_new_latency();
    gboolean is_live = FALSE;
    if (gst_pad_peer_query(GST_BASE_TRANSFORM_SINK_PAD(self), latency))
        gst_query_parse_latency(latency, &is_live, NULL, NULL);
    gst_query_unref(latency);
    self->is_live = is_live;
    self->knows_liveness = true;
}

static bool is_stale(ArmcldDetect *self, const GstBuffer *buffer)
{
    const GstSegment *segment = &self->parent.segment;
    if (!self->is_live || segment->format != GST_FORMAT_TIME)
        return false;
    const GstClockTime now = gst_element_get_current_running_time(GST_ELEMENT(self));
    const GstClockTime captured =
        gst_segment_to_running_time(segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
    return GST_CLOCK_TIME_IS_VALID(now) && GST_CLOCK_TIME_IS_VALID(captured) &&
           frame_is_stale(&self->freshness, captured, now, self->max_lateness);
}

static bool may_pass(armcld_error error)
{
    return error == ARMCLD_ERROR_CONNECTION || error == ARMCLD_ERROR_SHUTTING_DOWN ||
           error == ARMCLD_ERROR_DEVICE_LOST || error == ARMCLD_ERROR_NO_DEVICE ||
           error == ARMCLD_ERROR_TIMEOUT;
}

// While the daemon is away, a live stream goes on without objects, and any other waits.
static armcld_error detect(ArmcldDetect *self, GstBuffer *buffer, const armcld_run **run)
{
    GstPad *pad = GST_BASE_TRANSFORM_SINK_PAD(self);
    const gint64 give_up = g_get_monotonic_time() + (gint64)PATIENCE_S * G_USEC_PER_SEC;
    for (;; g_usleep(RETRY_US)) {
        const armcld_error error = detector_run(self->detector, &self->info, buffer, pad, run);
        if (may_pass(error) && !self->is_cut_off)
            GST_ELEMENT_WARNING(self, RESOURCE, BUSY, ("%s", armcld_last_error()), (NULL));
        self->is_cut_off = may_pass(error);
        if (!self->is_cut_off || self->is_live || g_get_monotonic_time() > give_up)
            return error;
        if (GST_PAD_IS_FLUSHING(pad))
            return ARMCLD_ERROR_CANCELLED;
    }
}

static GstFlowReturn transform_ip(GstBaseTransform *transform, GstBuffer *buffer)
{
    ArmcldDetect *self = ARMCLD_DETECT(transform);
    if (!self->knows_liveness)
        learn_liveness(self);
    if (is_stale(self, buffer))
        return GST_BASE_TRANSFORM_FLOW_DROPPED;
    const armcld_run *run = NULL;
    const armcld_error error = detect(self, buffer, &run);
    if (error == ARMCLD_ERROR_CANCELLED)
        return GST_FLOW_FLUSHING;
    if (may_pass(error) && self->is_live)
        return GST_FLOW_OK;
    if (error) {
        GST_ELEMENT_ERROR(self, STREAM, FAILED, ("%s", armcld_last_error()), (NULL));
        return GST_FLOW_ERROR;
    }
    GstStructure *objects = annotate_buffer(buffer, run, self->labels);
    const bool is_drawn = !self->draws || draw_objects(buffer, &self->info, objects);
    gst_element_post_message(GST_ELEMENT(self), gst_message_new_element(GST_OBJECT(self), objects));
    if (!is_drawn)
        GST_ELEMENT_ERROR(self, STREAM, FAILED, ("draw is set, but the frames cannot be written"),
                          (NULL));
    return is_drawn ? GST_FLOW_OK : GST_FLOW_ERROR;
}

// ---------------------------------------------------------------- the class

static void armcld_detect_class_init(ArmcldDetectClass *type)
{
    GObjectClass *object = G_OBJECT_CLASS(type);
    object->set_property = set_property;
    object->get_property = get_property;
    object->finalize = finalize;
    for (guint i = 0; i < G_N_ELEMENTS(properties); i++)
        g_object_class_install_property(object, i + 1, describe_property(&properties[i]));

    GstElementClass *element = GST_ELEMENT_CLASS(type);
    GstCaps *caps = gst_caps_from_string(
        GST_VIDEO_CAPS_MAKE(DETECTOR_FORMATS) ";" GST_VIDEO_CAPS_MAKE_WITH_FEATURES(
            GST_CAPS_FEATURE_MEMORY_DMABUF, DETECTOR_FORMATS));
    gst_element_class_add_pad_template(
        element, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
    gst_element_class_add_pad_template(
        element, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
    gst_caps_unref(caps);
    gst_element_class_set_static_metadata(
        element, "armcld object detector", "Filter/Analyzer/Video",
        "Finds and labels objects through the armcld daemon", "The armcld authors");

    GstBaseTransformClass *transform = GST_BASE_TRANSFORM_CLASS(type);
    transform->start = start;
    transform->stop = stop;
    transform->set_caps = set_caps;
    transform->propose_allocation = propose_allocation;
    transform->query = query;
    transform->transform_ip = transform_ip;
}

static void armcld_detect_init(ArmcldDetect *self)
{
    gst_base_transform_set_in_place(GST_BASE_TRANSFORM(self), TRUE);
}

static gboolean register_element(GstPlugin *plugin)
{
    return gst_element_register(plugin, "armclddetect", GST_RANK_NONE, armcld_detect_get_type());
}

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, armcld,
                  "Inference through the armcld daemon", register_element, PACKAGE_VERSION,
                  "MIT/X11", PACKAGE_NAME, "Unknown package origin")
