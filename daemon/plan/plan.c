#include "daemon/plan/plan.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "daemon/base/util.h"

static bool failed(const struct plan *plan)
{
    return plan->status.code != STATUS_OK;
}

void *plan_alloc(struct plan *plan, size_t count, size_t size)
{
    if (failed(plan))
        return NULL;
    void *memory = pool_alloc(&plan->pool, count, size);
    if (!memory)
        status_set(&plan->status, STATUS_OUT_OF_MEMORY, "out of memory while planning");
    return memory;
}

static void *copy_of(struct plan *plan, const void *bytes, size_t size)
{
    void *copy = plan_alloc(plan, size, 1);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

// Makes room for one more item.
static void *grow(struct plan *plan, void *items, size_t count, size_t size)
{
    void *larger = pool_grow(&plan->pool, items, count, size);
    if (!larger && !failed(plan))
        status_out_of_memory(&plan->status);
    return larger ?: items;
}

// Kernels index with int.
static void check_size(struct plan *plan, int64_t size)
{
    if (size > INT32_MAX && !failed(plan))
        status_set(&plan->status, STATUS_LIMIT,
                   "it needs a working buffer of %" PRId64 " bytes; the limit is %d", size,
                   INT32_MAX);
}

static buffer_id add_buffer(struct plan *plan, enum buffer_kind kind, const void *data,
                            int64_t size)
{
    check_size(plan, size);
    plan->buffers = grow(plan, plan->buffers, plan->buffer_count, sizeof(*plan->buffers));
    if (failed(plan))
        return 0;
    plan->buffers[plan->buffer_count] =
        (struct buffer){.kind = size ? kind : BUFFER_UNUSED, .size = (size_t)size, .data = data};
    return (buffer_id)plan->buffer_count++;
}

struct plan *plan_new(const struct device_info *device, struct dialect dialect,
                      struct variant_table table, const struct plan_options *options)
{
    struct plan *plan = calloc(1, sizeof(*plan));
    if (!plan)
        return NULL;
    plan->device = *device;
    plan->dialect = dialect;
    plan->table = table;
    plan->options = *options;
    add_buffer(plan, BUFFER_UNUSED, NULL, 0);
    return plan;
}

void plan_free(struct plan *plan)
{
    if (plan)
        pool_free(&plan->pool);
    free(plan);
}

buffer_id plan_scratch(struct plan *plan, int64_t size)
{
    return add_buffer(plan, BUFFER_SCRATCH, NULL, size);
}

int32_t plan_extend(struct plan *plan, buffer_id id, int64_t size)
{
    check_size(plan, size);
    if (failed(plan))
        return 0;
    int64_t offset = round_up((int64_t)plan->buffers[id].size, 128);
    check_size(plan, offset + size);
    plan->buffers[id] = (struct buffer){.kind = BUFFER_SCRATCH, .size = (size_t)(offset + size)};
    return (int32_t)offset;
}

buffer_id plan_constant(struct plan *plan, const void *data, int64_t size)
{
    return add_buffer(plan, BUFFER_CONSTANT, data, size);
}

void *plan_table(struct plan *plan, int64_t size, buffer_id *id)
{
    *id = plan_constant(plan, NULL, size);
    void *table = plan_alloc(plan, (size_t)size, 1);
    if (table)
        plan->buffers[*id].data = table;
    return table;
}

program_id plan_program(struct plan *plan, const char *source, const char *options_format, ...)
{
    char options[1024];
    va_list args;
    va_start(args, options_format);
    vsnprintf(options, sizeof(options), options_format, args);
    va_end(args);

    for (program_id id = 0; id < plan->program_count; id++)
        if (!strcmp(plan->programs[id].source, source) &&
            !strcmp(plan->programs[id].options, options))
            return id;
    const struct program program = {source, copy_of(plan, options, strlen(options) + 1)};
    plan->programs = grow(plan, plan->programs, plan->program_count, sizeof(program));
    if (failed(plan))
        return 0;
    plan->programs[plan->program_count] = program;
    return (program_id)plan->program_count++;
}

size_t plan_group_size(const struct plan *plan, size_t most, int64_t work)
{
    enum { CPU_GROUP_WORK = 1 << 20 };
    while (most > 1 &&
           (most > plan->device.max_group_size ||
            (plan->device.is_cpu && size_multiply((int64_t)most, work) > CPU_GROUP_WORK)))
        most /= 2;
    return most;
}

// Fills a work-group from the innermost dimension outwards, with few idle items.
static void pick_group(const struct plan *plan, struct dispatch *dispatch)
{
    size_t room = plan_group_size(plan, plan->device.is_cpu ? 16 : 128, dispatch->work);
    for (int axis = 0; axis < 3; axis++) {
        size_t size = 1;
        while (2 * size <= room && size < dispatch->global[axis] && (axis < 2 || size < 64))
            size *= 2;
        dispatch->local[axis] = size;
        room /= size;
    }
}

size_t plan_set_group_size(const struct plan *plan, size_t own)
{
    static const int halves[1 + GROUP_SETTINGS] = {2, 1, 4, 8};
    const int64_t size =
        (int64_t)own * halves[plan->setting <= GROUP_SETTINGS ? plan->setting : 0] / 2;
    return (size_t)clamp64(size, 1, (int64_t)plan->device.max_group_size);
}

void plan_dispatch(struct plan *plan, struct dispatch dispatch)
{
    if (!dispatch.global[0] || !dispatch.global[1] || !dispatch.global[2])
        return;
    if (plan->options.max_dispatches && plan->dispatch_count == plan->options.max_dispatches) {
        if (!failed(plan))
            status_set(&plan->status, STATUS_LIMIT,
                       "the graph needs more than %zu dispatches, which is all that is left of the "
                       "limit device_bytes_per_user",
                       plan->dispatch_count);
        return;
    }
    if (!dispatch.local[0])
        pick_group(plan, &dispatch);
    for (int axis = 0; axis < 3; axis++) {
        if (!dispatch.local[axis])
            dispatch.local[axis] = 1;
        dispatch.global[axis] =
            (size_t)round_up((int64_t)dispatch.global[axis], (int64_t)dispatch.local[axis]);
    }

    size_t count = 0;
    while (dispatch.args[count].kind != ARG_END)
        count++;
    struct arg *args = copy_of(plan, dispatch.args, (count + 1) * sizeof(*args));
    for (size_t i = 0; args && i < count; i++)
        if (args[i].kind == ARG_VALUE)
            args[i].value = copy_of(plan, args[i].value, args[i].size);
    dispatch.args = args;
    dispatch.node = plan->node;
    dispatch.variant = plan->variant;
    dispatch.choice = plan->choice;

    plan->dispatches = grow(plan, plan->dispatches, plan->dispatch_count, sizeof(dispatch));
    if (!failed(plan))
        plan->dispatches[plan->dispatch_count++] = dispatch;
}
