// Stands in front of the real OpenCL library, and misbehaves as RUNTIME_FAULT says.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OUT_OF_RESOURCES = -5, FAILED_EVENT = -14, INVALID_OPERATION = -59, INVALID_BUFFER_SIZE = -61 };
enum { LARGEST_BUFFER = 0x1010, MEMORY_SIZE = 0x101f, HAS_COMPILER = 0x1028 };
enum { SMALL_MEMORY = 600000, MOST_BUFFERS = 4096 };

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int is(const char *fault) { return strcmp(getenv("RUNTIME_FAULT"), fault) == 0; }

static int large_launches;
static void *arguments[MOST_BUFFERS];
static int argument_count;

// The known-answer test is small, so the device goes in the second batch of real data or later.
static int is_gone(void) { return large_launches > 2; }

static void require(int holds, const char *rule) {
    if (is("board") && !holds) {
        fprintf(stderr, "a board requires %s\n", rule);
        abort();
    }
}

static int is_argument(void *buffer) {
    for (int i = 0; i < argument_count; i++)
        if (arguments[i] == buffer) return 1;
    return 0;
}

int clGetDeviceInfo(void *device, unsigned what, size_t size, void *value, size_t *written) {
    int status = REAL(clGetDeviceInfo)(device, what, size, value, written);
    if (value && is("board") && what == HAS_COMPILER) *(unsigned *)value = 0;
    if (value && is("small") && (what == MEMORY_SIZE || what == LARGEST_BUFFER)) *(uint64_t *)value = SMALL_MEMORY;
    return status;
}

void *clCreateBuffer(void *context, uint64_t flags, size_t size, void *host, int *status) {
    if (is("small") && size > SMALL_MEMORY) return *status = INVALID_BUFFER_SIZE, NULL;
    void *buffer = REAL(clCreateBuffer)(context, flags, size, host, status);
    for (int i = 0; i < argument_count; i++)
        if (arguments[i] == buffer) arguments[i] = NULL;
    return buffer;
}

void *clCreateCommandQueueWithProperties(void) { abort(); }

void *clCreateProgramWithSource(void *context, unsigned count, const char **texts, const size_t *lengths, int *status) {
    const char *broken = "__kernel void k(void) { undeclared_name = 1; }";
    if (is("board") || is("cached")) return *status = INVALID_OPERATION, NULL;
    if (is("build")) return REAL(clCreateProgramWithSource)(context, 1, &broken, NULL, status);
    return REAL(clCreateProgramWithSource)(context, count, texts, lengths, status);
}

/* Of the next launch, which may have more work-items than items. */
static unsigned items;

int clSetKernelArg(void *kernel, unsigned position, size_t size, const void *value) {
    if (position == 0 && size == sizeof items) items = *(const unsigned *)value;
    if (size == sizeof(void *) && argument_count < MOST_BUFFERS) arguments[argument_count++] = *(void **)value;
    return REAL(clSetKernelArg)(kernel, position, size, value);
}

int clEnqueueWriteBuffer(void *queue, void *buffer, unsigned blocks, size_t offset, size_t size, const void *host,
                         unsigned waits, const void *events, void *event) {
    require((uintptr_t)host % 4096 == 0, "aligned host memory");
    require(is_argument(buffer), "a buffer to be an argument before its first transfer");
    return REAL(clEnqueueWriteBuffer)(queue, buffer, blocks, offset, size, host, waits, events, event);
}

int clEnqueueReadBuffer(void *queue, void *buffer, unsigned blocks, size_t offset, size_t size, void *host,
                        unsigned waits, const void *events, void *event) {
    require((uintptr_t)host % 4096 == 0, "aligned host memory");
    int spoils = is("wrong") && size > 12;
    int status = REAL(clEnqueueReadBuffer)(queue, buffer, blocks || spoils, offset, size, host, waits, events, event);
    if (spoils) memset(host, 0, size);
    return status;
}

int clEnqueueNDRangeKernel(void *queue, void *kernel, unsigned dimensions, const size_t *offset, const size_t *global,
                           const size_t *local, unsigned waits, const void *events, void *event) {
    require(*global == 1 && *local == 1, "a single work-item");
    large_launches += items >= 10000;
    if (is("lost_at_launch") && is_gone()) return OUT_OF_RESOURCES;
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, waits, events, event);
}

int clWaitForEvents(unsigned count, const void *events) {
    int status = REAL(clWaitForEvents)(count, events);
    return is("lost_in_kernel") && is_gone() ? FAILED_EVENT : status;
}

int clReleaseMemObject(void *buffer) {
    int is_lost = (is("lost_at_launch") || is("lost_in_kernel")) && is_gone();
    return is_lost ? OUT_OF_RESOURCES : REAL(clReleaseMemObject)(buffer);
}
