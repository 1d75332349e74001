// armclctl's readers of text: JSON requests, down to the serialized graph, and label files.
#include <string.h>

#include "client/cli/labels.h"
#include "client/cli/request.h"
#include "client/cli/request_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct file copy_input(const uint8_t *data, size_t size)
{
    return (struct file){memcpy(allocate(size + 1, 1), data, size), size};
}

static void read_requests(const struct file *file)
{
    // A request could name any file on this machine.
    if (strstr(file->bytes, "file") || strstr(file->bytes, "\\u"))
        return;
    CLEANUP(request_file_close) struct request_file requests = {0};
    if (!request_file_open(&requests, file, "requests.jsonl"))
        return;
    for (json_t *next; request_file_next(&requests, &next);) {
        json_auto_t *json = next;
        CLEANUP(request_free) struct request request = {0};
        const void *bytes;
        size_t size;
        if (json && request_build(&request, json, requests.folder, MISSING_IS_ERROR) &&
            armcld_graph_serialize(request.graph, &bytes, &size) != ARMCLD_OK)
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(labels_free) struct labels labels = {.file = copy_input(data, size)};
    read_requests(&labels.file);
    if (labels_parse(&labels)) {
        labels_fit(&labels, labels.count);
        free(labels_name(&labels, (int64_t)size - 4));
    }
    return 0;
}
