// Preloaded. While a file named `full` exists, no file under results/ can grow by more than a few bytes.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

enum { BLOCK = 64 };

// The bytes that fit: the rest of the file's last block, so that a write is torn before it fails.
static ssize_t room(int file, off_t offset, size_t wanted) {
    char link[64], path[4096] = {0};
    struct stat status;
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (access("full", F_OK) || readlink(link, path, sizeof path - 1) < 0 || !strstr(path, "/results/")) return wanted;
    if (fstat(file, &status)) return wanted;
    off_t left = (status.st_size + BLOCK - 1) / BLOCK * BLOCK - (offset < 0 ? status.st_size : offset);
    if (left <= 0) return errno = ENOSPC, -1;
    return (size_t)left < wanted ? left : wanted;
}

ssize_t write(int file, const void *bytes, size_t count) {
    ssize_t fits = room(file, -1, count);
    return fits < 0 ? -1 : REAL(write)(file, bytes, fits);
}

ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t offset) {
    ssize_t fits = room(file, offset, count);
    return fits < 0 ? -1 : REAL(pwrite64)(file, bytes, fits, offset);
}
