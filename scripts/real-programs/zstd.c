/* zstd at its default level. The size is in bytes. */
#include <zstd.h>

#include "round_trip.h"

static size_t pack(unsigned char *to, size_t room, unsigned char *from, size_t size) {
    size_t used = ZSTD_compress(to, room, from, size, ZSTD_CLEVEL_DEFAULT);
    require(!ZSTD_isError(used), "compress");
    return used;
}

static size_t unpack(unsigned char *to, size_t room, unsigned char *from, size_t size) {
    size_t used = ZSTD_decompress(to, room, from, size);
    require(!ZSTD_isError(used), "decompress");
    return used;
}

int main(int argc, char **argv) { return round_trip(size_argument(argc, argv, 160000), pack, unpack); }
