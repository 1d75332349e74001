#include "daemon/worker/driver/importer.h"

#include <dlfcn.h>

// From extensions that older headers lack.
enum { PROPERTY_TYPE_ARM = 0x40B2, TYPE_DMA_BUF_ARM = 0x40B4, PROPERTY_DMA_BUF_KHR = 0x2067 };

struct importer importer_find(cl_platform_id platform, bool has_arm, bool has_khr)
{
#define FIND(name) clGetExtensionFunctionAddressForPlatform(platform, name)
    if (has_arm)
        return (struct importer){.import_arm = FIND("clImportMemoryARM")};
    if (!has_khr)
        return (struct importer){0};
    // It is of OpenCL 3.0, which the loader need not be.
    const struct importer khr = {.import_khr = dlsym(RTLD_DEFAULT, "clCreateBufferWithProperties"),
                                 .acquire = FIND("clEnqueueAcquireExternalMemObjectsKHR"),
                                 .release = FIND("clEnqueueReleaseExternalMemObjectsKHR")};
    return khr.import_khr && khr.acquire && khr.release ? khr : (struct importer){0};
}

cl_mem importer_import(const struct importer *importer, cl_context context, int *fd, size_t size,
                       struct status *status)
{
    const intptr_t for_arm[] = {PROPERTY_TYPE_ARM, TYPE_DMA_BUF_ARM, 0};
    const cl_ulong for_khr[] = {PROPERTY_DMA_BUF_KHR, (cl_ulong)*fd, 0};
    cl_int error;
    cl_mem buffer = opencl_track(
        importer->import_arm
            ? importer->import_arm(context, CL_MEM_READ_ONLY, for_arm, fd, size, &error)
            : importer->import_khr(context, for_khr, CL_MEM_READ_ONLY, size, NULL, &error));
    if (!opencl_check(error, "import a dma-buf", status))
        return NULL;
    if (!importer->import_arm)
        *fd = -1;
    return buffer;
}
