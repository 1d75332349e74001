// Keeps the configured models prepared, so that their first client finds them on the device.
#pragma once

// Loads what the settings name, and only then lets go of what they named before.
void preloads_update(void);
void preloads_stop(void);
