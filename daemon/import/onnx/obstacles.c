// The parts of a model that cannot run, each with the names of its nodes.
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "daemon/base/text.h"
#include "daemon/import/onnx/node.h"

static void note(struct onnx_node *node, char text[sizeof(((struct obstacle *)0)->text)])
{
    struct onnx_import *import = node->import;
    text_make_printable(text, '?');
    size_t at = 0;
    while (at < import->obstacle_count && strcmp(import->obstacles[at].text, text) != 0)
        at++;
    if (at == MAX_OBSTACLES) {
        import->has_more_obstacles = true;
        return;
    }
    struct obstacle *obstacle = &import->obstacles[at];
    if (at == import->obstacle_count)
        memcpy(import->obstacles[import->obstacle_count++].text, text, sizeof(obstacle->text));
    const size_t length = strlen(obstacle->nodes);
    if (length + strlen(node->composer.name) + sizeof(", ''") > sizeof(obstacle->nodes))
        obstacle->unnamed++;
    else
        snprintf(obstacle->nodes + length, sizeof(obstacle->nodes) - length, "%s'%s'",
                 length ? ", " : "", node->composer.name);
}

void onnx_note_obstacle(struct onnx_node *node, const char *format, ...)
{
    char text[sizeof(node->import->obstacles[0].text)] = "";
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    note(node, text);
}

void onnx_unsupported(struct onnx_node *node, const char *format, ...)
{
    char text[sizeof(node->import->obstacles[0].text)];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    onnx_note_obstacle(node, "%s %s", node->proto ? node->proto->op_type : "a port", text);
    longjmp(node->composer.escape, 1);
}

// Each obstacle gets an even share of the message for its names, and always the first of them.
static size_t describe(const struct obstacle *obstacle, size_t share, char *to, size_t room)
{
    const char *end = strstr(obstacle->nodes, "', '");
    for (const char *next = end; next && (size_t)(next - obstacle->nodes) < share;
         next = strstr(next + 1, "', '"))
        end = next;
    const bool is_whole = !end || strlen(obstacle->nodes) <= share;
    const int length = is_whole ? (int)strlen(obstacle->nodes) : (int)(end - obstacle->nodes) + 1;
    return (size_t)snprintf(to, room, "%s (%.*s%s); ", obstacle->text, length, obstacle->nodes,
                            is_whole && !obstacle->unnamed ? "" : " and more");
}

void onnx_describe_obstacles(const struct onnx_import *import, struct status *status)
{
    char list[sizeof(status->message) - 128];
    size_t length = 0, count = 0;
    for (; count < import->obstacle_count; count++) {
        const size_t room = sizeof(list) - length;
        const size_t added =
            describe(&import->obstacles[count], room / 2 / (import->obstacle_count - count),
                     list + length, room);
        if (added >= room)
            break;
        length += added;
    }
    const bool is_cut = count < import->obstacle_count || import->has_more_obstacles;
    status_set(status, STATUS_UNSUPPORTED, "the model has unsupported parts: %.*s%s",
               (int)length - 2, list, is_cut ? "; and more" : "");
}
