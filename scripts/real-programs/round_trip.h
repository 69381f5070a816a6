/* The driver of a compressor: packs a made-up log, unpacks it and compares. */
#include <string.h>

#include "driver.h"

/* Fills `to`, which has `room` bytes, and returns how many it used. */
typedef size_t coder(unsigned char *to, size_t room, unsigned char *from, size_t size);

/* Lines of words, the early ones more often, each line ending in a number. */
static void make_log(unsigned char *text, size_t size) {
    static const char *const words[] = {
        "the ",   "core ",  "fetches ", "a ",     "load ",   "store ", "branch ", "and ",    "waits ",  "for ",   "cache ",
        "queue ", "is ",    "full ",    "while ", "window ", "drains ", "after ", "flush ",  "of ",     "every ", "slot ",
        "older ", "replay ", "sample ", "taken ", "at ",     "commit ", "dispatch ", "miss ", "page ",  "walk ",
    };
    unsigned long state = 1;
    for (unsigned char *end = text + size; text < end;) {
        state = state * 6364136223846793005 + 1442695040888963407;
        char number[] = {'0' + (state >> 32 & 7), '0' + (state >> 35 & 7), '0' + (state >> 38 & 7), '\n', 0};
        const char *word = state >> 61 ? words[(state >> 41 & 31) * (1 + (state >> 46 & 31)) / 32] : number;
        while (*word && text < end)
            *text++ = *word++;
    }
}

static int round_trip(size_t size, coder *pack, coder *unpack) {
    size_t room = size + size / 8 + 1024;
    unsigned char *text = malloc(size), *packed = malloc(room), *unpacked = malloc(size);
    require(text && packed && unpacked, "allocating the buffers");
    make_log(text, size);
    size_t packed_size = pack(packed, room, text, size);
    require(unpack(unpacked, size, packed, packed_size) == size && !memcmp(text, unpacked, size), "the round trip");
    printf("%zu bytes packed into %zu\n", size, packed_size);
    return 0;
}
