/* zlib at its default level. The size is in bytes. */
#include <zlib.h>

#include "round_trip.h"

static size_t pack(unsigned char *to, size_t room, unsigned char *from, size_t size) {
    require(compress(to, &room, from, size) == Z_OK, "compress");
    return room;
}

static size_t unpack(unsigned char *to, size_t room, unsigned char *from, size_t size) {
    require(uncompress(to, &room, from, size) == Z_OK, "uncompress");
    return room;
}

int main(int argc, char **argv) { return round_trip(size_argument(argc, argv, 100000), pack, unpack); }
