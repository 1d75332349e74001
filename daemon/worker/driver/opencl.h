// OpenCL 1.2, its errors as a status, and a count of the objects that the worker holds.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include "daemon/base/status.h"

#include <stdint.h>

// True if `error` is CL_SUCCESS; else fills in the status. `action` reads "cannot <action>".
bool opencl_check(cl_int error, const char *action, struct status *status);

// Counts a new object, unless it is NULL, and returns it.
void *opencl_track(void *object);
uint64_t opencl_object_count(void);

// These take NULL too.
cl_program opencl_share_program(cl_program program);
void opencl_release_buffer(cl_mem buffer);
void opencl_release_event(cl_event event);
void opencl_release_kernel(cl_kernel kernel);
void opencl_release_program(cl_program program);
void opencl_release_queue(cl_command_queue queue);
