// Keeps the configured models prepared, so that their first client finds them on the device.
#pragma once

#include "daemon/server/supervisor.h"

// Loads what the settings name, and only then lets go of what they named before.
void preloads_update(struct supervisor *supervisor);
void preloads_stop(void);
