// An ONNX model may keep its weights in other files. The daemon opens no path for a client, so they
// are sent after the model's own bytes.
#include "client/lib/external.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/wire.h"

// The daemon refuses a model that nests deeper.
enum { MAX_DEPTH = 64 };

// The messages of onnx.proto that lead to a tensor's external_data, and the fields that do.
enum message { MODEL, GRAPH, NODE, ATTRIBUTE, TENSOR, PAIR };
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2 };
static const struct {
    enum message from;
    uint32_t field;
    enum message to;
} steps[] = {{MODEL, 7, GRAPH},    {GRAPH, 1, NODE},       {GRAPH, 5, TENSOR},
             {NODE, 5, ATTRIBUTE}, {ATTRIBUTE, 5, TENSOR}, {ATTRIBUTE, 6, GRAPH},
             {TENSOR, 13, PAIR}};

struct search {
    armcld_graph *graph;
    const char *path;
    void *seen; // a tree of locations
    uint8_t *attached;
    size_t size;
};

// -1 after a failure. Links are followed first, so that none leads out of the folder.
static int open_beside(struct search *search, const char *location)
{
    struct failure *failure = &search->graph->failure;
    char copy[PATH_MAX], folder[PATH_MAX], joined[2 * PATH_MAX + 1], file[PATH_MAX];
    snprintf(copy, sizeof(copy), "%s", search->path);
    if (!realpath(dirname(copy), folder)) {
        failure_set(failure, ARMCLD_ERROR_FILE, "cannot find the folder of %s: %m", search->path);
        return -1;
    }
    snprintf(joined, sizeof(joined), "%s/%s", folder, location);
    const size_t length = strcmp(folder, "/") ? strlen(folder) : 0;
    const bool exists = realpath(joined, file);
    if (*location == '/' ||
        (exists && (strncmp(file, folder, length) != 0 || file[length] != '/'))) {
        failure_set(failure, ARMCLD_ERROR_FILE,
                    "%s keeps weights in '%s', which is outside its folder; they must lie inside",
                    search->path, location);
        return -1;
    }
    const int fd = exists ? open(file, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
    if (fd < 0)
        failure_set(failure, ARMCLD_ERROR_FILE, "cannot read '%s', which holds weights of %s: %m",
                    location, search->path);
    return fd;
}

static void append(struct search *search, char *location, const armcld_graph *contents)
{
    Armcld__V1__ExternalFile file = ARMCLD__V1__EXTERNAL_FILE__INIT, *list = &file;
    Armcld__V1__ExternalFiles files = ARMCLD__V1__EXTERNAL_FILES__INIT;
    file.location = location;
    file.has_data = true;
    file.data = (ProtobufCBinaryData){contents->size, contents->bytes};
    files.n_files = 1;
    files.files = &list;
    uint8_t *larger = realloc(search->attached,
                              search->size + armcld__v1__external_files__get_packed_size(&files));
    if (!graph_check_memory(search->graph, larger))
        return;
    search->attached = larger;
    search->size += armcld__v1__external_files__pack(&files, larger + search->size);
}

static void attach(struct search *search, char *location)
{
    struct failure *failure = &search->graph->failure;
    const int fd = open_beside(search, location);
    if (fd < 0)
        return;
    struct stat file;
    armcld_graph contents = {0};
    if (fstat(fd, &file) != 0 || !S_ISREG(file.st_mode))
        failure_set(failure, ARMCLD_ERROR_FILE,
                    "%s keeps weights in '%s', which is not a regular file", search->path,
                    location);
    else if ((uint64_t)file.st_size + search->size + search->graph->size >= MAX_FILE_BYTES)
        failure_set(failure, ARMCLD_ERROR_LIMIT,
                    "'%s' has %lld bytes; a model and its weights must be under 1 GiB", location,
                    (long long)file.st_size);
    else if (!graph_read_all(&contents, fd))
        failure_set(failure, ARMCLD_ERROR_FILE, "cannot read '%s': %m", location);
    else
        append(search, location, &contents);
    free(contents.bytes);
    close(fd);
}

static int compare_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void read_entry(struct search *search, struct wire entry)
{
    struct wire key = {0}, value = {0};
    for (struct wire_field field; wire_next(&entry, &field);)
        if (field.content.bytes && field.number <= ENTRY_VALUE)
            *(field.number == ENTRY_KEY ? &key : &value) = field.content;
    if (!value.bytes || key.size != strlen("location") ||
        memcmp(key.bytes, "location", key.size) != 0)
        return;
    char *location =
        strndup((const char *)value.bytes, value.size < PATH_MAX ? value.size : PATH_MAX - 1);
    char *const *found = graph_check_memory(
        search->graph, location ? tsearch(location, &search->seen, compare_text) : NULL);
    if (found && *found == location)
        attach(search, location);
    else
        free(location);
}

// NOLINTNEXTLINE(misc-no-recursion): to MAX_DEPTH
static void visit(struct search *search, struct wire message, enum message type, int depth)
{
    if (type == PAIR)
        read_entry(search, message);
    for (struct wire_field field;
         depth < MAX_DEPTH && !search->graph->failure.code && wire_next(&message, &field);)
        for (size_t i = 0; i < sizeof(steps) / sizeof(steps[0]); i++)
            if (steps[i].from == type && steps[i].field == field.number && field.content.bytes)
                visit(search, field.content, steps[i].to, depth + 1);
}

void graph_attach_external(armcld_graph *graph, const char *path)
{
    const struct wire model = {graph->bytes, graph->size};
    if (!wire_looks_like_onnx(model))
        return;
    struct search search = {.graph = graph, .path = path};
    visit(&search, model, MODEL, 0);
    uint8_t *whole =
        search.size ? graph_check_memory(graph, realloc(graph->bytes, graph->size + search.size))
                    : NULL;
    if (whole) {
        memcpy(whole + graph->size, search.attached, search.size);
        graph->bytes = whole;
        graph->size += search.size;
    }
    free(search.attached);
    tdestroy(search.seen, free);
}
