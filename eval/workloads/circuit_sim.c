/* Compiled simulation of a 64-bit array multiplier, gate by gate, 64 test vectors at a time.
   As in the output of a hardware compiler, every gate is its own straight-line code.
   Check: one vector of each batch, against the machine's multiplication. */
#include "bench.h"

enum { BITS = 64, BATCHES = 56 };

/* Bit k of a wire is its value under test vector k. Row r adds a * b[r] to the rows before it. */
typedef u64 wire;
static wire a[BITS], b[BITS], sum[BITS + 1][BITS + 1];

static inline __attribute__((always_inline)) void adder_row(const wire *a, wire b, const wire *in, wire *out) {
    wire carry = 0;
#pragma GCC unroll 64
    for (int bit = 0; bit < BITS; bit++) {
        wire x = a[bit] & b, y = in[bit + 1], half = x ^ y;
        out[bit] = half ^ carry;
        carry = (x & y) | (half & carry);
    }
    out[BITS] = carry;
}

#define EIGHT_ROWS(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7)
/* The rows are numbered in octal. */
#define EACH_ROW(F)                                                      \
    EIGHT_ROWS(F, 00) EIGHT_ROWS(F, 01) EIGHT_ROWS(F, 02) EIGHT_ROWS(F, 03) \
    EIGHT_ROWS(F, 04) EIGHT_ROWS(F, 05) EIGHT_ROWS(F, 06) EIGHT_ROWS(F, 07)
#define DEFINE(n) \
    static void row_##n(const wire *a, wire b, const wire *in, wire *out) { adder_row(a, b, in, out); }
#define CALL(n) row_##n(a, b[n], sum[n], sum[n + 1]);

EACH_ROW(DEFINE)
static void settle(void) { EACH_ROW(CALL) }

static void make_inputs(u64 *seed) {
    for (int bit = 0; bit < BITS; bit++)
        a[bit] = next_random(seed), b[bit] = next_random(seed);
}

static int check(int vector) {
    u64 x = 0, y = 0, low = 0, high = 0;
    for (int bit = 0; bit < BITS; bit++) {
        x |= (a[bit] >> vector & 1) << bit;
        y |= (b[bit] >> vector & 1) << bit;
        low |= (sum[bit + 1][0] >> vector & 1) << bit;
        high |= (sum[BITS][bit + 1] >> vector & 1) << bit;
    }
    return low == x * y && high == (unsigned __int128)x * y >> 64;
}

int main(void) {
    u64 seed = SEED;
    int right = 1;
    for (int batch = 0; batch < BATCHES; batch++) {
        make_inputs(&seed);
        settle();
        right &= check(batch % 64);
    }
    return report("products simulated", 64 * BATCHES, right);
}
