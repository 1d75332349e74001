// How an element is stored, for kernels that take the type as an argument.
#pragma once

enum storage {
    STORAGE_F32,
    STORAGE_F16,
    STORAGE_U8,
    STORAGE_S8,
    STORAGE_U16,
    STORAGE_S16,
    STORAGE_U32,
    STORAGE_S32,
    STORAGE_S64,
    STORAGE_BOOL,
};
