// Keeps a client's graph in step with the named models that it was made from. When one of them
// changes, the graph is made again beside the old one, which serves meanwhile. The new one takes
// over if the client could not tell them apart: with the same ports and the same labels.
#pragma once

#include "daemon/server/blob.h"
#include "daemon/server/recipe.h"

// `holding` is where the handle keeps its graph, which was made from the files with these ids. The
// follower takes over the recipe on success. NULL on failure.
struct follower *follower_new(struct connection *connection, struct holding **holding,
                              struct recipe *recipe, struct blob *payload, const uint64_t *versions,
                              struct status *status);
// Takes NULL too.
void follower_free(struct follower *follower);

void followers_follow_catalog(void);
// Fills in a named model's counts of graphs.
void followers_count(Armcld__V1__ModelStatus *model);
