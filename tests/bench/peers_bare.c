// Ceilings measured without the daemon, on the OpenCL device with the given name. Prints JSON.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { SIDE = 1024, DP4A_ITEMS = 1 << 20, DP4A_PER_ITEM = 8 * 2048, MAX_SAMPLES = 2000 };

static const char tiny_source[] =
    "__kernel void run(__global int *a, __global int *b, __global int *c) { c[0] = a[0] + b[0]; }";

// A 1024^3 product of operands that are already widened and packed, on a 4x16 register tile.
static const char tile_source[] =
    "__kernel void run(const __global int *a, const __global short16 *b, __global int8 *c) {\n"
    "    int row = get_global_id(0) % 256 * 4, panel = get_global_id(0) / 256;\n"
    "    int8 sums[8] = {0};\n"
    "    a += row * 512, b += panel * 1024;\n"
    "    for (int k = 0; k < 512; k++)\n"
    "        _Pragma(\"unroll\") for (int i = 0; i < 8; i++) {\n"
    "            int8 pair = a[i / 2 * 512 + k];\n"
    "            sums[i] += __builtin_ia32_pmaddwd256(as_short16(pair), b[2 * k + i % 2]);\n"
    "        }\n"
    "    _Pragma(\"unroll\") for (int i = 0; i < 8; i++)\n"
    "        c[(row + i / 2) * 128 + 2 * panel + i % 2] = sums[i];\n"
    "}";

static const char dp4a_source[] =
    "__kernel void run(const __global int *a, const __global int *b, __global int *c) {\n"
    "    int id = get_global_id(0), x = a[id], y = b[id], s[8] = {0, 1, 2, 3, 4, 5, 6, 7};\n"
    "    _Pragma(\"unroll 16\") for (int k = 0; k < 2048; k++)\n"
    "        _Pragma(\"unroll\") for (int i = 0; i < 8; i++)\n"
    "            __asm__ volatile(\"dp4a.s32.s32 %0, %1, %2, %0;\" : \"+r\"(s[i]) : \"r\"(x), "
    "\"r\"(y));\n"
    "    c[id] = s[0] + s[1] + s[2] + s[3] + s[4] + s[5] + s[6] + s[7];\n"
    "}";

static void require(cl_int result, const char *what)
{
    if (result != CL_SUCCESS)
        errx(1, "%s failed with %d", what, result);
}

static double now_us(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *samples, size_t count)
{
    qsort(samples, count, sizeof(*samples), ascending);
    return samples[count / 2];
}

static cl_device_id find_device(const char *wanted)
{
    cl_platform_id platforms[16];
    cl_uint platform_count = 0;
    require(clGetPlatformIDs(16, platforms, &platform_count), "clGetPlatformIDs");
    for (cl_uint p = 0; p < platform_count && p < 16; p++) {
        cl_device_id devices[16];
        cl_uint count = 0;
        clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 16, devices, &count);
        for (cl_uint d = 0; d < count && d < 16; d++) {
            char name[256] = "";
            clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof(name), name, NULL);
            if (strstr(name, wanted))
                return devices[d];
        }
    }
    errx(1, "no OpenCL device is named '%s'", wanted);
}

// The median time of one enqueue and wait.
static double time_kernel(cl_device_id device, const char *source, size_t items, size_t group,
                          size_t runs)
{
    static int data[SIDE * SIDE];
    for (size_t i = 0; i < sizeof(data) / sizeof(*data); i++)
        data[i] = (int)(i * 2654435761U);
    cl_int result;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &result);
    require(result, "clCreateContext");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    require(clBuildProgram(program, 1, &device, "", NULL, NULL), "clBuildProgram");
    cl_kernel kernel = clCreateKernel(program, "run", NULL);
    for (cl_uint i = 0; i < 3; i++) {
        cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(data), data, NULL);
        require(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffer), "clSetKernelArg");
    }
    double samples[MAX_SAMPLES];
    for (size_t i = 0; i < runs; i++) {
        double start = now_us();
        require(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL),
                "clEnqueueNDRangeKernel");
        require(clFinish(queue), "clFinish");
        samples[i] = now_us() - start;
    }
    return median(samples, runs);
}

static double time_echo(void)
{
    int ends[2];
    char message[64] = "";
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        err(1, "socketpair");
    if (fork() == 0) {
        close(ends[0]);
        while (read(ends[1], message, sizeof(message)) > 0 &&
               write(ends[1], message, sizeof(message)) > 0)
            ;
        _exit(0);
    }
    double samples[MAX_SAMPLES];
    for (size_t i = 0; i < MAX_SAMPLES; i++) {
        double start = now_us();
        if (write(ends[0], message, sizeof(message)) < 0 ||
            read(ends[0], message, sizeof(message)) < 0)
            err(1, "echo");
        samples[i] = now_us() - start;
    }
    close(ends[0]);
    wait(NULL);
    return median(samples, MAX_SAMPLES);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: peers_bare DEVICE_NAME serving|tile|dp4a");
    if (!strcmp(argv[2], "serving")) {
        double echo = time_echo();
        printf("{\"echo_us\": %g, \"enqueue_us\": %g}\n", echo,
               time_kernel(find_device(argv[1]), tiny_source, 1, 1, MAX_SAMPLES));
    } else if (!strcmp(argv[2], "tile")) {
        printf("{\"us\": %g}\n", time_kernel(find_device(argv[1]), tile_source,
                                             (size_t)SIDE / 4 * (SIDE / 16), 1, 30));
    } else {
        double us = time_kernel(find_device(argv[1]), dp4a_source, DP4A_ITEMS, 256, 50);
        printf("{\"operations_per_us\": %g}\n", 8.0 * DP4A_PER_ITEM * DP4A_ITEMS / us);
    }
    return 0;
}
