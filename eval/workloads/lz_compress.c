/* LZ77 compression, with hash chains to find the longest match.
   Check: the output is smaller, and expands to the input. */
#include "bench.h"
#include "text.h"

enum { SIZE = 12000, HASH_BITS = 14, MIN_MATCH = 4, MAX_MATCH = 127, MAX_CHAIN = 128, MATCH_FLAG = 0x80 };

static u8 text[SIZE + MIN_MATCH], packed[SIZE], unpacked[SIZE];
/* Positions plus one, so that 0 ends a chain. */
static u32 newest[1 << HASH_BITS], older[SIZE];

static inline void remember(u64 at) {
    u32 *chain = &newest[hash(text[at] | text[at + 1] << 8 | text[at + 2] << 16, HASH_BITS)];
    older[at] = *chain, *chain = at + 1;
}

static u64 longest_match(u64 at, u64 *distance) {
    u64 best = 0, limit = SIZE - at < MAX_MATCH ? SIZE - at : MAX_MATCH;
    for (u64 link = older[at], tries = MAX_CHAIN; link && tries; link = older[link - 1], tries--) {
        const u8 *earlier = &text[link - 1];
        if (earlier[best] != text[at + best])
            continue;
        u64 length = 0;
        while (length < limit && earlier[length] == text[at + length])
            length++;
        if (length > best)
            best = length, *distance = at + 1 - link;
    }
    return best;
}

/* An ASCII byte stands for itself; a match is its flagged length and two bytes of distance. */
static u64 compress(void) {
    u8 *out = packed;
    for (u64 at = 0; at < SIZE;) {
        remember(at);
        u64 distance = 0, length = longest_match(at, &distance);
        if (length < MIN_MATCH) {
            *out++ = text[at++];
            continue;
        }
        *out++ = MATCH_FLAG | length, *out++ = distance, *out++ = distance >> 8;
        for (at++; --length; at++)
            remember(at);
    }
    return out - packed;
}

static void expand(u64 size) {
    u8 *out = unpacked;
    for (const u8 *in = packed; in < packed + size;) {
        if (*in < MATCH_FLAG) {
            *out++ = *in++;
            continue;
        }
        const u8 *from = out - (in[1] | in[2] << 8);
        for (u64 length = in[0] - MATCH_FLAG; length; length--)
            *out++ = *from++;
        in += 3;
    }
}

int main(void) {
    make_text(text, SIZE);
    u64 size = compress();
    expand(size);
    return report("compressed bytes", size, size < SIZE / 2 && check_same(text, unpacked, SIZE));
}
