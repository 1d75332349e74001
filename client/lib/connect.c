// Opening a connection, and saying what to do when that fails.
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "client/lib/client.h"
#include "proto/limits.h"

enum { CONNECT_TIMEOUT_MS = 30000 };

const char *armcld_default_socket(void)
{
    const char *path = secure_getenv(SOCKET_PATH_VARIABLE);
    return path && *path ? path : DEFAULT_SOCKET_PATH;
}

static void name_group(gid_t id, char *name, size_t size)
{
    struct group storage, *group = NULL;
    char strings[16384];
    if (getgrgid_r(id, &storage, strings, sizeof strings, &group) == 0 && group)
        snprintf(name, size, "%s", group->gr_name);
    else
        snprintf(name, size, "%u", id);
}

static armcld_error explain_denial(const char *path)
{
    // If the socket cannot even be seen, the obstacle is the last folder that can.
    char copy[sizeof(struct sockaddr_un)], *obstacle = copy;
    snprintf(copy, sizeof copy, "%s", path);
    struct stat file;
    while (stat(obstacle, &file) != 0) {
        if (strcmp(obstacle, ".") == 0 || strcmp(obstacle, "/") == 0)
            return error_fail(ARMCLD_ERROR_PERMISSION,
                              "permission denied for %s: the folder '%s' is closed to this user",
                              path, obstacle);
        obstacle = dirname(obstacle);
    }
    char group[256];
    name_group(file.st_gid, group, sizeof group);
    if (file.st_gid == 0 || !(file.st_mode & (S_ISDIR(file.st_mode) ? S_IXGRP : S_IWGRP)))
        return error_fail(ARMCLD_ERROR_PERMISSION,
                          "permission denied for %s: %s has group %s and mode %04o; its owner must "
                          "open it to a group of this user's",
                          path, obstacle, group, file.st_mode & ALLPERMS);
    return error_fail(
        ARMCLD_ERROR_PERMISSION,
        "permission denied for %s: only members of group %s may connect. Join it with "
        "'sudo usermod -aG %s $USER', then log in again",
        path, group, group);
}

static armcld_error explain_failure(const char *path)
{
    switch (errno) {
    case EACCES:
    case EPERM:
        return explain_denial(path);
    case ENOENT:
    case ECONNREFUSED:
        return error_fail(ARMCLD_ERROR_CONNECTION,
                          "no daemon listens on %s (%m). Start it with 'systemctl start "
                          "armcld.socket', or name another socket in " SOCKET_PATH_VARIABLE,
                          path);
    case EAGAIN:
        return error_fail(ARMCLD_ERROR_TIMEOUT, "the daemon on %s accepts no connections", path);
    default:
        return error_fail(ARMCLD_ERROR_CONNECTION, "cannot connect to %s: %m", path);
    }
}

static armcld_error set_address(armcld_client *client, const char *path)
{
    const size_t length = strlen(path), room = sizeof client->address.sun_path;
    if (length == 0 || length >= room)
        return error_fail(ARMCLD_ERROR_USAGE,
                          "the socket path '%s' has %zu bytes; it takes 1 to %zu", path, length,
                          room - 1);
    client->address.sun_family = AF_UNIX;
    memcpy(client->address.sun_path, path, length + 1);
    return ARMCLD_OK;
}

static armcld_error connect_socket(const armcld_client *client, int fd)
{
    // Only a blocking connect() waits for room in the backlog, and this is its timeout.
    if (client->timeout_ms >= 0) {
        struct timeval limit = {client->timeout_ms / 1000, client->timeout_ms % 1000 * 1000L + 1};
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    }
    if (TEMP_FAILURE_RETRY(
            connect(fd, (const struct sockaddr *)&client->address, sizeof client->address)) < 0 ||
        fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
        return explain_failure(client->address.sun_path);
    return ARMCLD_OK;
}

static armcld_error client_greet(armcld_client *client)
{
    Armcld__V1__Hello hello = ARMCLD__V1__HELLO__INIT;
    hello.has_version = hello.has_priority = true;
    hello.version = PROTOCOL_VERSION;
    hello.priority = (Armcld__V1__Priority)client->priority;
    hello.name = *client->name ? client->name : NULL;
    Armcld__V1__Request message = ARMCLD__V1__REQUEST__INIT;
    message.kind_case = ARMCLD__V1__REQUEST__KIND_HELLO;
    message.hello = &hello;

    Armcld__V1__Reply *reply;
    armcld_error error = client_call(client, &message, -1, ARMCLD__V1__REPLY__KIND_WELCOME, &reply);
    armcld__v1__reply__free_unpacked(reply, NULL);
    return error;
}

// A later socket takes the first one's number, which the caller may have kept.
static armcld_error client_open(armcld_client *client)
{
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return explain_failure(client->address.sun_path);
    armcld_error error = connect_socket(client, fd);
    if (client->fd < 0) {
        client->fd = fd;
    } else {
        if (!error && dup3(fd, client->fd, O_CLOEXEC) < 0)
            error = explain_failure(client->address.sun_path);
        close(fd);
    }
    if (error)
        return error;
    client->generation++;
    failure_clear(&client->failure);
    frame_reader_free(&client->reader);
    error = client_greet(client);
    if (error)
        client_fail(client, error, armcld_last_error());
    return error;
}

armcld_error client_restore(armcld_client *client)
{
    // The daemon may have gone since the last request, which only a read shows.
    if (!client->reconnects || client->fd < 0 || !armcld_process(client) ||
        client->owner != getpid())
        return ARMCLD_OK;
    return client_open(client);
}

armcld_error armcld_connect_named(const char *path, const char *name, armcld_priority priority,
                                  int timeout_ms, armcld_client **client)
{
    *client = NULL;
    if (name && strlen(name) > MAX_NAME_BYTES)
        return error_fail(ARMCLD_ERROR_LIMIT,
                          "the connection's name has %zu bytes; the limit is %d", strlen(name),
                          MAX_NAME_BYTES);
    armcld_client *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory();
    opened->references = 1;
    opened->owner = getpid();
    opened->fd = -1;
    opened->priority = priority;
    snprintf(opened->name, sizeof opened->name, "%s", name ? name : "");
    opened->timeout_ms = timeout_ms;
    opened->vigil.brief_ns = vigil_has_spare_cores() ? BRIEF_ANSWER_NS : 0;
    opened->vigil.keeps_core_ns = opened->vigil.brief_ns / 2;
    TAILQ_INIT(&opened->open_requests);
    TAILQ_INIT(&opened->finished_runs);

    armcld_error error = set_address(opened, path ? path : armcld_default_socket());
    if (!error)
        error = client_open(opened);
    if (error) {
        armcld_disconnect(opened);
        return error;
    }
    opened->timeout_ms = ARMCLD_FOREVER;
    *client = opened;
    return ARMCLD_OK;
}

armcld_error armcld_connect_with(const char *path, armcld_priority priority, int timeout_ms,
                                 armcld_client **client)
{
    return armcld_connect_named(path, NULL, priority, timeout_ms, client);
}

armcld_error armcld_connect(const char *path, armcld_client **client)
{
    return armcld_connect_with(path, ARMCLD_PRIORITY_NORMAL, CONNECT_TIMEOUT_MS, client);
}
