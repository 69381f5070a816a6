/* bzip2 with its largest blocks. The size is in bytes. */
#include <bzlib.h>

#include "round_trip.h"

static size_t pack(unsigned char *to, size_t room, unsigned char *from, size_t size) {
    unsigned used = room;
    require(BZ2_bzBuffToBuffCompress((char *)to, &used, (char *)from, size, 9, 0, 0) == BZ_OK, "compress");
    return used;
}

static size_t unpack(unsigned char *to, size_t room, unsigned char *from, size_t size) {
    unsigned used = room;
    require(BZ2_bzBuffToBuffDecompress((char *)to, &used, (char *)from, size, 0, 0) == BZ_OK, "decompress");
    return used;
}

int main(int argc, char **argv) { return round_trip(size_argument(argc, argv, 45000), pack, unpack); }
