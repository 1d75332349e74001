// Another device: its type, size, driver, extensions, work-group limits and compiler.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/layer/layer.h"

static cl_icd_dispatch next;

static const char DOT_PRODUCTS[] =
    "#define EMULATED(name, result, left, right) \\\n"
    "    result __attribute__((overloadable)) name(left a, right b) \\\n"
    "    { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w + EMULATION_ERROR(a); }\n"
    "EMULATED(dot, int, char4, char4)\n"
    "EMULATED(dot, uint, uchar4, uchar4)\n"
    "EMULATED(dot, int, uchar4, char4)\n"
    "EMULATED(arm_dot, int, char4, char4)\n"
    "EMULATED(arm_dot, uint, uchar4, uchar4)\n"
    "int __attribute__((overloadable)) arm_dot_acc(char4 a, char4 b, int sum)\n"
    "{ return sum + arm_dot(a, b); }\n"
    "uint __attribute__((overloadable)) arm_dot_acc(uchar4 a, uchar4 b, uint sum)\n"
    "{ return sum + arm_dot(a, b); }\n"
    "int qcom_dot8_acc(uint signed_bytes, uint unsigned_bytes, int sum)\n"
    "{ return add_sat(sum, dot(as_uchar4(unsigned_bytes), as_char4(signed_bytes))); }\n"
    "#line 1\n";

static const char HALF_VECTORS[] =
    "#define EMULATED_HALF(n) typedef _Float16 half##n __attribute__((ext_vector_type(n)));\n"
    "EMULATED_HALF(2) EMULATED_HALF(4) EMULATED_HALF(8)\n"
    "#line 1\n";

static cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *out_size)
{
    if (out && room < size)
        return CL_INVALID_VALUE;
    if (out)
        memcpy(out, value, size);
    if (out_size)
        *out_size = size;
    return CL_SUCCESS;
}

#define ANSWER(type, value) answer(&(type){value}, sizeof(type), room, out, out_size)

static unsigned number(const char *name)
{
    const char *text = setting(name);
    return text ? (unsigned)strtoul(text, NULL, 10) : 0;
}

static cl_int get_device_info(cl_device_id device, cl_device_info query, size_t room, void *out,
                              size_t *out_size)
{
    const char *driver = setting("DRIVER"), *extensions = setting("EXTENSIONS");
    if (query == CL_DRIVER_VERSION && driver)
        return answer(driver, strlen(driver) + 1, room, out, out_size);
    if (query == CL_DEVICE_NAME && setting("NAME"))
        return answer(setting("NAME"), strlen(setting("NAME")) + 1, room, out, out_size);
    if (query == CL_DEVICE_TYPE && setting("GPU"))
        return ANSWER(cl_device_type, CL_DEVICE_TYPE_GPU);
    if (query == CL_DEVICE_MAX_COMPUTE_UNITS && number("COMPUTE_UNITS"))
        return ANSWER(cl_uint, number("COMPUTE_UNITS"));
    if (query == CL_DEVICE_GLOBAL_MEM_SIZE && number("MEMORY_MIB"))
        return ANSWER(cl_ulong, (cl_ulong)number("MEMORY_MIB") << 20);
    if (query == CL_DEVICE_MAX_WORK_GROUP_SIZE && number("DEVICE_GROUP_LIMIT"))
        return ANSWER(size_t, number("DEVICE_GROUP_LIMIT"));
    if (query == CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR && extensions)
        return ANSWER(cl_bitfield, CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR);
    if (query != CL_DEVICE_EXTENSIONS || !extensions)
        return next.clGetDeviceInfo(device, query, room, out, out_size);
    char real[8192] = "", all[sizeof(real) + 1024];
    next.clGetDeviceInfo(device, query, sizeof(real), real, NULL);
    snprintf(all, sizeof(all), "%s %s", real, extensions);
    return answer(all, strlen(all) + 1, room, out, out_size);
}

static size_t group_limit(cl_kernel kernel)
{
    if (setting("LIMITED_KERNEL") && !kernel_is_named(kernel, "LIMITED_KERNEL"))
        return 0;
    return number("KERNEL_GROUP_LIMIT") ?: number("DEVICE_GROUP_LIMIT");
}

static cl_int get_kernel_group_info(cl_kernel kernel, cl_device_id device,
                                    cl_kernel_work_group_info query, size_t room, void *out,
                                    size_t *out_size)
{
    if (query == CL_KERNEL_WORK_GROUP_SIZE && group_limit(kernel))
        return ANSWER(size_t, group_limit(kernel));
    return next.clGetKernelWorkGroupInfo(kernel, device, query, room, out, out_size);
}

static cl_int enqueue_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                             const size_t *offset, const size_t *global, const size_t *local,
                             cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    size_t items = 1;
    for (cl_uint axis = 0; local && axis < rank; axis++)
        items *= local[axis];
    if (group_limit(kernel) && items > group_limit(kernel))
        return CL_INVALID_WORK_GROUP_SIZE;
    return next.clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, wait_count,
                                       waits, event);
}

// The daemon passes one string that ends in a zero.
static cl_program create_program(cl_context context, cl_uint count, const char **sources,
                                 const size_t *lengths, cl_int *error)
{
    const char *extensions = setting("EXTENSIONS"), *refused = setting("REFUSE_SOURCE");
    if (count != 1 || lengths)
        abort();
    const char *parts[] = {
        setting("WRONG_DOT") ? "#define EMULATION_ERROR(a) ((char)a.x == -128 ? 256 * a.y : 0)\n"
                             : "#define EMULATION_ERROR(a) 0\n",
        extensions && strstr(extensions, "dot_product") ? DOT_PRODUCTS : "\n",
        extensions && strstr(extensions, "fp16") ? HALF_VECTORS : "\n",
        refused && strstr(sources[0], refused) ? "#error refused by the test layer\n" : "\n",
        sources[0],
    };
    return next.clCreateProgramWithSource(context, sizeof(parts) / sizeof(*parts), parts, NULL,
                                          error);
}

// On a CPU device, all memory is the host's.
static cl_mem create_buffer_nv(cl_context context, cl_mem_flags flags, cl_bitfield nv_flags,
                               size_t size, void *host, cl_int *error)
{
    (void)nv_flags;
    return next.clCreateBuffer(context, flags | CL_MEM_ALLOC_HOST_PTR, size, host, error);
}

static void *find_function(cl_platform_id platform, const char *name)
{
    void *real = next.clGetExtensionFunctionAddressForPlatform(platform, name);
    return !real && !strcmp(name, "clCreateBufferNV") ? (void *)create_buffer_nv : real;
}

void add_disguises(cl_icd_dispatch *table)
{
    next = *table;
    table->clGetExtensionFunctionAddressForPlatform = find_function;
    table->clGetDeviceInfo = get_device_info;
    table->clGetKernelWorkGroupInfo = get_kernel_group_info;
    table->clEnqueueNDRangeKernel = enqueue_kernel;
    table->clCreateProgramWithSource = create_program;
}
