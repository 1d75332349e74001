// Lists the objects in each NV12 frame on standard input, and what a classifier makes of them:
//
//   ffmpeg -i video.mp4 -pix_fmt nv12 -f rawvideo - | objects 1920 1080 DETECTOR CLASSIFIER
#include <armcld.h>
#include <stdio.h>
#include <stdlib.h>

static void check(armcld_error error)
{
    if (error) {
        fprintf(stderr, "%s\n", armcld_last_error());
        exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return fputs("usage: objects WIDTH HEIGHT DETECTOR CLASSIFIER\n", stderr), 2;
    armcld_graph *graph = armcld_graph_from_file(ARMCLD_FORMAT_MODEL, argv[3]);
    armcld_graph *classifier = armcld_graph_from_file(ARMCLD_FORMAT_MODEL, argv[4]);
    armcld_graph_set_frame(graph, "nv12", (int)strtol(argv[1], NULL, 10),
                           (int)strtol(argv[2], NULL, 10));
    armcld_graph_find_objects(graph, NULL);
    armcld_graph_set_classifier(graph, classifier);

    armcld_client *client;
    armcld_model *model;
    armcld_region *frame;
    armcld_run *run;
    check(armcld_connect(NULL, &client));
    check(armcld_prepare(client, graph, &model));
    const size_t size = armcld_tensor_bytes(armcld_model_input(model, 0));
    check(armcld_region_new(client, size, &frame));
    check(armcld_run_new(model, &run));
    check(armcld_run_set_input_region(run, 0, frame, 0));

    for (int number = 0; fread(armcld_region_data(frame), size, 1, stdin) == 1; number++) {
        check(armcld_run_execute(run));
        armcld_object it;
        for (size_t i = 0; armcld_run_object(run, i, &it, sizeof it); i++)
            printf("frame %d: %s (%s) %.2f at %.0f,%.0f\n", number, it.label ? it.label : "?",
                   it.kind_label ? it.kind_label : "?", it.score, it.left, it.top);
    }
    armcld_run_free(run);
    armcld_region_free(frame);
    armcld_model_free(model);
    armcld_disconnect(client);
    armcld_graph_free(classifier);
    armcld_graph_free(graph);
    return EXIT_SUCCESS;
}
