/* Compressible input: words in random order, the early ones more often. */
static void make_text(u8 *text, u64 size) {
    static const char *const words[] = {
        "the ", "a ", "of ", "and ", "to ", "in ", "is ", "that ", "cycle ", "load ", "store ", "branch ",
        "waits ", "for ", "cache ", "when ", "queue ", "full ", "window ", "commits ", "misses ", "every ",
        "slot ", "stalls ", "behind ", "older ", "flush ", "then ", "fetch ", "sample ", "time. ", "again, ",
    };
    u64 seed = SEED;
    for (u8 *end = text + size; text < end;)
        for (const char *word = words[below(&seed, 1 + below(&seed, LENGTH(words)))]; *word && text < end;)
            *text++ = *word++;
}

static int check_same(const u8 *a, const u8 *b, u64 size) {
    for (const u8 *end = a + size; a < end;)
        if (*a++ != *b++)
            return 0;
    return 1;
}
