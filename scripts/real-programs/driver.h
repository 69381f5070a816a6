/* What the drivers share. Each takes one optional argument, its size, and checks its result. */
#include <stdio.h>
#include <stdlib.h>

enum { MAX_SIZE = 100000000 };

static void require(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

static size_t size_argument(int argc, char **argv, size_t by_default) {
    if (argc == 1)
        return by_default;
    char *end;
    long size = strtol(argv[1], &end, 10);
    if (argc > 2 || *end || size < 1 || size > MAX_SIZE) {
        fprintf(stderr, "usage: %s [SIZE], from 1 to %d; the default is %zu\n", argv[0], MAX_SIZE, by_default);
        exit(2);
    }
    return size;
}
