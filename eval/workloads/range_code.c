/* Adaptive binary arithmetic coding, with the two bytes before as the context of each bit.
   Check: the output is smaller, and decodes to the input. */
#include "bench.h"
#include "text.h"

enum { SIZE = 5000, CONTEXT_BITS = 12, PROBABILITY_BITS = 12, HALF = 1 << (PROBABILITY_BITS - 1), RATE = 3 };

/* Per context, a binary tree over a byte's bits: the chance of a 1, less a half. */
typedef short model[1 << CONTEXT_BITS][256];
static model encoder_model, decoder_model;
static u8 text[SIZE], packed[2 * SIZE], unpacked[SIZE];

struct interval { u32 low, high; };

static inline u32 split(struct interval range, int skew) {
    return range.low + ((u64)(range.high - range.low) * (HALF + skew) >> PROBABILITY_BITS);
}

static inline void narrow(struct interval *range, u32 middle, short *skew, int bit) {
    if (bit)
        range->high = middle, *skew += (HALF - *skew) >> RATE;
    else
        range->low = middle + 1, *skew -= (HALF + *skew) >> RATE;
}

static inline int top_byte_settled(struct interval range) { return (range.low ^ range.high) >> 24 == 0; }
static inline void shift_out(struct interval *range) { range->low <<= 8, range->high = range->high << 8 | 0xff; }

static u64 encode(void) {
    struct interval range = {0, ~0u};
    u8 *out = packed;
    for (u64 i = 0, history = 0; i < SIZE; history = (history << 8 | text[i++]) & 0xffff) {
        short *tree = encoder_model[hash(history, CONTEXT_BITS)];
        for (int place = 7, node = 1; place >= 0; place--) {
            int bit = text[i] >> place & 1;
            narrow(&range, split(range, tree[node]), &tree[node], bit);
            node = 2 * node + bit;
            for (; top_byte_settled(range); shift_out(&range))
                *out++ = range.high >> 24;
        }
    }
    for (int i = 0; i < 4; i++, shift_out(&range))
        *out++ = range.high >> 24;
    return out - packed;
}

static void decode(void) {
    struct interval range = {0, ~0u};
    const u8 *in = packed;
    u32 code = 0;
    for (int i = 0; i < 4; i++)
        code = code << 8 | *in++;
    for (u64 i = 0, history = 0; i < SIZE; history = (history << 8 | unpacked[i++]) & 0xffff) {
        short *tree = decoder_model[hash(history, CONTEXT_BITS)];
        int node = 1;
        while (node < 256) {
            u32 middle = split(range, tree[node]);
            int bit = code <= middle;
            narrow(&range, middle, &tree[node], bit);
            node = 2 * node + bit;
            for (; top_byte_settled(range); shift_out(&range))
                code = code << 8 | *in++;
        }
        unpacked[i] = node;
    }
}

int main(void) {
    make_text(text, SIZE);
    u64 size = encode();
    decode();
    return report("coded bytes", size, size < SIZE / 2 && check_same(text, unpacked, SIZE));
}
