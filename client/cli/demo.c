// The command `demo`.
#include <math.h>

#include "client/cli/demo_graph.h"
#include "client/cli/photo.h"
#include "client/cli/session.h"
#include "client/cli/text.h"

enum { TIMED_RUNS = 5 };

// Coloured shapes on a shaded, grainy ground.
static struct image generate_scene(void)
{
    static const struct {
        double x, y, radius_x, radius_y;
        double squareness; // 2 is an ellipse
        struct colour colour;
    } shapes[] = {
        {140, 130, 74, 74, 2, {{240, 110, 50}}}, {450, 116, 104, 56, 8, {{70, 190, 240}}},
        {530, 340, 44, 90, 5, {{250, 215, 70}}}, {300, 350, 90, 58, 2, {{120, 230, 140}}},
        {92, 370, 40, 40, 3, {{240, 130, 220}}},
    };
    struct image scene = image_new(640, 480);
    unsigned short seed[3] = {0};
    for (int y = 0; y < scene.height; y++) {
        for (int x = 0; x < scene.width; x++) {
            struct colour colour = {{(uint8_t)(28 + y / 30), (uint8_t)(34 + y / 30), 58}};
            double light = 1;
            for (size_t i = 0; i < COUNT_OF(shapes); i++) {
                const double u = (x - shapes[i].x) / shapes[i].radius_x,
                             v = (y - shapes[i].y) / shapes[i].radius_y;
                if (fabs(u) < 1 && fabs(v) < 1 &&
                    pow(fabs(u), shapes[i].squareness) + pow(fabs(v), shapes[i].squareness) < 1) {
                    colour = shapes[i].colour;
                    light = 0.88 - 0.05 * (u + v);
                }
            }
            const double grain = 4 * erand48(seed);
            for (int c = 0; c < IMAGE_CHANNELS; c++)
                image_pixel(&scene, x, y)[c] = (uint8_t)(colour.rgb[c] * light + grain);
        }
    }
    return scene;
}

static bool read_photo(const struct options *options, struct image *photo)
{
    if (!options->argument_count) {
        *photo = generate_scene();
        return true;
    }
    CLEANUP(file_free) struct file file = {0};
    return file_read(&file, options->arguments[0]) &&
           (photo_decode(&file, photo) || fail_in("%s", options->arguments[0]));
}

static int picture_side(int side, const struct image *photo)
{
    const double cells = (double)side * DEMO_LONG_CELLS / fmax(photo->width, photo->height);
    return (int)fmax(round(cells), 4) * DEMO_CELL + DEMO_MARGIN;
}

// Beyond the border all counts as background, so a small patch there scores too well.
static bool is_scrap_of_border(struct box box)
{
    const double gap = fmin(fmin(box.left, box.top), 1 - fmax(box.right, box.bottom));
    return gap < 0.03 && fmin(box.right - box.left, box.bottom - box.top) < 0.42;
}

static void draw_proposals(const armcld_run *run, const struct image *picture, struct image *photo)
{
    const struct array scores = array_of_tensor(armcld_run_output(run, 0));
    const struct array boxes = array_of_tensor(armcld_run_output(run, 1));
    const double score_scale = armcld_tensor_scales(armcld_run_output(run, 0))[0];
    const double box_scale = armcld_tensor_scales(armcld_run_output(run, 1))[0];
    size_t count = 0;
    double least_score = 0.1;
    for (size_t row = 0; row < array_elements(&scores); row++) {
        const double score = array_get(&scores, row) * score_scale;
        double corners[4];
        for (size_t i = 0; i < 4; i++)
            corners[i] = array_get(&boxes, 4 * row + i) * box_scale /
                         (i % 2 ? picture->height : picture->width);
        const struct box box = {corners[0], corners[1], corners[2], corners[3]};
        if (score < least_score || is_scrap_of_border(box))
            continue;
        least_score = fmax(least_score, 0.6 * score);
        printf("%-10sscore %.2f at [%.0f, %.0f, %.0f, %.0f]\n", count ? "" : "boxes", score,
               corners[0] * photo->width, corners[1] * photo->height, corners[2] * photo->width,
               corners[3] * photo->height);
        AUTO_FREE char *caption = format_text("%.2f", score);
        image_draw_box(photo, box, count++, caption);
    }
    if (!count)
        puts("boxes     none: nothing stands out from the background");
}

static bool time_runs(armcld_run *run)
{
    double best_s = INFINITY, device_ms = 0;
    for (int i = 0; i < TIMED_RUNS; i++) {
        const double start = now_s();
        if (!check(armcld_run_execute(run)))
            return false;
        const double elapsed = now_s() - start;
        if (elapsed < best_s) {
            best_s = elapsed;
            device_ms = (double)armcld_run_device_ns(run) / 1e6;
        }
    }
    printf("run       %.2f ms, of which %.2f ms on the device (best of %d)\n", best_s * 1e3,
           device_ms, TIMED_RUNS);
    return true;
}

bool command_demo(const struct options *options)
{
    CLEANUP(image_free) struct image photo = {0};
    CLEANUP(client_close) armcld_client *client = NULL;
    if (!read_photo(options, &photo) ||
        (options->output_dir && !make_folder(options->output_dir)) ||
        !session_connect(options, &client))
        return false;
    puts("Quantized depthwise filters, a GEMM, a convolution and proposals. The weights are\n"
         "constructed, not trained: they find patches whose colour differs from the background.\n");
    fputs("input     ", stdout);
    text_print(stdout, options->argument_count ? options->arguments[0] : "a generated scene", 0);
    printf(", %dx%d\n", photo.width, photo.height);
    fflush(stdout);

    CLEANUP(image_free)
    struct image picture =
        image_resize(&photo, picture_side(photo.width, &photo), picture_side(photo.height, &photo));
    CLEANUP(graph_close) armcld_graph *graph = demo_graph_new(&picture);
    CLEANUP(model_close) armcld_model *model = NULL;
    AUTO_FREE char *device = NULL;
    session_configure(options, graph);
    const double start = now_s();
    if (!session_prepare(options, client, graph, &model) || !session_device_name(client, &device))
        return false;
    printf("device    %s\nprepare   %.0f ms for %u programs\n", device, (now_s() - start) * 1e3,
           armcld_model_programs(model));

    struct array input = array_of_tensor(armcld_model_input(model, 0));
    input.data = picture.pixels;
    CLEANUP(run_close) armcld_run *run = NULL;
    if (!session_run(options, model, &input, &run) || !time_runs(run))
        return false;
    draw_proposals(run, &picture, &photo);

    AUTO_FREE char *path =
        options->draw
            ? format_text("%s", options->draw)
            : format_text("%s/armcld-demo.png", options->output_dir ? options->output_dir : ".");
    if (!image_write_png(&photo, path))
        return false;
    printf("wrote     %s\n", path);
    return true;
}
