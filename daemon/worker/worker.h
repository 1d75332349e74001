// The two ways in to the only code that calls OpenCL. Both return an exit status.
#pragma once

// Serves the server over the socket that it passed, until that closes.
int worker_main(int argc, char **argv);

// Prints the devices of every platform, or what to install.
int device_list(void);
