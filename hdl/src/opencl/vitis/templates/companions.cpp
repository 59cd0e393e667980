// @BANNER@ Do not edit.
// The other kernels that pulsegate's host expects to find beside @KERNEL@.

// The hash of the OpenCL program that this stands in for, and that one work-item takes all items.
extern "C" void @IDENTITY@(unsigned *output) {
    const unsigned long long hash = 0x@PROGRAM_HASH@ull;
    output[0] = unsigned(hash);
    output[1] = unsigned(hash >> 32);
    output[2] = 1;
}

// OpenCL takes a kernel for each window stage. Here the last one does the work of all.
#define IDLE_KERNEL(name) \
    extern "C" void name(unsigned count, unsigned stride, const unsigned *tables, const unsigned *input, \
                         unsigned *scratch, unsigned *output) {}
@IDLE_KERNELS@
