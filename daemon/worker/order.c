#include "daemon/worker/order.h"

#include <string.h>
#include <unistd.h>

#include "daemon/worker/state.h"

static void note_alive(void *context)
{
    const struct preparation *preparation = context;
    board_note(preparation->build_slot, preparation->id);
}

void order_read(struct preparation *preparation, const Armcld__Worker__Prepare *command, int fd)
{
    *preparation = (struct preparation){.library = &worker.library,
                                        .device = worker.device.info,
                                        .fd = fd,
                                        .progress = {note_alive, NULL, preparation}};
    if (!command)
        return;
    const Armcld__V1__PrepareOptions *options = command->options;
    for (size_t i = 0; i < options->n_variants; i++)
        preparation->preferred[variant_find(options->variants[i])] = true;
    memcpy(&preparation->limits, command->limits.data, sizeof(preparation->limits));
    preparation->id = command->graph;
    preparation->options = (struct plan_options){
        .preferred = options->n_variants ? preparation->preferred : NULL,
        .fuse = options->fuse,
        .share_memory = options->share_memory,
    };
    preparation->max_device_bytes = command->max_device_bytes;
}

bool order_begin(struct preparation *preparation, unsigned thread, struct status *status)
{
    preparation->build_slot = board_build_slot(thread);
    note_alive(preparation);
    pthread_rwlock_rdlock(&worker.building);
    preparation->bench =
        (struct workbench){device_new_queue(&worker.device, status), board_thread_slot(thread)};
    return preparation->bench.queue;
}

void order_end(struct preparation *preparation)
{
    pthread_rwlock_unlock(&worker.building);
    if (preparation->fd >= 0)
        close(preparation->fd);
    preparation_free(preparation);
    opencl_release_queue(preparation->bench.queue);
    board_clear(preparation->build_slot);
}
