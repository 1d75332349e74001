#include "client/cli/demo_graph.h"

#include <math.h>

// Anchors reach this many cells to each side of their centre, along each axis.
static const int reaches[] = {1, 2, 3, 4, 5, 6, 7, 9, 11, 14};
enum {
    REACHES = COUNT_OF(reaches),
    MAX_ANCHORS = REACHES * REACHES,
    RING = 2, // cells around an anchor that it is compared with
    CENTRE = 14 + RING,
    WINDOW = 2 * CENTRE + 1,
};

struct anchor {
    int reach_y, reach_x;
};

static armcld_tensor *add_activations(armcld_graph *graph, const char *name, float scale)
{
    return armcld_tensor_set_quantization(armcld_graph_tensor(graph, name, ARMCLD_QASYMM8), scale,
                                          0);
}

static armcld_tensor *add_weights(armcld_graph *graph, const char *name, size_t rank,
                                  const int64_t *dims, const uint8_t *values, size_t size,
                                  float scale, int zero_point)
{
    return armcld_tensor_set_quantization(
        armcld_graph_constant(graph, name, ARMCLD_QASYMM8, rank, dims, values, size), scale,
        zero_point);
}

// Three binomial filters of stride 2 leave one colour for each cell.
static armcld_tensor *add_blur(armcld_graph *graph, armcld_tensor *pixels)
{
    static const uint8_t taps[] = {1, 2, 1, 2, 4, 2, 1, 2, 1};
    uint8_t values[COUNT_OF(taps) * IMAGE_CHANNELS];
    for (size_t i = 0; i < sizeof values; i++)
        values[i] = taps[i / IMAGE_CHANNELS];
    armcld_tensor *weights = add_weights(graph, "blur", ARMCLD_SHAPE(1, 3, 3, IMAGE_CHANNELS),
                                         values, sizeof values, 1.0F / 16, 0);
    for (int i = 0; i < 3; i++) {
        armcld_tensor *blurred = add_activations(graph, "blurred", 1);
        armcld_node_set_stride(armcld_op_depthwise_conv2d(graph, pixels, weights, NULL, blurred), 2,
                               2);
        pixels = blurred;
    }
    return pixels;
}

// The median of the picture's border.
static int background_level(const struct image *picture, int channel)
{
    int histogram[256] = {0};
    for (int x = 0; x < picture->width; x++) {
        histogram[image_pixel(picture, x, 0)[channel]]++;
        histogram[image_pixel(picture, x, picture->height - 1)[channel]]++;
    }
    for (int y = 0; y < picture->height; y++) {
        histogram[image_pixel(picture, 0, y)[channel]]++;
        histogram[image_pixel(picture, picture->width - 1, y)[channel]]++;
    }
    int level = 0;
    for (int below = histogram[0]; below < picture->width + picture->height;
         below += histogram[level])
        level++;
    return level;
}

// How far each cell's colour is from the background: a depthwise filter takes the excess and the
// lack of each channel, and a matrix product sums the six.
static armcld_tensor *add_salience(armcld_graph *graph, armcld_tensor *colours,
                                   const struct image *picture, int rows, int columns)
{
    enum { PARTS = 2 * IMAGE_CHANNELS, NOISE = 50 };
    int32_t levels[PARTS];
    for (int i = 0; i < PARTS; i++)
        levels[i] = (i % 2 ? 1 : -1) * background_level(picture, i / 2);
    const uint8_t signs[PARTS] = {2, 0, 2, 0, 2, 0}, ones[PARTS] = {1, 1, 1, 1, 1, 1};
    armcld_tensor *parts = add_activations(graph, "contrast", 1);
    armcld_op_depthwise_conv2d(
        graph, colours,
        add_weights(graph, "signs", ARMCLD_SHAPE(1, 1, 1, PARTS), signs, PARTS, 1, 1),
        armcld_graph_constant(graph, "background", ARMCLD_S32, ARMCLD_SHAPE(PARTS), levels,
                              sizeof levels),
        parts);

    armcld_tensor *matrix = add_activations(graph, "contrast rows", 1);
    armcld_op_reshape(graph, parts, matrix, ARMCLD_SHAPE(-1, PARTS));
    const int32_t noise = -NOISE;
    armcld_tensor *sums = add_activations(graph, "salience rows", 1.0F / 255);
    armcld_op_gemm_lowp(
        graph, matrix,
        add_weights(graph, "sum", ARMCLD_SHAPE(PARTS, 1), ones, PARTS, 1.0F / 180, 0),
        armcld_graph_constant(graph, "noise", ARMCLD_S32, ARMCLD_SHAPE(1), &noise, sizeof noise),
        sums);
    armcld_tensor *salience = add_activations(graph, "salience", 1.0F / 255);
    armcld_op_reshape(graph, sums, salience, ARMCLD_SHAPE(1, rows, columns, 1));
    return salience;
}

// An anchor's score is the mean salience inside it less that of the ring around it.
static armcld_tensor *add_scores(armcld_graph *graph, armcld_tensor *salience,
                                 const struct anchor *anchors, int count)
{
    const size_t size = (size_t)count * WINDOW * WINDOW;
    AUTO_FREE int8_t *values = allocate(size, 1);
    float scales[MAX_ANCHORS];
    for (int a = 0; a < count; a++) {
        const int height = 2 * anchors[a].reach_y + 1, width = 2 * anchors[a].reach_x + 1;
        const double inside = height * width,
                     ring = (height + 2 * RING) * (width + 2 * RING) - inside;
        const double unit = 1 / (127 * fmin(inside, ring));
        // Favours a whole object over its parts.
        scales[a] = (float)(unit * pow(inside / (WINDOW * WINDOW), 0.1));
        for (int tap = 0; tap < WINDOW * WINDOW; tap++) {
            const int beyond_y = abs(tap / WINDOW - CENTRE) - anchors[a].reach_y;
            const int beyond_x = abs(tap % WINDOW - CENTRE) - anchors[a].reach_x;
            const int beyond = beyond_y > beyond_x ? beyond_y : beyond_x;
            if (beyond <= RING)
                values[a * WINDOW * WINDOW + tap] =
                    (int8_t)lround((beyond > 0 ? -1 / ring : 1 / inside) / unit);
        }
    }
    armcld_tensor *weights =
        armcld_graph_constant(graph, "centre and ring", ARMCLD_QSYMM8_PER_CHANNEL,
                              ARMCLD_SHAPE(count, WINDOW, WINDOW, 1), values, size);
    armcld_tensor_set_channel_scales(weights, 0, (size_t)count, scales);
    armcld_tensor *scores = add_activations(graph, "anchor scores", 1.0F / 255);
    armcld_node_set_padding_mode(armcld_op_conv2d(graph, salience, weights, NULL, scores),
                                 ARMCLD_PADDING_SAME);
    return scores;
}

static void add_proposals(armcld_graph *graph, armcld_tensor *scores, const struct image *picture,
                          const struct anchor *anchors, int count)
{
    enum { EIGHTHS = 8 }; // boxes are stored in eighths of a pixel
    const int rows = picture->height / DEMO_CELL, columns = picture->width / DEMO_CELL;
    int16_t corners[MAX_ANCHORS][4];
    for (int a = 0; a < count; a++) {
        for (int i = 0; i < 4; i++) {
            const int half =
                (2 * (i % 2 ? anchors[a].reach_y : anchors[a].reach_x) + 1) * DEMO_CELL / 2;
            corners[a][i] = (int16_t)(EIGHTHS * (DEMO_MARGIN + (i < 2 ? -half : half)));
        }
    }
    const uint16_t size[] = {(uint16_t)(EIGHTHS * picture->height),
                             (uint16_t)(EIGHTHS * picture->width)};
    // The anchors are dense enough to need no deltas.
    const size_t delta_count = (size_t)rows * (size_t)columns * 4 * (size_t)count;
    AUTO_FREE uint8_t *zeros = allocate(delta_count, 1);
    armcld_tensor *deltas = add_weights(
        graph, "deltas", ARMCLD_SHAPE(1, rows, columns, 4LL * count), zeros, delta_count, 1, 0);
    armcld_tensor *first =
        armcld_graph_constant(graph, "anchors", ARMCLD_QSYMM16, ARMCLD_SHAPE(count, 4), corners,
                              (size_t)count * sizeof *corners);
    armcld_tensor *info = armcld_graph_constant(graph, "image size", ARMCLD_QASYMM16,
                                                ARMCLD_SHAPE(1, 2), size, sizeof size);
    armcld_tensor *kept = add_activations(graph, "scores", 1.0F / 255);
    armcld_tensor *boxes = armcld_graph_tensor(graph, "boxes", ARMCLD_QASYMM16);
    armcld_tensor *const in_eighths[] = {first, info, boxes};
    for (size_t i = 0; i < COUNT_OF(in_eighths); i++)
        armcld_tensor_set_quantization(in_eighths[i], 1.0F / EIGHTHS, 0);

    armcld_node *node =
        armcld_op_generate_proposals(graph, scores, deltas, first, info, kept, boxes,
                                     armcld_graph_tensor(graph, "images", ARMCLD_S32));
    armcld_node_set_stride(node, DEMO_CELL, DEMO_CELL);
    armcld_node_set_int(node, "post_nms_top_n", 16);
    armcld_node_set_float(node, "iou_threshold", 0.01);
    armcld_graph_mark_output(graph, kept);
    armcld_graph_mark_output(graph, boxes);
}

armcld_graph *demo_graph_new(const struct image *picture)
{
    struct anchor anchors[MAX_ANCHORS];
    int count = 0;
    for (int y = 0; y < REACHES; y++)
        for (int x = 0; x < REACHES; x++)
            if (reaches[y] <= 2 * reaches[x] + 6 && reaches[x] <= 2 * reaches[y] + 6)
                anchors[count++] = (struct anchor){reaches[y], reaches[x]};

    armcld_graph *graph = armcld_graph_new();
    armcld_tensor *pixels =
        armcld_graph_input(graph, "pixels", ARMCLD_QASYMM8,
                           ARMCLD_SHAPE(1, picture->height, picture->width, IMAGE_CHANNELS));
    armcld_tensor *colours = add_blur(graph, armcld_tensor_set_quantization(pixels, 1, 0));
    armcld_tensor *salience = add_salience(graph, colours, picture, picture->height / DEMO_CELL,
                                           picture->width / DEMO_CELL);
    add_proposals(graph, add_scores(graph, salience, anchors, count), picture, anchors, count);
    return graph;
}
