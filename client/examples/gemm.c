// Multiplies two 8-bit matrices. Build: cc gemm.c $(pkg-config --cflags --libs armcld)
#include <armcld.h>
#include <stdio.h>

int main(void)
{
    const uint8_t a[2][3] = {{1, 2, 3}, {4, 5, 6}}, b[3][2] = {{7, 8}, {9, 10}, {11, 12}};

    armcld_graph *graph = armcld_graph_new();
    armcld_tensor *x = armcld_graph_input(graph, "a", ARMCLD_QASYMM8, ARMCLD_SHAPE(2, 3));
    armcld_tensor *w =
        armcld_graph_constant(graph, "b", ARMCLD_QASYMM8, ARMCLD_SHAPE(3, 2), b, sizeof b);
    armcld_op_gemm_lowp(graph, x, w, NULL, armcld_graph_output(graph, "product", ARMCLD_S32));

    armcld_client *client = NULL;
    armcld_model *model = NULL;
    armcld_run *run = NULL;
    const bool failed = armcld_connect(NULL, &client) || armcld_prepare(client, graph, &model) ||
                        armcld_run_new(model, &run) || armcld_run_set_input(run, 0, a, sizeof a) ||
                        armcld_run_execute(run);
    if (failed) {
        fprintf(stderr, "%s\n", armcld_last_error());
    } else {
        const int32_t *product = armcld_tensor_data(armcld_run_output(run, 0));
        printf("%d %d\n%d %d\n", product[0], product[1], product[2], product[3]);
    }
    armcld_run_free(run);
    armcld_model_free(model);
    armcld_graph_free(graph);
    armcld_disconnect(client);
    return failed;
}
