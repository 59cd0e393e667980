/* @BANNER@ Do not edit.
 *
 * Loads a file of tables/ through any bus that reads and writes the control port. C99 or C++.
 * Each function gives NULL, or else says what went wrong. */
#ifndef @MACRO@_LOAD_H
#define @MACRO@_LOAD_H

#include <stdio.h>
#include <string.h>

#include "@TOP@.h"

/* Addresses are in bytes. Both functions give 0, unless the access has failed. */
typedef struct {
    void *context;
    int (*read)(void *context, uint32_t address, uint32_t *data);
    int (*write)(void *context, uint32_t address, uint32_t data);
} @TOP@_bus;

/* zlib's CRC-32, of each word with its lowest byte first. */
static inline uint32_t @TOP@_add_to_checksum(uint32_t checksum, uint32_t word) {
    uint32_t state = ~checksum ^ word;
    for (int bit = 0; bit < 32; bit++) state = (state >> 1) ^ ((state & 1u) ? 0xedb88320u : 0u);
    return ~state;
}

/* Goes through an image from its start. Without a bus it writes nothing. `line` gets the last line read. */
static inline const char *@TOP@_play(const @TOP@_bus *bus, FILE *image, unsigned long *line, uint32_t *checksum) {
    char text[256], stray;
    unsigned long words = 0, stated_words = 0, stated_checksum = 0, address, data;
    *line = 1;
    *checksum = 0;
    if (fseek(image, 0, SEEK_SET) != 0) return "the image is not a plain file";
    const char *hash = fgets(text, sizeof text, image) ? strstr(text, "(@HASH@).") : NULL;
    if (!hash) return "the image is not one for the design @HASH@";
    const int has_totals = sscanf(hash, "%*s %lu words, checksum %lx", &stated_words, &stated_checksum) == 2;
    while (fgets(text, sizeof text, image)) {
        ++*line;
        const int fields = sscanf(text, "%8lx %8lx %c", &address, &data, &stray);
        if (fields == EOF) continue;
        if (fields != 2) return "this line of the image is not an address and its data";
        if (bus && bus->write(bus->context, (uint32_t)address, (uint32_t)data) != 0) return "the design refused this line";
        *checksum = @TOP@_add_to_checksum(@TOP@_add_to_checksum(*checksum, (uint32_t)address), (uint32_t)data);
        words++;
    }
    if (ferror(image)) return "the image cannot be read";
    if (words == 0 || (has_totals && words != stated_words)) return "the image is cut short, or has lines added";
    return has_totals && *checksum != stated_checksum ? "the image has been changed" : NULL;
}

/* Checks the hardware and the whole image, and then fills the spare bank. `line` is 0 unless the image is at fault. */
static inline const char *@TOP@_load(const @TOP@_bus *bus, FILE *image, unsigned long *line) {
    const uint32_t wanted[][2] = {
        {@MACRO@_MAGIC, @MACRO@_MAGIC_VALUE},
        {@MACRO@_VERSION, @MACRO@_VERSION_VALUE},
        {@MACRO@_HASH_LOW, @MACRO@_HASH_LOW_VALUE},
        {@MACRO@_HASH_HIGH, @MACRO@_HASH_HIGH_VALUE},
    };
    uint32_t word, checksum;
    *line = 0;
    for (int at = 0; at < 4; at++) {
        if (bus->read(bus->context, wanted[at][0], &word) != 0) return "the control port cannot be read";
        if (word != wanted[at][1]) return "the hardware is not the design @HASH@";
    }
    if (bus->read(bus->context, @MACRO@_SWAP, &word) != 0 || word != 0) return "an earlier swap is still pending";
@MONITORING?@    if (bus->write(bus->context, @MACRO@_SPARE_CHECKSUM, 1) != 0) return "the control port cannot be written";
    const char *fault = @TOP@_play(NULL, image, line, &checksum);
    if (!fault) fault = @TOP@_play(bus, image, line, &checksum);
    if (fault) return fault;
    *line = 0;
@MONITORING?@    if (bus->read(bus->context, @MACRO@_SPARE_CHECKSUM, &word) != 0 || word != checksum) {
@MONITORING?@        return "the tables did not arrive as they were sent";
@MONITORING?@    }
    return NULL;
}

/* Puts the spare bank to use, and looks up to `polls` times whether that has happened. */
static inline const char *@TOP@_swap(const @TOP@_bus *bus, unsigned long polls) {
    uint32_t is_pending = 1;
    if (bus->write(bus->context, @MACRO@_SWAP, 1) != 0) return "the design refused the swap";
    while (is_pending && polls-- > 0) {
        if (bus->read(bus->context, @MACRO@_SWAP, &is_pending) != 0) return "the control port cannot be read";
    }
    return is_pending ? "the swap is still pending, since the event under way has not ended" : NULL;
}

#endif
