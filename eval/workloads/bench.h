/* What the benchmarks share: integer types, random numbers, and the line that reports a result. */
#include "bare.h"

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef long i64;

#define SEED 0x9e3779b97f4a7c15
#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* The top `bits` bits of a multiplicative hash. */
static inline u64 hash(u64 key, int bits) { return key * 0x9e3779b97f4a7c15 >> (64 - bits); }

/* A random 32-bit number, in three instructions. */
static inline u64 random32(u64 *state) { return (*state = *state * 6364136223846793005 + 1) >> 32; }

/* A random number from 0 up to, but not including, `bound`. */
static inline u64 below(u64 *state, u64 bound) { return random32(state) * bound >> 32; }

static inline double uniform(u64 *state) { return (i64)random32(state) * 0x1p-32; }

static inline int close_to(double a, double b, double tolerance) { return __builtin_fabs(a - b) <= tolerance; }

static inline void print(const char *text, u64 length) {
    register u64 a0 __asm__("a0") = 1, a2 __asm__("a2") = length, a7 __asm__("a7") = 64;
    register const char *a1 __asm__("a1") = text;
    __asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a7) : "memory");
}

/* Prints `what: value ok` or `what: value WRONG`, and returns the exit status. */
static int report(const char *what, u64 value, int right) {
    char line[128], digits[20], *end = line;
    int count = 0;
    while (*what)
        *end++ = *what++;
    *end++ = ':', *end++ = ' ';
    do
        digits[count++] = '0' + value % 10;
    while (value /= 10);
    while (count)
        *end++ = digits[--count];
    for (const char *verdict = right ? " ok\n" : " WRONG\n"; *verdict;)
        *end++ = *verdict++;
    print(line, end - line);
    return !right;
}
