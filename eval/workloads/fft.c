/* Multiplies two polynomials by radix-2 fast Fourier transforms, whose strides are powers of two.
   Check: a sample of the coefficients, by direct convolution. */
#include "bench.h"

enum { N = 8192, TERMS = N / 2 };

struct complex { double re, im; };
static struct complex data[N], roots[N / 2];
static u8 a[TERMS], b[TERMS];

static inline struct complex plus(struct complex x, struct complex y) { return (struct complex){x.re + y.re, x.im + y.im}; }
static inline struct complex minus(struct complex x, struct complex y) { return (struct complex){x.re - y.re, x.im - y.im}; }
static inline struct complex conjugate(struct complex x) { return (struct complex){x.re, -x.im}; }
static inline struct complex times(struct complex x, struct complex y) {
    return (struct complex){x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}

/* The powers of an Nth root of unity, which comes from halving a right angle. */
static void make_roots(void) {
    struct complex root = {0, 1};
    for (int n = 4; n < N; n *= 2) {
        root.re = __builtin_sqrt((1 + root.re) / 2);
        root.im /= 2 * root.re;
    }
    roots[0].re = 1;
    for (int i = 1; i < N / 2; i++)
        roots[i] = times(roots[i - 1], root);
}

/* Leaves the spectrum in bit-reversed order, which is how `inverse` takes it. */
static void forward(void) {
    for (u64 half = N / 2, stride = 1; half; half /= 2, stride *= 2)
        for (struct complex *group = data; group < data + N; group += 2 * half)
            for (u64 i = 0; i < half; i++) {
                struct complex x = group[i], y = group[i + half];
                group[i] = plus(x, y), group[i + half] = times(minus(x, y), roots[i * stride]);
            }
}

static void inverse(void) {
    for (u64 half = 1, stride = N / 2; stride; half *= 2, stride /= 2)
        for (struct complex *group = data; group < data + N; group += 2 * half)
            for (u64 i = 0; i < half; i++) {
                struct complex x = group[i], y = times(group[i + half], conjugate(roots[i * stride]));
                group[i] = plus(x, y), group[i + half] = minus(x, y);
            }
}

static u64 check_coefficient(int power) {
    u64 sum = 0;
    for (int i = power < TERMS ? 0 : power - TERMS + 1; i <= power && i < TERMS; i++)
        sum += a[i] * b[power - i];
    return sum;
}

int main(void) {
    u64 seed = SEED;
    int right = 1;
    make_roots();
    /* The imaginary part of (a + ib) squared is 2ab. */
    for (int i = 0; i < TERMS; i++)
        data[i].re = a[i] = random32(&seed), data[i].im = b[i] = random32(&seed);
    forward();
    for (int i = 0; i < N; i++)
        data[i] = times(data[i], data[i]);
    inverse();
    for (int power = 5; power < N; power += 1999)
        right &= close_to(data[power].im / (2 * N), check_coefficient(power), 0.01);
    return report("middle coefficient", data[TERMS].im / (2 * N) + 0.5, right);
}
