// Usage: compile (FILE OPTIONS)...
// Builds each program on the first OpenCL device, between marks in the output. The driver's own
// listing of the machine code comes in between.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

static void build(cl_context context, cl_device_id device, const char *path, const char *options)
{
    static char log[1 << 16];
    char *source = NULL;
    FILE *file = fopen(path, "r");
    if (!file || getdelim(&source, &(size_t){0}, 0, file) < 0)
        abort();
    fclose(file);
    printf("\n@@program %s\n", path);
    cl_program program = clCreateProgramWithSource(context, 1, (const char **)&source, NULL, NULL);
    cl_kernel kernels[64];
    cl_uint count = 0;
    cl_int error = clBuildProgram(program, 1, &device, options, NULL, NULL);
    error = error ?: clCreateKernelsInProgram(program, 64, kernels, &count);
    for (cl_uint i = 0; i < count; i++) {
        cl_ulong private_bytes = 0;
        clGetKernelInfo(kernels[i], CL_KERNEL_FUNCTION_NAME, sizeof(log), log, NULL);
        clGetKernelWorkGroupInfo(kernels[i], device, CL_KERNEL_PRIVATE_MEM_SIZE,
                                 sizeof(private_bytes), &private_bytes, NULL);
        printf("\n@@kernel %s %lu\n", log, (unsigned long)private_bytes);
    }
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof(log), log, NULL);
    printf("\n@@%s\n%s\n", error ? "failed" : "built", log);
    free(source);
}

int main(int argc, char **argv)
{
    cl_platform_id platform;
    cl_device_id device;
    setvbuf(stdout, NULL, _IONBF, 0);
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) {
        puts("there is no OpenCL device");
        return EXIT_FAILURE;
    }
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    for (int i = 1; i + 1 < argc; i += 2)
        build(context, device, argv[i], argv[i + 1]);
    _Exit(EXIT_SUCCESS); // the driver would wait for hardware that is not there
}

// Mesa's stand-in for a Mali lacks these two, and rusticl aborts when they fail.
int drmSyncobjExportSyncFile(int device, unsigned handle, int *file);
int drmSyncobjImportSyncFile(int device, unsigned handle, int file);

int drmSyncobjExportSyncFile(int device, unsigned handle, int *file)
{
    (void)device, (void)handle;
    *file = fileno(fopen("/dev/null", "r"));
    return 0;
}

int drmSyncobjImportSyncFile(int device, unsigned handle, int file)
{
    (void)device, (void)handle, (void)file;
    return 0;
}
