#include <stdlib.h>

#include "client/lib/client.h"
#include "client/lib/field.h"

struct armcld_status {
    Armcld__V1__Reply *reply;
    size_t size;
    uint8_t bytes[];
};

static armcld_error status_fetch(armcld_client *client, Armcld__V1__Request *message,
                                 armcld_status **status)
{
    *status = NULL;
    Armcld__V1__Reply *reply;
    armcld_error error =
        client_restore(client)
            ?: client_call(client, message, -1, ARMCLD__V1__REPLY__KIND_STATUS, &reply);
    if (error)
        return error;
    *status = malloc(sizeof **status + armcld__v1__status__get_packed_size(reply->status));
    if (!*status) {
        armcld__v1__reply__free_unpacked(reply, NULL);
        return error_no_memory();
    }
    (*status)->reply = reply;
    (*status)->size = armcld__v1__status__pack(reply->status, (*status)->bytes);
    return ARMCLD_OK;
}

armcld_error armcld_status_get(armcld_client *client, armcld_status **status)
{
    Armcld__V1__StatusQuery query = ARMCLD__V1__STATUS_QUERY__INIT;
    Armcld__V1__Request message = ARMCLD__V1__REQUEST__INIT;
    message.kind_case = ARMCLD__V1__REQUEST__KIND_STATUS;
    message.status = &query;
    return status_fetch(client, &message, status);
}

armcld_error armcld_self_test(armcld_client *client, armcld_status **status)
{
    Armcld__V1__SelfTest test = ARMCLD__V1__SELF_TEST__INIT;
    Armcld__V1__Request message = ARMCLD__V1__REQUEST__INIT;
    message.kind_case = ARMCLD__V1__REQUEST__KIND_SELF_TEST;
    message.self_test = &test;
    return status_fetch(client, &message, status);
}

void armcld_status_free(armcld_status *status)
{
    if (status)
        armcld__v1__reply__free_unpacked(status->reply, NULL);
    free(status);
}

const void *armcld_status_bytes(const armcld_status *status, size_t *size)
{
    *size = status->size;
    return status->bytes;
}

uint64_t armcld_status_number(const armcld_status *status, const char *path)
{
    return field_at(&status->reply->status->base, path).number;
}

const char *armcld_status_text(const armcld_status *status, const char *path)
{
    return field_at(&status->reply->status->base, path).text;
}
