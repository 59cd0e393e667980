// Stands in front of the real OpenCL library. A file named `lose` loses the next device that is given
// work, while one named `spoil` exists results come back as zeros, and `small` shrinks the memory.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

enum { OUT_OF_RESOURCES = -5, IDENTITY_BYTES = 12, LARGEST_BUFFER = 0x1010, SMALL_BUFFER = 200000 };

int clGetDeviceInfo(void *device, unsigned what, size_t size, void *value, size_t *written) {
    int status = REAL(clGetDeviceInfo)(device, what, size, value, written);
    if (value && what == LARGEST_BUFFER && access("small", F_OK) == 0) *(uint64_t *)value = SMALL_BUFFER;
    return status;
}

int clEnqueueNDRangeKernel(void *queue, void *kernel, unsigned dimensions, const size_t *offset, const size_t *global,
                           const size_t *local, unsigned waits, const void *events, void *event) {
    if (unlink("lose") == 0) return OUT_OF_RESOURCES;
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, waits, events, event);
}

int clEnqueueReadBuffer(void *queue, void *buffer, unsigned blocks, size_t offset, size_t size, void *host,
                        unsigned waits, const void *events, void *event) {
    int spoils = size > IDENTITY_BYTES && access("spoil", F_OK) == 0;
    int status = REAL(clEnqueueReadBuffer)(queue, buffer, blocks || spoils, offset, size, host, waits, events, event);
    if (spoils) memset(host, 0, size);
    return status;
}
