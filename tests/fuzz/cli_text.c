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

// 0 classes stand for a detector.
static void read_labels(const uint8_t *data, size_t size, size_t classes)
{
    CLEANUP(labels_free) struct labels labels = {.source.file = copy_input(data, size)};
    if (!label_file_parse(&labels.source))
        return;
    if (classes)
        labels_fit(&labels, classes);
    else
        labels_fit_detector(&labels);
    for (int64_t i = -1; i < 8; i++)
        free(labels_name(&labels, i));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(file_free) struct file file = copy_input(data, size);
    read_requests(&file);
    read_labels(data, size, size % 6);
    return 0;
}
