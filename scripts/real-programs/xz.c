/* xz at its default preset. The size is in bytes. */
#include <lzma.h>

#include "round_trip.h"

static size_t pack(unsigned char *to, size_t room, unsigned char *from, size_t size) {
    size_t used = 0;
    require(lzma_easy_buffer_encode(LZMA_PRESET_DEFAULT, LZMA_CHECK_CRC64, NULL, from, size, to, &used, room) == LZMA_OK, "encode");
    return used;
}

static size_t unpack(unsigned char *to, size_t room, unsigned char *from, size_t size) {
    uint64_t memory_limit = UINT64_MAX;
    size_t read = 0, used = 0;
    require(lzma_stream_buffer_decode(&memory_limit, 0, NULL, from, &read, size, to, &used, room) == LZMA_OK, "decode");
    return used;
}

int main(int argc, char **argv) { return round_trip(size_argument(argc, argv, 12000), pack, unpack); }
