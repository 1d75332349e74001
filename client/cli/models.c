// The command `models`.
#include "client/cli/models.h"

#include <string.h>

#include "client/cli/session.h"
#include "client/cli/status_json.h"
#include "client/cli/text.h"

char *model_title(const json_t *model)
{
    const char *name = member_text(model, "name");
    return *name ? format_text("@%s", name) : format_text("%s", member_text(model, "path"));
}

void models_print(const json_t *status, const char *heading)
{
    const json_t *models = json_object_get(status, "models");
    const int indent = (int)strlen(heading);
    for (size_t i = 0; i < json_array_size(models); i++) {
        const json_t *model = json_array_get(models, i);
        AUTO_FREE char *title = model_title(model);
        if (!i)
            printf("%s%-20s %-8s %7s %6s  %s\n", heading, "NAME", "STATE", "VERSION", "GRAPHS",
                   "PATH");
        printf("%*s", indent, "");
        text_print(stdout, *member_text(model, "name") ? title : "-", 20);
        printf(" %-8s %7llu %6llu  ", member_text(model, "state"), member_number(model, "version"),
               member_number(model, "graphs"));
        text_print(stdout, member_text(model, "path"), 0);
        if (*member_text(model, "fault")) {
            printf("\n%*s", indent + 2, "");
            text_print(stdout, member_text(model, "fault"), 0);
        }
        if (member_number(model, "outdated_graphs"))
            printf("\n%*sgraphs that still use an earlier file: %llu", indent + 2, "",
                   member_number(model, "outdated_graphs"));
        putchar('\n');
    }
}

bool command_models(const struct options *options)
{
    CLEANUP(client_close) armcld_client *client = NULL;
    json_auto_t *status =
        session_connect_briefly(options, &client) ? status_fetch_json(client) : NULL;
    if (!status)
        return false;
    json_t *models = json_object_get(status, "models");
    if (options->json) {
        json_print(json_incref(models));
        putchar('\n');
    } else if (json_array_size(models)) {
        models_print(status, "");
    } else {
        puts("no models; name them in the [models] section of armcld.conf");
    }
    return true;
}
