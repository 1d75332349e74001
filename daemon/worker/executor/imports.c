#include "daemon/worker/executor/imports.h"

#include "daemon/worker/executor/instance.h"

static cl_mem import_for(const struct run *run, const struct arg *arg)
{
    const struct routes *routes = &run->graph->routes;
    for (size_t i = 0; arg->kind == ARG_READ && arg->buffer && i < routes->input_count; i++)
        if (routes->replaceable[i] == arg->buffer)
            return run->imports[i];
    return NULL;
}

static bool is_first_with_its_import(const struct run *run, const struct arg *args, cl_uint index)
{
    for (cl_uint before = 0; before < index; before++)
        if (import_for(run, &args[before]) == import_for(run, &args[index]))
            return false;
    return true;
}

// Points the kernel at the imports, or back at the instance's own buffers.
static cl_int switch_buffers(const struct run *run, const struct arg *args, cl_kernel kernel,
                             cl_command_queue queue, bool to_imports)
{
    const struct importer *importer = &run->graph->device->importer;
    hand_over *announce = to_imports ? importer->acquire : importer->release;
    cl_int error = CL_SUCCESS;
    for (cl_uint i = 0; args[i].kind != ARG_END; i++) {
        cl_mem imported = import_for(run, &args[i]);
        if (!imported)
            continue;
        cl_mem buffer =
            to_imports ? imported : bound_buffer(run->graph, run->instance, args[i].buffer);
        error = clSetKernelArg(kernel, i, sizeof(cl_mem), &buffer) ?: error;
        if (announce && is_first_with_its_import(run, args, i))
            error = announce(queue, 1, &imported, 0, NULL, NULL) ?: error;
    }
    return error;
}

cl_int enqueue_with_imports(const struct run *run, const struct step *step, uint64_t first,
                            uint64_t units, cl_command_queue queue, cl_event *event)
{
    cl_kernel kernel = run->instance->kernels[step - run->graph->steps];
    if (!run->imports)
        return step_enqueue_kernel(step, first, units, queue, kernel, event);
    const cl_int error = switch_buffers(run, step->dispatch.args, kernel, queue, true)
                             ?: step_enqueue_kernel(step, first, units, queue, kernel, event);
    const cl_int later_error = switch_buffers(run, step->dispatch.args, kernel, queue, false);
    return error ?: later_error;
}
