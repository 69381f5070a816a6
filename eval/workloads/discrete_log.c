/* Discrete logarithms by baby steps and giant steps: independent probes of an 8 MB hash table.
   Check: each logarithm, used as an exponent, gives the number back. */
#include "bench.h"

enum { TABLE_BITS = 20, BABY_STEPS = 30000, PROBLEMS = 2 };
static const u64 PRIME = 0x7fffffff, GENERATOR = 7;

static struct entry { u32 power, exponent; } table[1 << TABLE_BITS];

/* 2^31 is 1 modulo the prime, so the high bits fold onto the low ones. */
static inline u64 multiply(u64 a, u64 b) {
    u64 x = a * b;
    x = (x & PRIME) + (x >> 31);
    return (x & PRIME) + (x >> 31);
}

static u64 power(u64 base, u64 exponent) {
    u64 result = 1;
    for (; exponent; exponent >>= 1, base = multiply(base, base))
        if (exponent & 1)
            result = multiply(result, base);
    return result;
}

/* The entry that holds `key`, or the empty one where it belongs. */
static inline struct entry *find(u64 key) {
    u64 slot = hash(key, TABLE_BITS);
    while (table[slot].power && table[slot].power != key)
        slot = (slot + 1) % LENGTH(table);
    return &table[slot];
}

static void baby_steps(void) {
    for (u64 exponent = 0, x = 1; exponent < BABY_STEPS; exponent++, x = multiply(x, GENERATOR))
        *find(x) = (struct entry){x, exponent};
}

static u64 giant_steps(u64 x) {
    u64 back = power(GENERATOR, PRIME - 1 - BABY_STEPS);
    for (u64 exponent = 0; exponent < PRIME; exponent += BABY_STEPS, x = multiply(x, back)) {
        const struct entry *entry = find(x);
        if (entry->power)
            return exponent + entry->exponent;
    }
    return 0;
}

int main(void) {
    u64 seed = SEED, logarithm = 0;
    int right = 1;
    baby_steps();
    for (int i = 0; i < PROBLEMS; i++) {
        u64 number = 2 + below(&seed, PRIME - 2);
        logarithm = giant_steps(number);
        right &= power(GENERATOR, logarithm) == number;
    }
    return report("last logarithm", logarithm, right);
}
