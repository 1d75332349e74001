// An OpenCL layer for tests, which makes a sound driver behave like other and worse ones. The ICD
// loader inserts it when OPENCL_LAYERS names it. tests/harness/layer.py lists the settings.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_layer.h>
#include <stdbool.h>

// The value of ARMCLD_LAYER_<name>, or NULL.
const char *setting(const char *name);
// Whether the kernel's name holds that value.
bool kernel_is_named(cl_kernel kernel, const char *name);
// Opens a file in the folder that ARMCLD_LAYER_FOLDER names. -1 if there is none.
int open_in_folder(const char *name, int flags);
// Adds a word to the file "calls" there.
void note_call(const char *call);
// Whether the test has put this file in the folder. Taking it removes it.
bool has_signal(const char *name);
bool take_signal(const char *name);

// Each part replaces some of the table's functions, and calls on to those that were there.
void add_serial(cl_icd_dispatch *table);
void add_disguises(cl_icd_dispatch *table);
void add_imports(cl_icd_dispatch *table);
void add_guards(cl_icd_dispatch *table);
void add_faults(cl_icd_dispatch *table);
void add_spoiler(cl_icd_dispatch *table);
void add_clock(cl_icd_dispatch *table);
void add_manners(cl_icd_dispatch *table);
void add_counting(cl_icd_dispatch *table);
